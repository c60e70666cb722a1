// Max-pools from height × width responses to down × across windows.
#pragma once
#include "slide.cu"

// The maxima of a window so far, and the first position that has each. NaN wins.
template <int WIDTH> struct Maxima {
  Pack<float, WIDTH> best = {};
  Pack<int, WIDTH> winner = {};
  bool empty = true;

  HELPER void offer(Pack<float, WIDTH> x, int position) {
    for (int i = 0; i < WIDTH; i++)
      if (empty || x[i] > best[i] || x[i] != x[i]) best[i] = x[i], winner[i] = position;
    empty = false;
  }
};

// relu(x + bias). The bias may be null.
template <int WIDTH>
HELPER Pack<float, WIDTH> activated(Pack<float, WIDTH> x, const float *bias, int channel, bool has_relu) {
  for (int i = 0; i < WIDTH; i++) {
    if (bias) x[i] += bias[channel + i];
    if (has_relu) x[i] = relu(x[i]);
  }
  return x;
}

template <int WIDTH>
HELPER void pool_window(const Slide &s, const float *responses, const float *bias, int has_relu, float *out,
                        int *winners) {
  const Pixel<WIDTH> p(s.down, s.across, s.channels);
  if (p.row >= s.rows) return;
  const int top = p.y * s.stride - s.pad, left = p.x * s.stride - s.pad;
  const float *image = responses + p.row * s.height * s.width * s.channels + p.channel;
  Maxima<WIDTH> maxima;
  for (int y = max(top, 0); y < min(top + s.size, s.height); y++)
    for (int x = max(left, 0); x < min(left + s.size, s.width); x++)
      maxima.offer(load<WIDTH>(image + (y * s.width + x) * s.channels), y * s.width + x);
  store(out + p.at, activated(maxima.best, bias, p.channel, has_relu));
  store(winners + p.at, maxima.winner);
}

// out = relu(max(response) + bias), and the winners.
KERNEL pool(const float *responses, const float *bias, int has_relu, float *out, int *winners, ARGUMENT Slide s) {
  WITH_WIDTH(s.channels, pool_window, s, responses, bias, has_relu, out, winners);
}

template <int WIDTH>
HELPER void unpool_pixel(const Slide &s, const float *delta, const int *winners, const float *mask, const Frame &frame,
                         float *out) {
  const Pixel<WIDTH> p(s.height, s.width, s.channels);
  if (p.row >= s.rows) return;
  Pack<float, WIDTH> sum = {};
  for_each_covering(s, p.y, p.x, [&](int i, int j) {
    const int window = ((p.row * s.down + i) * s.across + j) * s.channels + p.channel;
    const auto winner = load<WIDTH>(winners + window);
    const auto value = load<WIDTH>(delta + window);
    for (int c = 0; c < WIDTH; c++) sum[c] += winner[c] == p.y * s.width + p.x ? value[c] : 0;
  });
  if (mask) apply_mask(sum, mask + p.at);
  store(out + frame.at(p.row, p.y, p.x) + p.channel, sum);
}

// Each response collects δ from the windows that it won. The mask may be null.
KERNEL unpool(const float *delta, const int *winners, const float *mask, float *out, ARGUMENT Framing f) {
  WITH_WIDTH(f.slide.channels, unpool_pixel, f.slide, delta, winners, mask, f.frame, out);
}
