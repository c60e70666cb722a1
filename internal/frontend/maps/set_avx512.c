// The kernels in vectors of 16 floats.
#ifdef __x86_64__
#include <immintrin.h>
#define NAME maps_avx512
#define TARGET __attribute__((target("avx512f,fma")))
#define LANES 16
#define SQUARE_ROOT _mm512_sqrt_ps
#include "kernels.h"
#endif
