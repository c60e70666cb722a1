// A layer's part of plan.PairProducts: ⟨g_i, g_j⟩, ⟨g_i, v⟩ and ⟨g_j, v⟩ for rows i = 2·pair and j = i + 1.
// A block for each pair.
#pragma once
#include "pool.cu"
#include "step.cu"

struct Pairs {
  const Clock *clock;
  double *products; // the chunk's, among the reported values of the block's first step
  const float *x, *delta;
  long long reported_per_step;
  int units, has_bias;
  int accumulate; // for all layers but the first
  Slide filter;   // a dense layer has only channels
};

HELPER void add_products(const Pairs &p, double across, double first, double second) {
  const double totals[3] = {block_sum(across), block_sum(first), block_sum(second)};
  if (threadIdx.x > 0) return;
  double *products = p.products + p.clock->cursor * p.reported_per_step + 3 * blockIdx.x;
  for (int k = 0; k < 3; k++) products[k] = totals[k] + (p.accumulate ? products[k] : 0);
}

// ⟨g_i, g_j⟩ = ⟨δ_i, δ_j⟩·(⟨x_i, x_j⟩ + 1) and ⟨g_i, v⟩ = ⟨δ_i, V·x_i + v's bias⟩, where `applied` holds V·x.
KERNEL dense_pairs(const float *applied, const float *bias, ARGUMENT Pairs p) {
  const int inputs = p.filter.channels, row = 2 * blockIdx.x;
  double of_inputs = 0, of_deltas = 0, first = 0, second = 0;
  for (int k = threadIdx.x; k < inputs; k += BLOCK)
    of_inputs += (double)p.x[row * inputs + k] * p.x[(row + 1) * inputs + k];
  for (int unit = threadIdx.x; unit < p.units; unit += BLOCK) {
    const int i = row * p.units + unit, j = i + p.units;
    const double shift = p.has_bias ? bias[unit] : 0;
    of_deltas += (double)p.delta[i] * p.delta[j];
    first += p.delta[i] * (applied[i] + shift);
    second += p.delta[j] * (applied[j] + shift);
  }
  add_products(p, of_deltas * (block_sum(of_inputs) + p.has_bias), first, second);
}

// One coordinate of an example's gradient, Σ_windows δ·patch[k]. The bias is the k after the patch.
HELPER float filter_gradient(const Pairs &p, const int *winners, int windows, int row, int unit, int k) {
  const Slide &s = p.filter;
  const int channel = k % s.channels, dx = k / s.channels % s.size, dy = k / s.channels / s.size;
  LongSum sum;
  for (int window = 0; window < windows; window++) {
    const int at = (row * windows + window) * p.units + unit;
    const float delta = p.delta[at];
    if (delta == 0) continue;
    const int winner = winner_of(winners, at, window);
    const int y = winner / s.across * s.stride - s.pad + dy, x = winner % s.across * s.stride - s.pad + dx;
    if (dy == s.size) sum.add(delta);
    else if (y >= 0 && y < s.height && x >= 0 && x < s.width)
      sum.add(delta * p.x[((row * s.height + y) * s.width + x) * s.channels + channel]);
  }
  return sum.total;
}

// The plain way. Each thread forms some coordinates of both gradients, one at a time. In v the bias follows the filters.
KERNEL conv_pairs(const int *winners, int windows, const float *v, ARGUMENT Pairs p) {
  const int depth = p.filter.size * p.filter.size * p.filter.channels, weights = p.units * depth;
  double across = 0, first = 0, second = 0;
  for (int at = threadIdx.x; at < weights + p.has_bias * p.units; at += BLOCK) {
    const int unit = at < weights ? at / depth : at - weights, k = at < weights ? at % depth : depth;
    const double i = filter_gradient(p, winners, windows, 2 * blockIdx.x, unit, k);
    const double j = filter_gradient(p, winners, windows, 2 * blockIdx.x + 1, unit, k);
    across += i * j, first += i * v[at], second += j * v[at];
  }
  add_products(p, across, first, second);
}

// For a layer whose examples' own gradients are at hand: `units` values each, in rows of delta that are `stride` apart.
KERNEL own_pairs(int stride, const float *v, ARGUMENT Pairs p) {
  double across = 0, first = 0, second = 0;
  for (int at = threadIdx.x; at < p.units; at += BLOCK) {
    const double i = p.delta[2 * blockIdx.x * stride + at], j = p.delta[(2 * blockIdx.x + 1) * stride + at];
    across += i * j, first += i * v[at], second += j * v[at];
  }
  add_products(p, across, first, second);
}
