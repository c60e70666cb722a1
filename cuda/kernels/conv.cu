// A convolution as a product with the matrix of its patches, [example][position][dy][dx][channel].
// The positions are the down × across that its pool reads.
#pragma once
#include "pool.cu"

template <int WIDTH> HELPER void extract_tap(const Slide &s, const float *images, float *patches) {
  const Pixel<WIDTH> tap(s.size, s.size, s.channels); // its "row" is the patch
  const int patch = tap.row, row = patch / (s.down * s.across);
  if (row >= s.rows) return;
  const int y = patch / s.across % s.down * s.stride - s.pad + tap.y, x = patch % s.across * s.stride - s.pad + tap.x;
  const bool inside = y >= 0 && y < s.height && x >= 0 && x < s.width;
  store(patches + tap.at, inside ? load<WIDTH>(images + ((row * s.height + y) * s.width + x) * s.channels + tap.channel)
                                 : Pack<float, WIDTH>{});
}

KERNEL extract_patches(const float *images, float *patches, ARGUMENT Slide s) {
  WITH_WIDTH(s.channels, extract_tap, s, images, patches);
}

template <int WIDTH> HELPER void fold_pixel(const Slide &s, const float *patches, const Outlet &outlet) {
  const Pixel<WIDTH> p(s.height, s.width, s.channels);
  if (p.row >= s.rows) return;
  Pack<float, WIDTH> sum = {};
  for_each_covering(s, p.y, p.x, [&](int i, int j) {
    const int patch = (p.row * s.down + i) * s.across + j, dy = p.y + s.pad - i * s.stride,
              dx = p.x + s.pad - j * s.stride;
    add(sum, load<WIDTH>(patches + ((patch * s.size + dy) * s.size + dx) * s.channels + p.channel));
  });
  deliver(outlet, p.at, p.index, p.channel, sum);
}

// The transpose of extract_patches.
KERNEL fold_patches(const float *patches, ARGUMENT Delivery d) {
  WITH_WIDTH(d.slide.channels, fold_pixel, d.slide, patches, d.outlet);
}

// filter_norms[i][f] = ‖Σ_windows δ·patch‖² + (Σ_windows δ)². Only a window's winner has gradient, and
// one example's gradient exists only a few values at a time. A warp for each example and filter.
KERNEL conv_norms(int rows, int filters, int windows, int positions, int depth, int has_bias, const float *delta,
                  const int *winners, const float *patches, float *filter_norms) {
  const int row = warp_index() / filters, filter = warp_index() % filters;
  if (row >= rows) return;
  float squares = 0;
  LongSum bias;
  for (int k = lane_index(); k < depth; k += 4 * WARP) {
    LongSum sums[4];
    bias = {};
    for (int window = 0; window < windows; window++) {
      const int at = (row * windows + window) * filters + filter;
      const float value = delta[at];
      if (value == 0) continue;
      const float *patch = patches + (row * positions + winner_of(winners, at, window)) * depth;
      bias.add(value);
      for (int i = 0; i < 4; i++)
        if (k + i * WARP < depth) sums[i].add(value * patch[k + i * WARP]);
    }
    for (int i = 0; i < 4; i++) squares += sums[i].total * sums[i].total;
  }
  const double total = warp_sum<double>(squares);
  if (lane_index() == 0) filter_norms[warp_index()] = has_bias ? total + bias.total * bias.total : total;
}
