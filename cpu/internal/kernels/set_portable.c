// The kernels for any processor, in vectors of 4 floats.
#include <math.h>
#define KERNEL_SET portable_kernels
#define TARGET
#define LANES 4
#define PANEL_VECTORS 2
#include "vector.h"

INLINE vec splat(float x) { return (vec){x, x, x, x}; }
INLINE vec multiply_add(vec a, vec b, vec c) { return a * b + c; }
INLINE dvec wide_multiply_add(dvec a, dvec b, dvec c) { return a * b + c; }
INLINE dvec widen(vec x, int half) { return (dvec){x[2 * half], x[2 * half + 1]}; }
INLINE vec doubled(vec x, int odd) { return (vec){x[odd], x[odd], x[2 + odd], x[2 + odd]}; }
INLINE vec square_root(vec x) { return (vec){sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])}; }
INLINE vec to_float(ivec x) { return (vec){x[0], x[1], x[2], x[3]}; }
INLINE uint64_t nonzero_lanes(vec x) { return (x[0] != 0) | (x[1] != 0) << 1 | (x[2] != 0) << 2 | (x[3] != 0) << 3; }
INLINE float sum_lanes(vec x) { return (x[0] + x[2]) + (x[1] + x[3]); }

INLINE void interleave(vec a, vec b, vec *low, vec *high) {
  *low = (vec){a[0], b[0], a[1], b[1]};
  *high = (vec){a[2], b[2], a[3], b[3]};
}

INLINE void multiply_wide(uvec x, uint32_t by, uvec *high, uvec *low) {
  UNROLL for (int lane = 0; lane < LANES; lane++) (*high)[lane] = (uint64_t)x[lane] * by >> 32;
  *low = x * by;
}

#include "kernels.h"
