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

// One of ops.Functions and its slope, as expressions in z. `leak` multiplies both where z is not positive. A thread for
// each value.
#define ACTIVATION(name, value, slope)                                         \
  KERNEL name##_forward(int size, double leak, const float *in, float *out) {  \
    if (const int at = thread_index(); at < size) {                            \
      const float z = in[at];                                                  \
      out[at] = (value) * (z > 0 ? 1 : (float)leak);                           \
    }                                                                          \
  }                                                                            \
  KERNEL name##_backward(int size, double leak, const float *in, const float *dy, float *dz) { \
    if (const int at = thread_index(); at < size) {                            \
      const float z = in[at];                                                  \
      dz[at] = (slope) * (z > 0 ? 1 : (float)leak) * dy[at];                   \
    }                                                                          \
  }                                                                            \
  REGISTER(name##_forward) REGISTER(name##_backward)

HELPER float sigmoid(float z) { return 1 / (1 + expf(-z)); }
HELPER float relu6(float z) { return z > 6 ? 6 : relu(z); }

ACTIVATION(relu, relu(z), z > 0)
ACTIVATION(tanh, tanhf(z), 1 / (coshf(z) * coshf(z)))
ACTIVATION(gelu, z * erfcf(-0.70710678f * z) / 2, erfcf(-0.70710678f * z) / 2 + 0.39894228f * z * expf(-z * z / 2))
ACTIVATION(softplus, relu(z) + log1pf(expf(-fabsf(z))), sigmoid(z))
ACTIVATION(leakyrelu, z, 1)
ACTIVATION(elu, z > 0 ? z : expm1f(z), z > 0 ? 1 : expf(z))
ACTIVATION(relu6, relu6(z), z > 0 && z < 6)
ACTIVATION(sigmoid, sigmoid(z), sigmoid(z) * sigmoid(-z))
ACTIVATION(silu, z * sigmoid(z), sigmoid(z) * (1 + z * sigmoid(-z)))
ACTIVATION(hardsigmoid, relu6(z + 3) / 6, fabsf(z) < 3 ? 1.f / 6 : 0)
ACTIVATION(hardswish, z * relu6(z + 3) / 6, relu6(z + 3) / 6 + (fabsf(z) < 3 ? z / 6 : 0))
