//go:build gpu

package driver

/*
#include <cuda.h>
#include <dlfcn.h>
#include <stdlib.h>
#include "blas.h"

// Returns null, or the reason why the library cannot be used.
static const char *blas_load(const char *path, blas_library *blas, int version[3]) {
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library) return dlerror();
#define BLAS_FIND(name, ...) if (!(blas->name = dlsym(library, #name))) return dlerror();
  BLAS_CALLS(BLAS_FIND)
  BLAS_FIND(cublasGetStatusName)
  for (int part = BLAS_MAJOR; part <= BLAS_PATCH; part++)
    if (blas->cublasGetProperty(part, &version[part])) return "it does not say its version";
  return 0;
}

static blas_status blas_start(const blas_library *blas, blas_handle *handle, CUstream stream, CUdeviceptr workspace,
	size_t bytes,
                              int math) {
  blas_status status = blas->cublasCreate_v2(handle);
  if (status) *handle = 0;
  if (!status) status = blas->cublasSetMathMode(*handle, math);
  if (!status) status = blas->cublasSetStream_v2(*handle, stream); // resets the workspace, so it comes first
  if (!status) status = blas->cublasSetWorkspace_v2(*handle, (void *)workspace, bytes);
  return status;
}

static blas_status blas_stop(const blas_library *blas, blas_handle handle) { return blas->cublasDestroy_v2(handle); }

static blas_status blas_multiply(const blas_library *blas, blas_handle handle, int transpose_a, int transpose_b,
                                 int m, int n, int k, CUdeviceptr a, int lda, CUdeviceptr b, int ldb, float beta,
	CUdeviceptr c) {
  const float alpha = 1;
  return blas->cublasSgemm_v2(handle, transpose_a, transpose_b, m, n, k, &alpha, (const float *)a, lda,
                              (const float *)b, ldb, &beta, (float *)c, m);
}

static const char *blas_name(const blas_library *blas, blas_status status) { return blas->cublasGetStatusName(status); }
*/
import "C"

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"gorgonia.org/cu"
)

// Library is a loaded cuBLAS.
type Library struct {
	calls               C.blas_library
	Major, Minor, Patch int
}

// LoadBLAS opens cuBLAS by its path or its name on the library path.
func LoadBLAS(path string) (*Library, error) {
	runtime.LockOSThread() // dlerror's text belongs to the thread
	defer runtime.UnlockOSThread()
	name := C.CString(path)
	defer C.free(unsafe.Pointer(name))
	var library Library
	var version [3]C.int
	if reason := C.blas_load(name, &library.calls, &version[0]); reason != nil {
		return nil, errors.New(C.GoString(reason))
	}
	library.Major, library.Minor, library.Patch = int(version[0]), int(version[1]), int(version[2])
	return &library, nil
}

// BLAS is cuBLAS bound to a stream of the current context.
type BLAS struct {
	calls  *C.blas_library
	handle C.blas_handle
}

// Start makes a handle. With a workspace of its own, cuBLAS allocates nothing inside a captured graph.
func (l *Library) Start(stream cu.Stream, workspace cu.DevicePtr, bytes int, tf32 bool) (*BLAS, error) {
	math := C.int(C.BLAS_FLOAT32_MATH)
	if tf32 {
		math = C.BLAS_TF32_MATH
	}
	var created C.blas_handle
	status := C.blas_start(&l.calls, &created, handle(stream), C.CUdeviceptr(workspace), C.size_t(bytes), math)
	if status == 0 {
		return &BLAS{&l.calls, created}, nil
	}
	if created != nil {
		C.blas_stop(&l.calls, created)
	}
	return nil, checkBLAS(&l.calls, "starting cuBLAS", status)
}

// Stop frees the handle.
func (b *BLAS) Stop() error {
	return checkBLAS(b.calls, "stopping cuBLAS", C.blas_stop(b.calls, b.handle))
}

// Operand is a row-major matrix without gaps, which a product may take transposed.
type Operand struct {
	Address    cu.DevicePtr
	Transposed bool
}

// Product is C = A·B or C += A·B, with A Rows × Depth and B Depth × Columns after any transposition.
type Product struct {
	Rows, Columns, Depth int
	A, B                 Operand
	C                    cu.DevicePtr
	Accumulate           bool
}

// Multiply enqueues a product. cuBLAS is column-major, so it is asked for Cᵀ = Bᵀ·Aᵀ.
func (b *BLAS) Multiply(p Product) error {
	layout := func(o Operand, rows, columns int) (operation, leading C.int) {
		if o.Transposed {
			return C.BLAS_TRANSPOSED, C.int(rows)
		}
		return C.BLAS_PLAIN, C.int(columns)
	}
	operationA, leadingA := layout(p.A, p.Rows, p.Depth)
	operationB, leadingB := layout(p.B, p.Depth, p.Columns)
	var beta C.float
	if p.Accumulate {
		beta = 1
	}
	return checkBLAS(b.calls, "cublasSgemm", C.blas_multiply(b.calls, b.handle, operationB, operationA,
		C.int(p.Columns), C.int(p.Rows), C.int(p.Depth),
		C.CUdeviceptr(p.B.Address), leadingB, C.CUdeviceptr(p.A.Address), leadingA, beta, C.CUdeviceptr(p.C)))
}

func checkBLAS(calls *C.blas_library, action string, status C.blas_status) error {
	switch status {
	case 0:
		return nil
	case C.BLAS_NOT_INITIALIZED, C.BLAS_ALLOC_FAILED: // it gives the first too when it cannot allocate
		return fmt.Errorf("%s: cuBLAS status %d: %w", action, int(status), ErrOutOfMemory)
	}
	return fmt.Errorf("%s: %s (cuBLAS status %d); GENBOUND_CUBLAS can name another library, or be off", action,
		C.GoString(C.blas_name(calls, status)), int(status))
}
