// The cuBLAS calls that we use, declared here so that building needs no cuBLAS. The stand-in checks
// these types against cublas_v2.h, by defining the macros as the header's own.
#pragma once
#include <stddef.h>

#ifndef BLAS_ENUM
#define BLAS_ENUM(name) int
#endif

struct cublasContext;
struct CUstream_st;
typedef struct cublasContext *blas_handle;
typedef BLAS_ENUM(cublasStatus_t) blas_status;
typedef BLAS_ENUM(cublasOperation_t) blas_operation;

enum {
  BLAS_NOT_INITIALIZED = 1, BLAS_ALLOC_FAILED = 3, // cublasStatus_t
  BLAS_PLAIN = 0, BLAS_TRANSPOSED = 1, // cublasOperation_t
  BLAS_FLOAT32_MATH = 0, BLAS_TF32_MATH = 3, // cublasMath_t
  BLAS_MAJOR = 0, BLAS_MINOR = 1, BLAS_PATCH = 2, // libraryPropertyType
};

#define BLAS_CALLS(CALL)                                                                           \
  CALL(cublasGetProperty, BLAS_ENUM(libraryPropertyType), int *)                                   \
  CALL(cublasCreate_v2, blas_handle *)                                                             \
  CALL(cublasDestroy_v2, blas_handle)                                                              \
  CALL(cublasSetStream_v2, blas_handle, struct CUstream_st *)                                      \
  CALL(cublasSetWorkspace_v2, blas_handle, void *, size_t)                                         \
  CALL(cublasSetMathMode, blas_handle, BLAS_ENUM(cublasMath_t))                                    \
  CALL(cublasSgemm_v2, blas_handle, blas_operation, blas_operation, int, int, int, const float *,  \
       const float *, int, const float *, int, const float *, float *, int)

#define BLAS_FIELD(name, ...) blas_status (*name)(__VA_ARGS__);
typedef struct {
  BLAS_CALLS(BLAS_FIELD)
  const char *(*cublasGetStatusName)(blas_status);
} blas_library;
