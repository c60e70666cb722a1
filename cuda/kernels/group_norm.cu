// GroupNorm. An example's moments are each group's mean and 1/deviation, and its sums are its gradients of the scale
// and then of the shift, by channel.
#pragma once
#include "common.cu"

struct GroupNorm {
  const float *x, *scale, *shift, *delta; // the scale and the shift may be null
  float *moments, *sums, *out;
  double epsilon;
  int rows, positions, channels, groups, has_relu, masked;
};

// Calls visit(at, channel) for the block's values. A block is for one example and group.
template <class Visit> HELPER void for_each_in_group(const GroupNorm &n, Visit visit) {
  const unsigned size = n.channels / n.groups, row = blockIdx.x / n.groups, first = blockIdx.x % n.groups * size;
  for (unsigned k = threadIdx.x; k < n.positions * size; k += BLOCK)
    visit((row * n.positions + k / size) * n.channels + first + k % size, first + k % size);
}

KERNEL norm_forward(ARGUMENT GroupNorm n) {
  const int count = n.channels / n.groups * n.positions;
  float sum = 0, squares = 0;
  for_each_in_group(n, [&](int at, int) { sum += n.x[at]; });
  const float mean = block_sum(sum) / count;
  for_each_in_group(n, [&](int at, int) { squares += (n.x[at] - mean) * (n.x[at] - mean); });
  const double variance = block_sum(squares) / count;
  const float inverse = variance * 0 + 1 / sqrt(variance + n.epsilon); // if it overflowed, NaN must show
  if (threadIdx.x == 0) n.moments[2 * blockIdx.x] = mean, n.moments[2 * blockIdx.x + 1] = inverse;
  for_each_in_group(n, [&](int at, int channel) {
    const float y = (n.x[at] - mean) * inverse * (n.scale ? n.scale[channel] : 1) + (n.shift ? n.shift[channel] : 0);
    n.out[at] = n.has_relu ? relu(y) : y;
  });
}

// A warp for each example and channel.
KERNEL norm_sums(ARGUMENT GroupNorm n) {
  const int row = warp_index() / n.channels, channel = warp_index() % n.channels;
  if (row >= n.rows) return;
  const float *moments = n.moments + 2 * (row * n.groups + channel / (n.channels / n.groups));
  float of_scale = 0, of_shift = 0;
  for (int position = lane_index(); position < n.positions; position += WARP) {
    const int at = (row * n.positions + position) * n.channels + channel;
    of_scale += n.delta[at] * (n.x[at] - moments[0]), of_shift += n.delta[at];
  }
  of_scale = warp_sum(of_scale) * moments[1], of_shift = warp_sum(of_shift);
  if (lane_index() == 0) n.sums[2 * row * n.channels + channel] = of_scale, n.sums[(2 * row + 1) * n.channels + channel] = of_shift;
}

// ∂x = (u − mean(u) − x̂·mean(u·x̂))/deviation, for u = scale·δ.
KERNEL norm_backward(ARGUMENT GroupNorm n) {
  const int size = n.channels / n.groups, first = blockIdx.x % n.groups * size;
  const float *sums = n.sums + 2 * (blockIdx.x / n.groups) * n.channels;
  double along_sum = 0, sum = 0;
  for (int channel = first + threadIdx.x; channel < first + size; channel += BLOCK) {
    const double scale = n.scale ? n.scale[channel] : 1;
    along_sum += scale * sums[channel], sum += scale * sums[n.channels + channel];
  }
  const float along = block_sum(along_sum) / (size * n.positions), centre = block_sum(sum) / (size * n.positions);
  const float mean = n.moments[2 * blockIdx.x], inverse = n.moments[2 * blockIdx.x + 1];
  for_each_in_group(n, [&](int at, int channel) {
    const float u = n.delta[at] * (n.scale ? n.scale[channel] : 1);
    n.out[at] = n.masked && !(n.x[at] > 0) ? 0 : inverse * (u - centre - (n.x[at] - mean) * inverse * along);
  });
}
