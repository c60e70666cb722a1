// cuBLAS, as far as the binding uses it, with every argument checked.
#include <cublas_v2.h>

#define BLAS_ENUM(name) name
#include "../internal/driver/blas.h"
#include "standin.h"

// The binding's own declarations against NVIDIA's.
#define SAME_TYPE(name, ...) static_assert(std::is_same_v<decltype(&name), decltype(blas_library::name)>, #name);
BLAS_CALLS(SAME_TYPE)
static_assert(+BLAS_PLAIN == CUBLAS_OP_N && +BLAS_TRANSPOSED == CUBLAS_OP_T && +BLAS_FLOAT32_MATH == CUBLAS_DEFAULT_MATH);
static_assert(std::is_same_v<decltype(&cublasGetStatusName), decltype(blas_library::cublasGetStatusName)>);
static_assert(+BLAS_NOT_INITIALIZED == CUBLAS_STATUS_NOT_INITIALIZED &&
              +BLAS_ALLOC_FAILED == CUBLAS_STATUS_ALLOC_FAILED);
static_assert(+BLAS_TF32_MATH == CUBLAS_TF32_TENSOR_OP_MATH);
static_assert(+BLAS_MAJOR == MAJOR_VERSION && +BLAS_MINOR == MINOR_VERSION && +BLAS_PATCH == PATCH_LEVEL);
static_assert(sizeof(cublasStatus_t) == sizeof(int) && sizeof(cublasOperation_t) == sizeof(int) && sizeof(cublasMath_t) == sizeof(int));

using namespace standin;

struct cublasContext {
  CUstream stream = nullptr;
  bool has_workspace = false, tf32 = false;
};

namespace {

cublasStatus_t invalid(const char *why) {
  refuse(CUDA_ERROR_INVALID_VALUE, "cuBLAS: %s", why);
  return CUBLAS_STATUS_INVALID_VALUE;
}

// A column-major matrix in device memory, after its transposition. Null data means a bad argument.
struct Matrix {
  float *data = nullptr;
  size_t down, across;

  Matrix(const float *address, cublasOperation_t operation, int rows, int columns, int leading) : down(1), across(leading) {
    if (operation == CUBLAS_OP_T) std::swap(rows, columns), std::swap(down, across);
    const auto start = reinterpret_cast<CUdeviceptr>(address);
    if (operation <= CUBLAS_OP_T && rows > 0 && columns > 0 && leading >= rows && start % 4 == 0)
      data = reinterpret_cast<float *>(host_address(start, 4 * (size_t(columns - 1) * leading + rows)));
  }
  float &operator()(int row, int column) const { return data[row * down + column * across]; }
};

// TF32 keeps 10 of the mantissa's 23 bits.
float round_to_tf32(float x) {
  uint32_t bits;
  std::memcpy(&bits, &x, sizeof bits);
  if (x == x) bits = (bits + 0x1000) & ~0x1fffu;
  std::memcpy(&x, &bits, sizeof bits);
  return x;
}

} // namespace

cublasStatus_t cublasGetProperty(libraryPropertyType part, int *value) {
  return *value = part == MAJOR_VERSION ? setting("CUBLAS", 0) : 0, CUBLAS_STATUS_SUCCESS;
}

const char *cublasGetStatusName(cublasStatus_t) { return "refused by the stand-in"; }

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
  std::lock_guard guard(lock);
  if (usable() || outside_capture(__func__)) return CUBLAS_STATUS_NOT_INITIALIZED;
  return *handle = new cublasContext, CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) { return delete handle, CUBLAS_STATUS_SUCCESS; }

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  *handle = {stream, false, handle->tf32}; // the real one forgets its workspace too
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void *workspace, size_t bytes) {
  std::lock_guard guard(lock);
  const auto start = reinterpret_cast<CUdeviceptr>(workspace);
  if (start % 256 || !host_address(start, bytes)) return invalid("the workspace is misaligned or not device memory");
  return handle->has_workspace = true, CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  handle->tf32 = mode == CUBLAS_TF32_TENSOR_OP_MATH;
  return handle->tf32 || mode == CUBLAS_DEFAULT_MATH ? CUBLAS_STATUS_SUCCESS : invalid("that arithmetic is not modelled");
}

cublasStatus_t cublasSgemm(cublasHandle_t handle, cublasOperation_t operation_a, cublasOperation_t operation_b, int m, int n,
                           int k, const float *alpha, const float *address_a, int leading_a, const float *address_b,
                           int leading_b, const float *beta, float *address_c, int leading_c) {
  std::lock_guard guard(lock);
  if (usable()) return CUBLAS_STATUS_NOT_INITIALIZED;
  const Matrix a(address_a, operation_a, m, k, leading_a), b(address_b, operation_b, k, n, leading_b);
  const Matrix c(address_c, CUBLAS_OP_N, m, n, leading_c);
  if (!a.data || !b.data || !c.data) return invalid("a size, a leading dimension or an extent is wrong");
  auto overlaps_c = [&](const float *first, const float *last) { return c.data <= last && first <= &c(m - 1, n - 1); };
  if (overlaps_c(a.data, &a(m - 1, k - 1)) || overlaps_c(b.data, &b(k - 1, n - 1))) return invalid("C overlaps an operand");
  if (is_capturing(handle->stream) && !handle->has_workspace) return invalid("a captured product needs a workspace");
  const CUresult queued = enqueue_kernel(handle->stream, "cublasSgemm", [=, alpha = *alpha, beta = *beta, tf32 = handle->tf32] {
    for (int j = 0; j < n; j++) {
      for (int i = 0; i < m; i++) {
        float sum = 0;
        for (int l = 0; l < k; l++) sum += tf32 ? round_to_tf32(a(i, l)) * round_to_tf32(b(l, j)) : a(i, l) * b(l, j);
        c(i, j) = beta == 0 ? alpha * sum : alpha * sum + beta * c(i, j);
      }
    }
    return CUDA_SUCCESS;
  });
  return queued ? CUBLAS_STATUS_EXECUTION_FAILED : CUBLAS_STATUS_SUCCESS;
}
