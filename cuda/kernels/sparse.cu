// Each example's whole gradient of a small convolution, from the winners of its pool alone.
#pragma once
#include "instructions.cu"
#include "pool.cu"

#define SPARSE_DEPTHS 25 // of a filter, which a thread sums in registers

struct Sparse {
  const float *images, *delta; // the images with their border
  const int *winners;
  const int *corners, *taps; // value k of the patch at a position is at corners[position] + taps[k]
  float *gradients;          // [example][gradient_size]: the filters, and then their biases
  int image_size, windows, filters, depth, has_bias, gradient_size;
};

// A block for each example, WARP filters and SPARSE_DEPTHS depths, with the image in its dynamic shared memory.
// Its warps share the windows. A warp's reads fall within one window, so most are broadcasts.
KERNEL sparse_gradients(ARGUMENT Sparse s) {
  constexpr int AHEAD = 8; // windows whose loads are in flight together
  __shared__ float of_warp[WARPS][SPARSE_DEPTHS + 1][WARP + 1];
  float *image = dynamic_shared();
  const int parts = (s.depth + SPARSE_DEPTHS - 1) / SPARSE_DEPTHS, groups = (s.filters + WARP - 1) / WARP,
            warp = threadIdx.x / WARP;
  const int first_k = blockIdx.x % parts * SPARSE_DEPTHS, first_filter = blockIdx.x / parts % groups * WARP;
  const int example = blockIdx.x / parts / groups, own_filter = min(first_filter + lane_index(), s.filters - 1);
  int taps[SPARSE_DEPTHS];
#pragma unroll
  for (int k = 0; k < SPARSE_DEPTHS; k++) taps[k] = s.taps[min(first_k + k, s.depth - 1)];
#pragma unroll 4
  for (int at = threadIdx.x; at < s.image_size; at += BLOCK) image[at] = s.images[example * s.image_size + at];
  __syncthreads();

  float sums[SPARSE_DEPTHS + 1] = {};
  for (int start = warp; start < s.windows; start += AHEAD * WARPS) {
    float deltas[AHEAD];
    int corners[AHEAD];
#pragma unroll
    for (int i = 0; i < AHEAD; i++) {
      const int window = min(start + i * WARPS, s.windows - 1),
                at = (example * s.windows + window) * s.filters + own_filter;
      deltas[i] = start + i * WARPS < s.windows ? s.delta[at] : 0;
      corners[i] = s.corners[winner_of(s.winners, at, window)];
    }
#pragma unroll
    for (int i = 0; i < AHEAD; i++) {
      if (deltas[i] == 0) continue;
#pragma unroll
      for (int k = 0; k < SPARSE_DEPTHS; k++) sums[k] += deltas[i] * image[corners[i] + taps[k]];
      sums[SPARSE_DEPTHS] += deltas[i];
    }
  }
#pragma unroll
  for (int k = 0; k <= SPARSE_DEPTHS; k++) of_warp[warp][k][lane_index()] = sums[k];
  __syncthreads();

  float *out = s.gradients + example * s.gradient_size;
  for (int at = threadIdx.x; at < (SPARSE_DEPTHS + 1) * WARP; at += BLOCK) {
    const int k = at % (SPARSE_DEPTHS + 1), lane = at / (SPARSE_DEPTHS + 1), filter = first_filter + lane;
    float sum = 0;
    for (int w = 0; w < WARPS; w++) sum += of_warp[w][k][lane];
    if (filter >= s.filters) continue;
    if (k < SPARSE_DEPTHS && first_k + k < s.depth) out[filter * s.depth + first_k + k] = sum;
    if (k == SPARSE_DEPTHS && first_k == 0 && s.has_bias) out[s.filters * s.depth + filter] = sum;
  }
}
