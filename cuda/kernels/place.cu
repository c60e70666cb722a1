// Joining and padding images, and taking them apart again.
#pragma once
#include "slide.cu"

// Value (y, x, c) of the output is value (y + down, x + right, c + deeper) of the input. Where there is none it becomes
// 0, unless keeps_rest is set. The mask is laid out as the output, and may be null.
struct Shifting {
  const float *in, *mask;
  float *out;
  int rows, height, width, channels, in_height, in_width, in_channels, down, right, deeper, keeps_rest, unused;
};

// A thread for each value of the output.
KERNEL shift_images(ARGUMENT Shifting s) {
  const Pixel<1> p(s.height, s.width, s.channels);
  const int y = p.y + s.down, x = p.x + s.right, c = p.channel + s.deeper;
  const bool inside = y >= 0 && y < s.in_height && x >= 0 && x < s.in_width && c >= 0 && c < s.in_channels;
  if (p.row >= s.rows || (!inside && s.keeps_rest)) return;
  const bool passes = inside && (!s.mask || s.mask[p.at] > 0);
  s.out[p.at] = passes ? s.in[((p.row * s.in_height + y) * s.in_width + x) * s.in_channels + c] : 0;
}
