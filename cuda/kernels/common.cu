// Launch shapes, wide accesses and reductions. Every kernel runs in one-dimensional blocks of BLOCK threads.
#pragma once

#define BLOCK 256
#define WARP 32
#define WARPS (BLOCK / WARP)
#define KERNEL extern "C" __global__ __launch_bounds__(BLOCK, 2) void
#define HELPER __device__ __forceinline__
// A struct that is passed by value, and read in place. It must be the last parameter, and Go has a twin of it.
#define ARGUMENT const __grid_constant__
// A kernel that a macro defines tells the stand-in driver its name with this.
#ifndef REGISTER
#define REGISTER(kernel)
#endif

HELPER int thread_index() { return blockIdx.x * BLOCK + threadIdx.x; }
HELPER int warp_index() { return blockIdx.x * WARPS + threadIdx.x / WARP; }
HELPER int lane_index() { return threadIdx.x % WARP; }

// WIDTH values that one instruction loads or stores. The width is 4 where sizes and addresses allow it, and else 1.
template <class T, int WIDTH> struct __align__(4 * WIDTH) Pack {
  T values[WIDTH];
  HELPER T &operator[](int i) { return values[i]; }
  HELPER T operator[](int i) const { return values[i]; }
};
template <int WIDTH, class T> HELPER Pack<T, WIDTH> load(const T *from) { return *(const Pack<T, WIDTH> *)from; }
template <int WIDTH, class T> HELPER void store(T *to, Pack<T, WIDTH> x) { *(Pack<T, WIDTH> *)to = x; }

// Calls a function template with the width that so many channels allow.
#define WITH_WIDTH(channels, function, ...) ((channels) % 4 ? function<1>(__VA_ARGS__) : function<4>(__VA_ARGS__))

// Kahan's sum, for one over a whole image. Plain additions of similar terms all round the same way, and at 224×224
// that moves a sum by 10⁻⁴.
struct LongSum {
  float total = 0, excess = 0;
  HELPER void add(float x) {
    const float term = x - excess, sum = total + term;
    excess = (sum - total) - term, total = sum;
  }
};

template <int WIDTH> HELPER void add(Pack<float, WIDTH> &sum, Pack<float, WIDTH> x) {
  for (int i = 0; i < WIDTH; i++) sum[i] += x[i];
}

// The gradient through a ReLU: zero where the activation is not positive.
template <int WIDTH> HELPER void apply_mask(Pack<float, WIDTH> &gradient, const float *activations) {
  const auto activation = load<WIDTH>(activations);
  for (int i = 0; i < WIDTH; i++) gradient[i] = activation[i] > 0 ? gradient[i] : 0;
}

// NaN goes through these two, so that divergence shows.
HELPER float relu(float x) { return x <= 0 ? 0 : x; }
HELPER double larger(double a, double b) { return b > a || b != b ? b : a; }

// The reductions need every thread of the warp or block, and give each the result.
template <class T, class Combine> HELPER T warp_reduce(T x, Combine combine) {
  for (int distance = WARP / 2; distance > 0; distance /= 2) x = combine(x, __shfl_xor_sync(0xffffffffu, x, distance));
  return x;
}

template <class T> HELPER T warp_sum(T x) { return warp_reduce(x, [](T a, T b) { return a + b; }); }

template <class Combine> HELPER double block_reduce(double x, Combine combine) {
  __shared__ double of_warp[WARPS];
  x = warp_reduce(x, combine);
  if (lane_index() == 0) of_warp[threadIdx.x / WARP] = x;
  __syncthreads();
  x = of_warp[0];
  for (int warp = 1; warp < WARPS; warp++) x = combine(x, of_warp[warp]);
  __syncthreads(); // of_warp is free for the next call
  return x;
}

HELPER double block_sum(double x) { return block_reduce(x, [](double a, double b) { return a + b; }); }
HELPER double block_max(double x) { return block_reduce(x, [](double a, double b) { return larger(a, b); }); }
