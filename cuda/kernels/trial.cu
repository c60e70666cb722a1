// The inputs on which the ways to run a layer are timed, and the comparison of their results.
#pragma once
#include "noise.cu"

// Normal values, of which the smaller half are zero, as behind a ReLU. A thread for each four.
KERNEL fill_random(float *values, int count, unsigned long long seed, double deviation) {
  float draws[4];
  draw_noise(seed, 0, 0, thread_index(), false, draws);
  for (int i = 0, at = 4 * thread_index(); i < 4 && at + i < count; i++)
    values[at + i] = fabsf(draws[i]) < 0.6745f ? 0 : draws[i] * (float)deviation;
}

enum Element { FLOATS, DOUBLES, WINNERS };

// sums[block] = the block's part of (‖got − want‖², ‖want‖²). For winners it is (how many differ, how many there are).
KERNEL compare(const float *got, const float *want, int count, int element, double *sums) {
  double misses = 0, whole = 0;
  for (int at = thread_index(); at < count; at += gridDim.x * BLOCK) {
    if (element == WINNERS) {
      misses += ((const int *)got)[at] != ((const int *)want)[at], whole += 1;
      continue;
    }
    const double a = element == FLOATS ? got[at] : ((const double *)got)[at],
                 b = element == FLOATS ? want[at] : ((const double *)want)[at];
    misses += (a - b) * (a - b), whole += b * b;
  }
  misses = block_sum(misses), whole = block_sum(whole);
  if (threadIdx.x == 0) sums[2 * blockIdx.x] = misses, sums[2 * blockIdx.x + 1] = whole;
}
