// The start and end of a step. A captured graph freezes its arguments, so whatever differs between
// steps is read from device memory, at the block's cursor.
#pragma once
#include "common.cu"

struct Clock {
  long long first_step;
  long long cursor; // steps done in this block
};

// One thread.
KERNEL advance(Clock *clock) {
  if (thread_index() == 0) clock->cursor++;
}

// Copies the chunk's images to the input. Null indices mean the examples from `first` on.
// A thread for each `width` values.
KERNEL gather(const Clock *clock, const int *indices, int indices_per_step, int first, const float *images, int rows,
              int size, int width, float *input, int *examples) {
  const int at = thread_index() * width, row = at / size, within = at % size;
  if (row >= rows) return;
  const int example = indices ? indices[clock->cursor * indices_per_step + first + row] : first + row;
  const float *from = images + (long long)example * size + within;
  if (width == 4) store(input + at, load<4>(from));
  else input[at] = *from;
  if (within == 0) examples[row] = example;
}
