// Vector types and the helpers that are the same for every instruction set.
//
// A load may run up to a vector past the data it wants: every allocation has that much slack, and
// the extra lanes are never stored or summed.
#include <string.h>
#include "jobs.h"

#define PANEL (PANEL_VECTORS * LANES)
#define INLINE static inline __attribute__((always_inline)) TARGET
#define KERNEL static __attribute__((noinline)) TARGET
#define UNROLL _Pragma("GCC unroll 16")

typedef float vec __attribute__((vector_size(4 * LANES)));
typedef double dvec __attribute__((vector_size(4 * LANES))); // half as many lanes
typedef int32_t ivec __attribute__((vector_size(4 * LANES)));
typedef uint32_t uvec __attribute__((vector_size(4 * LANES)));

INLINE int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

INLINE vec load(const void *from) {
  vec x;
  memcpy(&x, from, sizeof x);
  return x;
}

// The first NARROW lanes, and zeros after them.
#define NARROW 8
INLINE vec load_narrow(const void *from) {
#if LANES > NARROW
  return _mm512_zextps256_ps512(_mm256_loadu_ps(from));
#else
  return load(from);
#endif
}

INLINE void store(void *to, vec x) { memcpy(to, &x, sizeof x); }

INLINE void store_first(void *to, vec x, int64_t lanes) {
  if (lanes >= LANES) {
    store(to, x);
  } else {
    vec spilled = x; // a copy, so that x itself can stay in a register
    memcpy(to, &spilled, 4 * lanes);
  }
}

INLINE vec choose(ivec mask, vec yes, vec no) { return (vec)((mask & (ivec)yes) | (~mask & (ivec)no)); }
INLINE vec keep(ivec mask, vec x) { return (vec)(mask & (ivec)x); }

INLINE ivec lane_numbers(void) {
  static const int32_t numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return (ivec)load(numbers);
}

INLINE vec keep_first(vec x, int32_t lanes) { return keep(lane_numbers() < lanes, x); }

// NaN goes through, so that divergence shows in the loss.
INLINE vec relu(vec x) { return keep(~(x <= 0), x); }
