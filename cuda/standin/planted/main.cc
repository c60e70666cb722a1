// Commits the mistake named by its argument, to show that the stand-in catches it. It exits with 0
// only if nothing did, as for "none".
#include <cstdio>
#include <map>
#include <thread>

#include "../../internal/driver/blas.h"
#include "../device.h"
#include "../standin.h"

#define DECLARE(name, ...) extern "C" blas_status name(__VA_ARGS__);
BLAS_CALLS(DECLARE)

void write_at(float *values, int at) { values[at] = 1; }
void load_vector(float *values, int at) { values[0] = reinterpret_cast<float4 *>(values + at)->x; }

void shift(float *values, int barrier) {
  __shared__ float staged[64];
  staged[threadIdx.x] = blockIdx.x + 1;
  if (barrier) __syncthreads();
  values[blockIdx.x * 64 + threadIdx.x] = staged[(threadIdx.x + 32) % 64] - (blockIdx.x + 1);
}

void overrun_shared(float *values, int by) {
  __shared__ float staged[64];
  staged[threadIdx.x + by] = 1;
  values[0] = staged[0];
}

// Reads shared memory that only an earlier block has written, or none.
void stale_shared(float *values, int) {
  __shared__ float staged[64];
  values[blockIdx.x * 64 + threadIdx.x] = staged[threadIdx.x];
  staged[threadIdx.x] = 0;
}

// The second block reads what the first has written.
void chain_blocks(float *values, int value) {
  values[blockIdx.x * 64 + threadIdx.x] = blockIdx.x == 0 ? value : values[threadIdx.x];
}

void half_barrier(float *, int) {
  if (threadIdx.x < 32) __syncthreads();
}

// Each thread copies a value to shared memory, and reads it back after waiting for all but so many groups.
void copy_back(float *values, int pending) {
  float *own = dynamic_shared() + threadIdx.x;
  values[blockIdx.x * 64 + threadIdx.x] = 0;
  copy_async<1>(own, values, blockIdx.x * 64 + threadIdx.x), commit_copies();
  standin::await_copies(pending);
  values[blockIdx.x * 64 + threadIdx.x] = *own;
}

void copy_from(float *values, int at) {
  copy_async<1>(dynamic_shared() + threadIdx.x, values + at, 0), commit_copies();
  await_copies<0>();
}

// One mma of matrices with distinct values, in the PTX manual's fragments, less what TF32 should give. A 1 in the
// 11th bit after the point must be cut off, not rounded.
void multiply_fragments(float *values, int swap) {
  const int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
  const auto a = [](int row, int k) { return __float_as_uint(1 + 8 * row + k) | 0x1800; };
  const auto b = [](int k, int column) { return __float_as_uint(k * k - 3 * column); };
  unsigned left[1][4] = {{a(g, t), a(g + 8, t), a(g, t + 4), a(g + 8, t + 4)}}, right[1][2] = {{b(t, g), b(t + 4, g)}};
  if (swap) std::swap(left[0][1], left[0][2]);
  float c[1][1][4] = {}, miss = 0;
  mma(c, left, right);
  for (int v = 0; v < 4; v++) {
    for (int k = 0; k < 8; k++) c[0][0][v] -= (1 + 8 * (g + v / 2 * 8) + k) * (k * k - 3 * (2 * t + v % 2));
    miss += std::fabs(c[0][0][v]);
  }
  values[blockIdx.x * 64 + threadIdx.x] = miss;
}

namespace {

constexpr int count = 128;
CUdeviceptr values;
CUstream stream;

template <auto function>
CUresult launch(uint64_t argument, unsigned threads = 64, CUdeviceptr pointer = values, int shared = 256,
                int opt_in = 0, int static_shared = 0) {
  static standin::Kernel kernel = standin::describe<function>("planted", function);
  kernel.static_shared_bytes = static_shared;
  if (opt_in && cuFuncSetAttribute((CUfunction)&kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, opt_in))
    return CUDA_ERROR_INVALID_VALUE;
  void *arguments[] = {&pointer, &argument};
  return cuLaunchKernel((CUfunction)&kernel, 2, 1, 1, threads, 1, 1, shared, stream, arguments, nullptr);
}

// Whether the values, read back with or without waiting for the stream, are anything but zeros.
bool wrong_result(bool wait = true) {
  float host[count];
  if ((wait && cuStreamSynchronize(stream)) || cuMemcpyDtoH(host, values, sizeof host)) return true;
  return std::any_of(host, host + count, [](float x) { return x != 0; }) && std::puts("wrong result");
}

bool during_capture(std::function<CUresult()> call) { return cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED) || call(); }

// A product of 4 × 4 matrices, whose result starts at the given value.
bool multiply(int leading, int result) {
  blas_handle handle;
  const float one = 1, *operand = reinterpret_cast<float *>(values);
  return cublasCreate_v2(&handle) || cublasSgemm_v2(handle, BLAS_PLAIN, BLAS_PLAIN, 4, 4, 4, &one, operand, leading, operand, 4,
                                                    &one, reinterpret_cast<float *>(values + 4 * result), 4);
}

const std::map<std::string, std::function<bool()>> mistakes = {
    {"none", [] { return launch<load_vector>(4) || launch<write_at>(count - 1) || launch<overrun_shared>(0) || launch<shift>(1) || wrong_result(); }},
    {"good-product", [] { return multiply(4, count - 16); }},
    {"good-copy", [] { return launch<copy_back>(0, 64, values, 100 << 10, 100 << 10) || wrong_result(); }},
    {"good-fragments", [] { return launch<multiply_fragments>(0) || wrong_result(); }},
    {"early-read", [] { return launch<copy_back>(1) || wrong_result(); }},
    {"swapped-fragment", [] { return launch<multiply_fragments>(1) || wrong_result(); }},
    {"no-opt-in", [] { return launch<copy_back>(0, 64, values, 49 << 10); }},
    {"large-opt-in", [] { return launch<copy_back>(0, 64, values, 256, 228 << 10); }},
    {"no-opt-in-with-static", [] { return launch<copy_back>(0, 64, values, 40 << 10, 0, 9 << 10); }},
    {"large-opt-in-with-static", [] { return launch<copy_back>(0, 64, values, 256, 220 << 10, 8 << 10); }},
    {"stale-shared", [] { return launch<stale_shared>(0) || wrong_result(); }},
    {"block-order", [] { return launch<chain_blocks>(1) || launch<chain_blocks>(0) || wrong_result(); }},
    {"dynamic-overrun", [] { return launch<copy_back>(0, 64, values, 252); }},
    {"short-leading-dimension", [] { return multiply(3, count - 16); }},
    {"product-overrun", [] { return multiply(4, count - 15); }},
    {"product-in-place", [] { return multiply(4, 15); }},
    {"missing-barrier", [] { return launch<shift>(0) || wrong_result(); }},
    {"missing-wait", [] { return launch<shift>(1) || wrong_result(false); }},
    {"divergent-barrier", [] { return launch<half_barrier>(0); }},
    {"overrun", [] { return launch<write_at>(count); }},
    {"underrun", [] { return launch<write_at>(uint32_t(-1)); }},
    {"copy-underrun", [] { return launch<copy_from>(uint32_t(-1)); }},
    {"shared-overrun", [] { return launch<overrun_shared>(1); }},
    {"misaligned-load", [] { return launch<load_vector>(1); }},
    {"freed-pointer", [] { return cuMemFree(values) || launch<write_at>(0); }},
    {"host-pointer", [] { return launch<write_at>(0, 64, reinterpret_cast<CUdeviceptr>(&values)); }},
    {"wide-argument", [] { return launch<write_at>(values); }},
    {"large-block", [] { return launch<write_at>(0, 1025); }},
    {"unpinned-copy", [] { return cuMemcpyHtoDAsync(values, &stream, 4, stream); }},
    {"wait-in-capture", [] { return during_capture([] { return cuStreamSynchronize(stream); }); }},
    {"allocate-in-capture", [] { return during_capture([] { return cuMemAlloc(&values, 4); }); }},
    {"wrong-thread", [] {
       CUresult result;
       std::thread([&] { result = launch<write_at>(0); }).join();
       return result;
     }},
};

} // namespace

int main(int, char **arguments) {
  CUcontext context;
  cuDevicePrimaryCtxRetain(&context, 0);
  cuCtxSetCurrent(context);
  cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING);
  cuMemAlloc(&values, 4 * count);
  return mistakes.at(arguments[1])() || cuStreamSynchronize(stream);
}
