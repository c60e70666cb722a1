// GroupNorm. An example's moments are each group's mean and 1/deviation, and its sums are its gradients of the scale
// and then of the shift, by channel.
#pragma once
#include "outlet.cu"

struct GroupNorm {
  Outlet outlet;
  const float *x, *scale, *shift, *delta; // the scale and the shift may be null
  float *moments, *sums;
  double epsilon;
  int positions, channels, groups;
  int together; // the groups of a block: 2 where each has four channels, so that whole sectors of 32 bytes are read
};

// A block's part: one example, and the channels of `together` groups. Its threads stand in `down` lines of `across`.
// A line takes a pixel at a time and a thread WIDTH channels of it, so that neighbours read neighbouring values.
template <int WIDTH> struct Portion {
  const GroupNorm &n;
  int row, first, end; // the example, and its channels
  int across, down, column, line;
  int group, count; // this thread's group, among those of all examples, and a group's number of values

  HELPER explicit Portion(const GroupNorm &norm) : n(norm) {
    const int size = n.channels / n.groups, first_group = blockIdx.x * n.together;
    row = first_group / n.groups, first = first_group % n.groups * size, end = first + n.together * size;
    across = min((end - first) / WIDTH, BLOCK), down = BLOCK / across;
    column = threadIdx.x % across, line = threadIdx.x / across;
    group = first_group + column % n.together, count = size * n.positions;
  }

  // Calls visit(at, pixel) for this thread's pixels of a channel.
  template <class Visit> HELPER void for_each_pixel(int channel, Visit visit) const {
    if (line >= down || channel >= end) return;
#pragma unroll 4
    for (int pixel = row * n.positions + line; pixel < (row + 1) * n.positions; pixel += down)
      visit(pixel * n.channels + channel, pixel);
  }

  // Calls visit(channel) for the first of each WIDTH channels that this thread has.
  template <class Visit> HELPER void for_each_channel(Visit visit) const {
    for (int channel = first + column * WIDTH; channel < end; channel += across * WIDTH) visit(channel);
  }

  // The threads' total over this thread's group, divided by its count. All threads must call it.
  HELPER double group_mean(double x) const {
    const bool is_second = column % n.together;
    const double of_first = block_sum(is_second ? 0 : x);
    const double of_second = n.together == 2 ? block_sum(is_second ? x : 0) : 0;
    return (is_second ? of_second : of_first) / count;
  }

  // The mean over the group of term(x).
  template <class Term> HELPER double average(Term term) const {
    LongSum sum;
    for_each_channel([&](int channel) {
      for_each_pixel(channel, [&](int at, int) {
        const auto x = load<WIDTH>(n.x + at);
        float part = 0;
        for (int i = 0; i < WIDTH; i++) part += term(x[i]);
        sum.add(part);
      });
    });
    return group_mean(sum.total);
  }

  // A parameter of WIDTH channels. Its offset in the weights need not be aligned.
  static HELPER Pack<float, WIDTH> parameter(const float *values, int channel, float otherwise) {
    Pack<float, WIDTH> x;
    for (int i = 0; i < WIDTH; i++) x[i] = values ? values[channel + i] : otherwise;
    return x;
  }
};

template <int WIDTH> HELPER void normalise(const GroupNorm &n) {
  const Portion<WIDTH> p(n);
  const float mean = p.average([](float x) { return x; });
  const double variance = p.average([&](float x) { return (x - mean) * (x - mean); });
  const float inverse = variance * 0 + 1 / sqrt(variance + n.epsilon); // if it overflowed, NaN must show
  if ((int)threadIdx.x < n.together) n.moments[2 * p.group] = mean, n.moments[2 * p.group + 1] = inverse;
  p.for_each_channel([&](int channel) {
    const auto scale = p.parameter(n.scale, channel, 1), shift = p.parameter(n.shift, channel, 0);
    p.for_each_pixel(channel, [&](int at, int pixel) {
      auto x = load<WIDTH>(n.x + at);
      for (int i = 0; i < WIDTH; i++) x[i] = (x[i] - mean) * inverse * scale[i] + shift[i];
      deliver(n.outlet, at, pixel, channel, x);
    });
  });
}

KERNEL norm_forward(ARGUMENT GroupNorm n) { WITH_WIDTH(n.channels / n.groups, normalise, n); }

// Writes the sums, Σ δ·x̂ and Σ δ, of the channels that the threads have side by side from `start` on. It adds this
// thread's parts of them, times the scale, to `scaled`.
template <int WIDTH>
HELPER void sum_channels(const Portion<WIDTH> &p, int start, float (*of_thread)[4 * BLOCK], double scaled[2]) {
  const GroupNorm &n = p.n;
  const float mean = n.moments[2 * p.group], inverse = n.moments[2 * p.group + 1];
  const int channel = start + p.column * WIDTH, width = min(p.across * WIDTH, p.end - start);
  LongSum of_scale[WIDTH], of_shift[WIDTH];
  p.for_each_pixel(channel, [&](int at, int) {
    const auto x = load<WIDTH>(n.x + at), delta = load<WIDTH>(n.delta + at);
    for (int i = 0; i < WIDTH; i++) of_scale[i].add(delta[i] * (x[i] - mean)), of_shift[i].add(delta[i]);
  });
  const auto scale = p.parameter(n.scale, min(channel, p.end - WIDTH), 1);
  for (int i = 0; i < WIDTH; i++) {
    scaled[0] += scale[i] * (of_thread[0][threadIdx.x * WIDTH + i] = of_scale[i].total * inverse);
    scaled[1] += scale[i] * (of_thread[1][threadIdx.x * WIDTH + i] = of_shift[i].total);
  }
  __syncthreads();
  for (int k = threadIdx.x; k < 2 * width; k += BLOCK) {
    float sum = 0;
#pragma unroll 8
    for (int line = 0; line < p.down; line++) sum += of_thread[k / width][line * p.across * WIDTH + k % width];
    n.sums[(2 * p.row + k / width) * n.channels + start + k % width] = sum;
  }
  __syncthreads();
}

template <int WIDTH> HELPER void differentiate(const GroupNorm &n, float (*of_thread)[4 * BLOCK]) {
  const Portion<WIDTH> p(n);
  double scaled[2] = {};
  for (int start = p.first; start < p.end; start += p.across * WIDTH) sum_channels(p, start, of_thread, scaled);
  if (!n.outlet.out) return;
  const float along = p.group_mean(scaled[0]), centre = p.group_mean(scaled[1]);
  const float mean = n.moments[2 * p.group], inverse = n.moments[2 * p.group + 1];
  p.for_each_channel([&](int channel) {
    const auto scale = p.parameter(n.scale, channel, 1);
    p.for_each_pixel(channel, [&](int at, int pixel) {
      auto x = load<WIDTH>(n.x + at), delta = load<WIDTH>(n.delta + at);
      for (int i = 0; i < WIDTH; i++) x[i] = inverse * (delta[i] * scale[i] - centre - (x[i] - mean) * inverse * along);
      deliver(n.outlet, at, pixel, channel, x);
    });
  });
}

// The sums and then, unless the outlet is null, ∂x = (u − mean(u) − x̂·mean(u·x̂))/deviation, for u = scale·δ.
KERNEL norm_backward(ARGUMENT GroupNorm n) {
  __shared__ float of_thread[2][4 * BLOCK];
  WITH_WIDTH(n.channels / n.groups, differentiate, n, of_thread);
}
