// The kernels for AVX2 with FMA: 16 registers of 8 floats.
#ifdef __x86_64__
#include <immintrin.h>
#define KERNEL_SET avx2_kernels
#define TARGET __attribute__((target("avx2,fma,bmi,prfchw"))) // without prfchw, a prefetch for writing is one for reading
#define LANES 8
#define PANEL_VECTORS 2
#include "vector.h"

INLINE vec splat(float x) { return _mm256_set1_ps(x); }
INLINE vec multiply_add(vec a, vec b, vec c) { return _mm256_fmadd_ps(a, b, c); }
INLINE dvec wide_multiply_add(dvec a, dvec b, dvec c) { return _mm256_fmadd_pd(a, b, c); }
INLINE dvec widen(vec x, int half) { return _mm256_cvtps_pd(half ? _mm256_extractf128_ps(x, 1) : _mm256_castps256_ps128(x)); }
INLINE vec doubled(vec x, int odd) { return odd ? _mm256_movehdup_ps(x) : _mm256_moveldup_ps(x); }
INLINE vec square_root(vec x) { return _mm256_sqrt_ps(x); }
INLINE vec to_float(ivec x) { return _mm256_cvtepi32_ps((__m256i)x); }
INLINE uint64_t nonzero_lanes(vec x) { return (uint32_t)_mm256_movemask_ps((vec)(x != 0)); }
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

// product.h's sweep over LINE values of a whole tile's rows, which are `stride` floats apart. The tile leaves GCC so
// few registers that it copies the sums from one to another, which costs a twentieth of the speed.
#define HAS_SWEEP_LINE
#define ROW(address, low, high) \
  "vbroadcastss 4*\\k" address ", %%ymm15; vfmadd231ps %%ymm13, %%ymm15, %" #low "; vfmadd231ps %%ymm14, %%ymm15, %" #high "\n"
#define SUMS(r) "+x"(sums[r][0]), "+x"(sums[r][1])
INLINE void sweep_line(vec sums[TILE_ROWS][PANEL_VECTORS], const float *a, int64_t stride, const float *panel) {
  __asm__(".irp k, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
          "vmovups 64*\\k(%[b]), %%ymm13; vmovups 64*\\k+32(%[b]), %%ymm14\n"
          ROW("(%[a0])", 0, 1) ROW("(%[a0], %[s], 4)", 2, 3) ROW("(%[a0], %[s], 8)", 4, 5)
          ROW("(%[a3])", 6, 7) ROW("(%[a3], %[s], 4)", 8, 9) ROW("(%[a3], %[s], 8)", 10, 11)
          ".endr"
          : SUMS(0), SUMS(1), SUMS(2), SUMS(3), SUMS(4), SUMS(5)
          : [a0] "r"(a), [a3] "r"(a + 3 * stride), [s] "r"(stride), [b] "r"(panel)
          : "xmm13", "xmm14", "xmm15", "memory");
}

#include "kernels.h"
#endif
