// What goes around a product that has no epilogue of its own.
#pragma once
#include "pool.cu"

template <int WIDTH>
HELPER void activate_pack(const float *slices, int count, int size, int units, const float *bias, int has_relu,
                          float *y) {
  const int at = thread_index() * WIDTH;
  if (at >= size) return;
  auto sum = load<WIDTH>(slices + at);
#pragma unroll 4
  for (int slice = 1; slice < count; slice++) add(sum, load<WIDTH>(slices + slice * size + at));
  sum = biased(sum, bias, at % units);
  for (int i = 0; i < WIDTH && has_relu; i++) sum[i] = relu(sum[i]);
  store(y + at, sum);
}

// y = relu(Σ slices + bias), for `size` values in rows of `units`. One slice may be y itself.
KERNEL activate(const float *slices, int count, int size, int units, const float *bias, int has_relu, float *y) {
  WITH_WIDTH(units, activate_pack, slices, count, size, units, bias, has_relu, y);
}

// A thread for each value.
KERNEL mask_gradient(float *gradient, int size, const float *activation) {
  const int at = thread_index();
  if (at < size && !(activation[at] > 0)) gradient[at] = 0;
}

#define MAX_MATRICES 32

// slices[s][column] = the sum of every count-th line of a matrix, from line s.
struct Lines {
  const float *matrix;
  float *slices;
  int lines, columns, count, unused;
};

struct Matrices { // which share a launch
  Lines of[MAX_MATRICES];
};

// A line of blocks for each matrix, and in it a thread for each slice and column.
KERNEL sum_lines(ARGUMENT Matrices all) {
  const Lines &m = all.of[blockIdx.y];
  const int at = thread_index(), column = at % m.columns;
  if (at >= m.count * m.columns) return;
  LongSum sum;
#pragma unroll 8
  for (int line = at / m.columns; line < m.lines; line += m.count) sum.add(m.matrix[line * m.columns + column]);
  m.slices[at] = sum.total;
}
