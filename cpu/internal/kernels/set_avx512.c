// The kernels for AVX-512: 32 registers of 16 floats.
#ifdef __x86_64__
#include <immintrin.h>
#define KERNEL_SET avx512_kernels
#define TARGET __attribute__((target("avx512f,fma,bmi,prfchw")))
#define LANES 16
#define PANEL_VECTORS 4
#include "vector.h"

INLINE vec splat(float x) { return _mm512_set1_ps(x); }
INLINE vec multiply_add(vec a, vec b, vec c) { return _mm512_fmadd_ps(a, b, c); }
INLINE dvec wide_multiply_add(dvec a, dvec b, dvec c) { return _mm512_fmadd_pd(a, b, c); }
INLINE dvec widen(vec x, int half) {
  return _mm512_cvtps_pd(half ? (__m256)_mm512_extractf64x4_pd((__m512d)x, 1) : _mm512_castps512_ps256(x));
}
INLINE vec doubled(vec x, int odd) { return odd ? _mm512_movehdup_ps(x) : _mm512_moveldup_ps(x); }
INLINE vec square_root(vec x) { return _mm512_sqrt_ps(x); }
INLINE vec to_float(ivec x) { return _mm512_cvtepi32_ps((__m512i)x); }
INLINE uint64_t nonzero_lanes(vec x) { return _mm512_cmpneq_ps_mask(x, splat(0)); }
INLINE float sum_lanes(vec x) { return _mm512_reduce_add_ps(x); }

INLINE void interleave(vec a, vec b, vec *low, vec *high) {
  const ivec first = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
  *low = _mm512_permutex2var_ps(a, (__m512i)first, b);
  *high = _mm512_permutex2var_ps(a, (__m512i)(first + 8), b);
}

INLINE void multiply_wide(uvec x, uint32_t by, uvec *high, uvec *low) {
  __m512i even = _mm512_mul_epu32((__m512i)x, _mm512_set1_epi32(by));
  __m512i odd = _mm512_mul_epu32(_mm512_srli_epi64((__m512i)x, 32), _mm512_set1_epi32(by));
  *high = (uvec)_mm512_mask_shuffle_epi32(odd, 0x5555, even, _MM_PERM_CDAB);
  *low = (uvec)_mm512_mask_shuffle_epi32(even, 0xaaaa, odd, _MM_PERM_CDAB);
}

#include "kernels.h"
#endif
