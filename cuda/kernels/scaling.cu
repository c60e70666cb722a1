// Scales and shifts. They serve every operation that multiplies value by value.
#pragma once
#include "noise.cu"
#include "step.cu"

// out = (x·times + plus)·scale + shift; then ReLU, and zero where the mask is not positive. Each of the four has `period`
// entries, and null leaves it out. Each example has its own scale if scale_step is not 0.
struct Scaling {
  const float *x, *times, *plus, *scale, *shift, *mask;
  float *out;
  int rows, size, period, scale_step, has_relu, unused;
};

// A thread for each value.
KERNEL scale_values(ARGUMENT Scaling s) {
  const int at = thread_index(), row = at / s.size, entry = at % s.period;
  if (row >= s.rows) return;
  float y = s.x[at];
  if (s.times) y *= s.times[entry];
  if (s.plus) y += s.plus[entry];
  if (s.scale) y *= s.scale[row * s.scale_step + entry];
  if (s.shift) y += s.shift[entry];
  s.out[at] = s.has_relu ? relu(y) : !s.mask || s.mask[at] > 0 ? y : 0;
}

// For each example and entry, `out` takes Σ δ·(x·times + plus) and shift_sums Σ δ, with examples `step` apart. Either may
// be null, and the mask is laid out as they are. A block for each example and WARP entries.
KERNEL scaling_sums(const float *delta, float *shift_sums, int step, ARGUMENT Scaling s) {
  __shared__ float of_warp[2][WARPS][WARP];
  const int blocks = (s.period + WARP - 1) / WARP, row = blockIdx.x / blocks, warp = threadIdx.x / WARP;
  const int entry = blockIdx.x % blocks * WARP + lane_index();
  LongSum products, deltas;
  for (int within = warp * s.period + entry; entry < s.period && within < s.size; within += WARPS * s.period) {
    const float x = s.x[row * s.size + within], d = delta[row * s.size + within];
    products.add(d * (s.times ? x * s.times[entry] + s.plus[entry] : x)), deltas.add(d);
  }
  of_warp[0][warp][lane_index()] = products.total, of_warp[1][warp][lane_index()] = deltas.total;
  __syncthreads();
  if (warp > 1 || entry >= s.period) return;
  float sum = 0, *out = warp == 0 ? s.out : shift_sums;
  for (int other = 0; other < WARPS; other++) sum += of_warp[warp][other][lane_index()];
  if (const int at = row * step + entry; out) out[at] = !s.mask || s.mask[at] > 0 ? sum : 0;
}

#define DROPOUT_STREAM 17 // random.Dropout

// The factors of ops.Dropout, from the keys that start among the step's indices at first_key. A thread for each four
// values of an example.
KERNEL draw_masks(const Clock *clock, const int *indices, int indices_per_step, int first_key, unsigned long long seed,
                  int layer, unsigned long long threshold, double factor, int rows, int size, float *factors) {
  const int quads = (size + 3) / 4, row = thread_index() / quads, quad = thread_index() % quads;
  if (row >= rows) return;
  const unsigned key = indices[clock->cursor * indices_per_step + first_key + row];
  unsigned words[4] = {(unsigned)quad, DROPOUT_STREAM, (unsigned)layer, key};
  philox(words, seed);
  for (int i = 0; i < 4; i++)
    if (4 * quad + i < size) factors[row * size + 4 * quad + i] = words[i] >= threshold ? (float)factor : 0;
}
