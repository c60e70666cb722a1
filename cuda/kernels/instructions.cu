// The instructions that C++ has no words for. The stand-in driver has a model of each in standin/instructions.h.
#pragma once
#include "common.cu"

#ifdef __CUDA_ARCH__
#define ARCHITECTURE __CUDA_ARCH__

HELPER float *dynamic_shared() {
  extern __shared__ __align__(1024) float memory[];
  return memory;
}

HELPER unsigned shared_address(const void *pointer) { return __cvta_generic_to_shared(pointer); }

// The same place in shared memory, but kept in a register: the compiler would rather compute it again at every step.
HELPER float *held(float *place) {
  unsigned address = shared_address(place);
  asm volatile("" : "+r"(address));
  return (float *)__cvta_shared_to_generic(address);
}

// blockIdx.x, read anew: what follows from it is computed again, and takes up no registers meanwhile.
HELPER unsigned fresh_block_index() {
  unsigned index;
  asm volatile("mov.u32 %0, %%ctaid.x;" : "=r"(index));
  return index;
}

// From compute capability 8.0.

// Starts to copy WIDTH values from base + offset to shared memory, or zeros for a negative offset. They are there
// once await_copies has covered their group.
template <int WIDTH> HELPER void copy_async(float *to, const float *base, int offset) {
  const float *from = base + (unsigned)max(offset, 0);
  if (WIDTH == 4)
    asm volatile("{.reg .pred zero; setp.lt.s32 zero, %2, 0; cp.async.cg.shared.global [%0], [%1], 16, zero;}"
                 :: "r"(shared_address(to)), "l"(from), "r"(offset));
  else
    asm volatile("{.reg .pred zero; setp.lt.s32 zero, %2, 0; cp.async.ca.shared.global [%0], [%1], 4, zero;}"
                 :: "r"(shared_address(to)), "l"(from), "r"(offset));
}
HELPER void commit_copies() { asm volatile("cp.async.commit_group;"); }
// Waits for all of this thread's groups but the PENDING newest.
template <int PENDING> HELPER void await_copies() { asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory"); }

// c[i][j] += a[i]·b[j] in TF32, for a warp: matrices of 16 × 8 by 8 × 8. Lane 4g + t holds
//   of a, the (row, depth)s (g, t), (g + 8, t), (g, t + 4), (g + 8, t + 4);
//   of b, the (depth, column)s (t, g), (t + 4, g);
//   of c, the (row, column)s (g, 2t), (g, 2t + 1), (g + 8, 2t), (g + 8, 2t + 1).
template <int DOWN, int ACROSS>
HELPER void mma(float (&c)[DOWN][ACROSS][4], const unsigned (&a)[DOWN][4], const unsigned (&b)[ACROSS][2]) {
#pragma unroll
  for (int i = 0; i < DOWN; i++)
#pragma unroll
    for (int j = 0; j < ACROSS; j++)
      asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
          : "+f"(c[i][j][0]), "+f"(c[i][j][1]), "+f"(c[i][j][2]), "+f"(c[i][j][3])
          : "r"(a[i][0]), "r"(a[i][1]), "r"(a[i][2]), "r"(a[i][3]), "r"(b[j][0]), "r"(b[j][1]));
}

#endif
