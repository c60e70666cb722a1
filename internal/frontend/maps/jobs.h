// What Go hands to the kernels. Maps are [channel][row][column] of vectors, which have an image in each lane.
#pragma once

typedef enum { FILTER, RESAMPLE, MIX, AFFINE, SQRT, RELU, SUB, MUL, DIV } operation;

typedef struct { int channels, height, width; } shape;

typedef struct {
  operation op;
  shape a, b, out;
  int wavelets, size, stride, modulus; // of a filter
  float factor, shift;
} job;

// The weights are those of run.go's `weightsOf`. The scratch has room for a channel of `a` with a filter's border.
typedef void kernels(const job *, const float *weights, const float *a, const float *b, float *out, float *scratch);
kernels maps_avx512, maps_avx2, maps_portable;
