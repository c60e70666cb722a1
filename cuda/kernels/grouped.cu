// Convolutions in groups. Neighbouring threads take neighbouring channels, so a depthwise one reads whole lines of memory.
#pragma once
#include "slide.cu"

// A filter reads `depth` channels, and is laid out as [tap][depth].
struct Grouped {
  const float *x, *weights, *bias, *delta, *mask;
  float *out;
  Slide slide;
  int filters, depth, has_relu;

  HELPER int filters_in_group() const { return filters / (slide.channels / depth); }
  HELPER int fan_in() const { return slide.size * slide.size * depth; }
  // Where a filter's channels start, in the pixel that a tap of the window at (i, j) covers. It is negative for padding.
  HELPER int covered(int row, int i, int j, int tap, int filter) const {
    const int y = i * slide.stride - slide.pad + tap / slide.size, x = j * slide.stride - slide.pad + tap % slide.size;
    if (y < 0 || y >= slide.height || x < 0 || x >= slide.width) return -1;
    return ((row * slide.height + y) * slide.width + x) * slide.channels + filter / filters_in_group() * depth;
  }
};

// A thread for each value of the output.
KERNEL grouped_forward(ARGUMENT Grouped g) {
  const Pixel<1> p(g.slide.down, g.slide.across, g.filters);
  if (p.row >= g.slide.rows) return;
  float sum = g.bias ? g.bias[p.channel] : 0;
  for (int tap = 0; tap < g.slide.size * g.slide.size; tap++) {
    const int at = g.covered(p.row, p.y, p.x, tap, p.channel);
    for (int k = 0; at >= 0 && k < g.depth; k++) sum += g.x[at + k] * g.weights[p.channel * g.fan_in() + tap * g.depth + k];
  }
  g.out[p.at] = g.has_relu ? relu(sum) : sum;
}

// A thread for each value of the input.
KERNEL grouped_backward(ARGUMENT Grouped g) {
  const Slide &s = g.slide;
  const Pixel<1> p(s.height, s.width, s.channels);
  if (p.row >= s.rows) return;
  const int first = p.channel / g.depth * g.filters_in_group();
  float sum = 0;
  for_each_covering(s, p.y, p.x, [&](int i, int j) {
    const int tap = (p.y + s.pad - i * s.stride) * s.size + p.x + s.pad - j * s.stride;
    const float *delta = g.delta + ((p.row * s.down + i) * s.across + j) * g.filters;
    for (int f = first; f < first + g.filters_in_group(); f++)
      sum += delta[f] * g.weights[f * g.fan_in() + tap * g.depth + p.channel % g.depth];
  });
  g.out[p.at] = !g.mask || g.mask[p.at] > 0 ? sum : 0;
}

// Each example's own gradient, `step` apart, with `count` entries. A thread for each entry.
KERNEL grouped_gradients(int count, int step, ARGUMENT Grouped g) {
  const Slide &s = g.slide;
  const int row = thread_index() / count, filter = thread_index() % g.filters, k = thread_index() % count / g.filters;
  if (row >= s.rows) return;
  const bool is_bias = k == g.fan_in();
  LongSum sum;
  for (int i = 0; i < s.down; i++)
    for (int j = 0; j < s.across; j++) {
      const float delta = g.delta[((row * s.down + i) * s.across + j) * g.filters + filter];
      if (is_bias) sum.add(delta);
      else if (const int at = g.covered(row, i, j, k / g.depth, filter); at >= 0) sum.add(delta * g.x[at + k % g.depth]);
    }
  g.out[row * step + (is_bias ? g.filters * k + filter : filter * g.fan_in() + k)] = sum.total;
}
