// The instructions of kernels/instructions.cu, as the PTX manual defines them.
#pragma once

#define ARCHITECTURE 900 // so that it has every kernel

namespace standin {

void copy_async(float *to, const float *from, size_t bytes, bool zero);
void await_copies(size_t pending);
// c[down][across][4] += a[down][4]·b[across][2], in the fragments of this lane.
void mma(float *c, const unsigned *a, const unsigned *b, int down, int across);

// fibers.cc calls these.
void start_launch(unsigned shared_bytes);
void start_block(const Kernel &, int threads);

} // namespace standin

float *dynamic_shared();
unsigned shared_address(const void *);
inline float *held(float *place) { return place; }
inline unsigned fresh_block_index() { return blockIdx.x; }

template <int WIDTH> void copy_async(float *to, const float *base, int offset) {
  standin::copy_async(to, base + max(offset, 0), 4 * WIDTH, offset < 0);
}
void commit_copies();
template <int PENDING> void await_copies() { standin::await_copies(PENDING); }

template <int DOWN, int ACROSS>
void mma(float (&c)[DOWN][ACROSS][4], const unsigned (&a)[DOWN][4], const unsigned (&b)[ACROSS][2]) {
  standin::mma(c[0][0], a[0], b[0], DOWN, ACROSS);
}
