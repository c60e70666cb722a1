// The kernels in vectors of 8 floats.
#ifdef __x86_64__
#include <immintrin.h>
#define NAME maps_avx2
#define TARGET __attribute__((target("avx2,fma")))
#define LANES 8
#define SQUARE_ROOT _mm256_sqrt_ps
#include "kernels.h"
#endif
