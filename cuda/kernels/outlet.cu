// Where a kernel's result goes. On the way out it can do the next layer's sum of branches, and fill the array with a
// border of zeros that the next convolution reads, so that neither needs a launch of its own.
#pragma once
#include "common.cu"

// out = relu(x + addend), and zero where the mask is not positive. Null pointers leave their parts out.
struct Outlet {
  float *out;
  const float *addend, *mask;
  float *framed;     // takes a copy of out
  const int *pixels; // where each pixel of each example starts in framed
  int has_relu, unused;
};

// Writes WIDTH channels of a pixel, which belong at out[at].
template <int WIDTH> HELPER void deliver(const Outlet &o, int at, int pixel, int channel, Pack<float, WIDTH> x) {
  if (o.addend) add(x, load<WIDTH>(o.addend + at));
  for (int i = 0; i < WIDTH; i++) x[i] = o.has_relu ? relu(x[i]) : x[i];
  if (o.mask) apply_mask(x, o.mask + at);
  store(o.out + at, x);
  if (o.framed) store(o.framed + o.pixels[pixel] + channel, x);
}
