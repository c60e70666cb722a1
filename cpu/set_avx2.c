// The kernels for AVX2 with FMA: 16 registers of 8 floats.
#ifdef __x86_64__
#include <immintrin.h>
#define KERNEL_SET avx2_kernels
#define TARGET __attribute__((target("avx2,fma")))
#define LANES 8
#define PANEL_VECTORS 2
#include "vector.h"

INLINE vec splat(float x) { return _mm256_set1_ps(x); }
INLINE vec multiply_add(vec a, vec b, vec c) { return _mm256_fmadd_ps(a, b, c); }
INLINE dvec wide_multiply_add(dvec a, dvec b, dvec c) { return _mm256_fmadd_pd(a, b, c); }
INLINE dvec load_wide(const float *x) { return _mm256_cvtps_pd(_mm_loadu_ps(x)); }
INLINE vec square_root(vec x) { return _mm256_sqrt_ps(x); }
INLINE vec to_float(ivec x) { return _mm256_cvtepi32_ps((__m256i)x); }
INLINE float sum_lanes(vec x) { return ((x[0] + x[4]) + (x[2] + x[6])) + ((x[1] + x[5]) + (x[3] + x[7])); }

INLINE void interleave(vec a, vec b, vec *low, vec *high) {
  vec first = _mm256_unpacklo_ps(a, b), second = _mm256_unpackhi_ps(a, b);
  *low = _mm256_permute2f128_ps(first, second, 0x20);
  *high = _mm256_permute2f128_ps(first, second, 0x31);
}

INLINE void multiply_wide(uvec x, uint32_t by, uvec *high, uvec *low) {
  __m256i even = _mm256_mul_epu32((__m256i)x, _mm256_set1_epi32(by));
  __m256i odd = _mm256_mul_epu32(_mm256_srli_epi64((__m256i)x, 32), _mm256_set1_epi32(by));
  *high = (uvec)_mm256_blend_epi32(_mm256_srli_epi64(even, 32), odd, 0xaa);
  *low = (uvec)_mm256_blend_epi32(even, _mm256_slli_epi64(odd, 32), 0xaa);
}

#include "kernels.h"
#endif
