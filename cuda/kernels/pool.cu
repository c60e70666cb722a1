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

// x + bias. The bias may be null.
template <int WIDTH> HELPER Pack<float, WIDTH> biased(Pack<float, WIDTH> x, const float *bias, int channel) {
  for (int i = 0; i < WIDTH && bias; i++) x[i] += bias[channel + i];
  return x;
}

// The position that won a window. A convolution without a pool has no winners: each window is its one position.
HELPER int winner_of(const int *winners, int at, int window) { return winners ? winners[at] : window; }

template <int WIDTH>
HELPER void pool_window(const Slide &s, const float *responses, const float *bias, const Outlet &outlet, int *winners) {
  const Pixel<WIDTH> p(s.down, s.across, s.channels);
  if (p.row >= s.rows) return;
  const int top = p.y * s.stride - s.pad, left = p.x * s.stride - s.pad;
  const float *image = responses + p.row * s.height * s.width * s.channels + p.channel;
  Maxima<WIDTH> maxima;
  for (int y = max(top, 0); y < min(top + s.size, s.height); y++)
    for (int x = max(left, 0); x < min(left + s.size, s.width); x++)
      maxima.offer(load<WIDTH>(image + (y * s.width + x) * s.channels), y * s.width + x);
  deliver(outlet, p.at, p.index, p.channel, biased(maxima.best, bias, p.channel));
  if (winners) store(winners + p.at, maxima.winner);
}

// Delivers max(response) + bias, and writes the winners unless they are null.
KERNEL pool(const float *responses, const float *bias, int *winners, ARGUMENT Delivery d) {
  WITH_WIDTH(d.slide.channels, pool_window, d.slide, responses, bias, d.outlet, winners);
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
