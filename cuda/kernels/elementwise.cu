// Operations that go value by value, where they are not fused into a layer. A thread for each value.
#pragma once
#include "common.cu"

// The mask may be null.
KERNEL add_branches(int size, const float *a, const float *b, float *sum, int has_relu, const float *mask) {
  if (const int at = thread_index(); at < size)
    sum[at] = has_relu ? relu(a[at] + b[at]) : mask && !(mask[at] > 0) ? 0 : a[at] + b[at];
}

// One of ops.Functions and its slope, as expressions in z.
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
