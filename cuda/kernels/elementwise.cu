// Operations that go value by value, where they are not fused into a layer.
#pragma once
#include "slide.cu"

template <int WIDTH> HELPER void pass_pixel(const Slide &s, const float *branch, const Outlet &outlet) {
  const Pixel<WIDTH> p(s.height, s.width, s.channels);
  if (p.row < s.rows) deliver(outlet, p.at, p.index, p.channel, load<WIDTH>(branch + p.at));
}

// The other branch is the outlet's addend. A thread for each Pixel.
KERNEL add_branches(const float *branch, ARGUMENT Delivery d) {
  WITH_WIDTH(d.slide.channels, pass_pixel, d.slide, branch, d.outlet);
}

// One of ops.Functions and its slope, as expressions in z. A thread for each value.
#define ACTIVATION(name, value, slope)                                         \
  KERNEL name##_forward(int size, const float *in, float *out) {               \
    if (const int at = thread_index(); at < size) {                            \
      const float z = in[at];                                                  \
      out[at] = value;                                                         \
    }                                                                          \
  }                                                                            \
  KERNEL name##_backward(int size, const float *in, const float *dy, float *dz) { \
    if (const int at = thread_index(); at < size) {                            \
      const float z = in[at];                                                  \
      dz[at] = (slope) * dy[at];                                               \
    }                                                                          \
  }                                                                            \
  REGISTER(name##_forward) REGISTER(name##_backward)

ACTIVATION(relu, relu(z), z > 0)
ACTIVATION(tanh, tanhf(z), 1 / (coshf(z) * coshf(z)))
ACTIVATION(gelu, z * erfcf(-0.70710678f * z) / 2, erfcf(-0.70710678f * z) / 2 + 0.39894228f * z * expf(-z * z / 2))
ACTIVATION(softplus, relu(z) + log1pf(expf(-fabsf(z))), 1 / (1 + expf(-z)))
