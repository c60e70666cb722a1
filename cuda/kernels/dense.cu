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
  store(y + at, activated(sum, bias, at % units, has_relu));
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

// slices[s][column] = the sum of every count-th line of a matrix, from line s. A thread for each slice and column.
KERNEL sum_lines(const float *matrix, int lines, int columns, int count, float *slices) {
  const int at = thread_index(), column = at % columns;
  if (at >= count * columns) return;
  float sum = 0;
#pragma unroll 8
  for (int line = at / columns; line < lines; line += count) sum += matrix[line * columns + column];
  slices[at] = sum;
}
