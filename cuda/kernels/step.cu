// The start and end of a step. A captured graph freezes its arguments, so whatever differs between
// steps is read from device memory, at the block's cursor.
#pragma once
#include "slide.cu"

struct Clock {
  long long first_step;
  long long cursor; // steps done in this block
};

// One thread.
KERNEL advance(Clock *clock) {
  if (thread_index() == 0) clock->cursor++;
}

// Copies the chunk's images to the input. Null indices mean the examples from `first` on. A chunk whose
// graph is replayed goes on behind the `replayed` examples, which is null for others. A thread for each `width` values.
KERNEL gather(const Clock *clock, const int *indices, int indices_per_step, int first, const int *replayed,
              const float *images, int rows, int size, int width, float *input, int *examples) {
  const int at = thread_index() * width, row = at / size, within = at % size;
  if (row >= rows) return;
  if (replayed) first += *replayed;
  const int example = indices ? indices[clock->cursor * indices_per_step + first + row] : first + row;
  const float *from = images + (long long)example * size + within;
  if (width == 4) store(input + at, load<4>(from));
  else input[at] = *from;
  if (within == 0) examples[row] = example;
}

#define MAX_SHIFT 16383 // plan.MaxShift

// gather through each example's plan.View, which starts among the step's indices at first_view. A thread for each value.
KERNEL gather_views(const Clock *clock, const int *indices, int indices_per_step, int drawn, int first, int first_view,
                    const float *images, const float *fill, float *input, int *examples, ARGUMENT Slide s) {
  const Pixel<1> p(s.height, s.width, s.channels);
  if (p.row >= s.rows) return;
  indices += clock->cursor * indices_per_step;
  const int example = drawn ? indices[first + p.row] : first + p.row, view = indices[first_view + p.row];
  const int y = p.y + (view >> 16) - MAX_SHIFT, x = (view & 1 ? s.width - 1 - p.x : p.x) + ((view & 0xffff) >> 1) - MAX_SHIFT;
  const bool inside = y >= 0 && y < s.height && x >= 0 && x < s.width;
  input[p.at] = inside ? images[(((long long)example * s.height + y) * s.width + x) * s.channels + p.channel] : fill[p.channel];
  if (p.y + p.x + p.channel == 0) examples[p.row] = example;
}
