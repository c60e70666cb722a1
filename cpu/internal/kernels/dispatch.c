#include "jobs.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#else
const kernel_set avx2_kernels, avx512_kernels; // never chosen
#endif

void run_task(const kernel_set *set, kernel which, const void *job, int64_t task, void *scratch) {
#ifdef __x86_64__
  // Well-fitted examples give subnormal δ, which some processors multiply a hundred times slower.
  const unsigned flush_subnormals = 0x8040, saved = _mm_getcsr();
  _mm_setcsr(saved | flush_subnormals);
  set->run(which, job, task, scratch);
  _mm_setcsr(saved);
#else
  set->run(which, job, task, scratch);
#endif
}
