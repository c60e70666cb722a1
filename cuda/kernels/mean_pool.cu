// Mean pools. A divisor of 0 stands for the number of pixels that each window covers.
#pragma once
#include "slide.cu"

HELPER int covered(const Slide &s, int place, int side) {
  return min(place * s.stride - s.pad + s.size, side) - max(place * s.stride - s.pad, 0);
}

HELPER float window_weight(const Slide &s, int divisor, int i, int j) {
  return 1.f / (divisor ? divisor : covered(s, i, s.height) * covered(s, j, s.width));
}

template <int WIDTH> HELPER void average_window(const Slide &s, const float *images, int divisor, float *out) {
  const Pixel<WIDTH> p(s.down, s.across, s.channels);
  if (p.row >= s.rows) return;
  const int top = p.y * s.stride - s.pad, left = p.x * s.stride - s.pad;
  Pack<float, WIDTH> sum = {};
  for (int y = max(top, 0); y < min(top + s.size, s.height); y++) {
    Pack<float, WIDTH> line = {};
    for (int x = max(left, 0); x < min(left + s.size, s.width); x++)
      add(line, load<WIDTH>(images + ((p.row * s.height + y) * s.width + x) * s.channels + p.channel));
    add(sum, line);
  }
  for (int c = 0; c < WIDTH; c++) sum[c] *= window_weight(s, divisor, p.y, p.x);
  store(out + p.at, sum);
}

KERNEL mean_pool(const float *images, int divisor, float *out, ARGUMENT Slide s) {
  WITH_WIDTH(s.channels, average_window, s, images, divisor, out);
}

template <int WIDTH>
HELPER void spread_to_pixel(const Slide &s, const float *delta, int divisor, const float *mask, float *out) {
  const Pixel<WIDTH> p(s.height, s.width, s.channels);
  if (p.row >= s.rows) return;
  Pack<float, WIDTH> sum = {};
  for_each_covering(s, p.y, p.x, [&](int i, int j) {
    const auto value = load<WIDTH>(delta + ((p.row * s.down + i) * s.across + j) * s.channels + p.channel);
    for (int c = 0; c < WIDTH; c++) sum[c] += value[c] * window_weight(s, divisor, i, j);
  });
  if (mask) apply_mask(sum, mask + p.at);
  store(out + p.at, sum);
}

// The mask may be null.
KERNEL mean_pool_backward(const float *delta, int divisor, const float *mask, float *out, ARGUMENT Slide s) {
  WITH_WIDTH(s.channels, spread_to_pixel, s, delta, divisor, mask, out);
}
