// Operations that go value by value, where they are not fused into a layer. A thread for each value.
#pragma once
#include "common.cu"

KERNEL add_branches(int size, const float *a, const float *b, float *sum) {
  if (const int at = thread_index(); at < size) sum[at] = a[at] + b[at];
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
