// The backward side of a fused convolution. Only a window's winner gets gradient, and only where the
// ReLU passed, so each quantity is a short sum of δ·patch or δ·filter over a list of entries.

// Runs the statements for each tile of a patch's slots, with `width` a constant.
#define SLOT_CASE(n, ...) case n: { const int width = n; __VA_ARGS__; } break;
#define EACH_SLOT_TILE(job, ...)                                                                   \
  for (const slot *slots = job->slots, *end = slots + job->slot_count; slots < end; slots += SLOT_TILE) \
    switch (least(SLOT_TILE, end - slots)) {                                                       \
      SLOT_CASE(1, __VA_ARGS__) SLOT_CASE(2, __VA_ARGS__) SLOT_CASE(3, __VA_ARGS__) SLOT_CASE(4, __VA_ARGS__) \
      SLOT_CASE(5, __VA_ARGS__) SLOT_CASE(6, __VA_ARGS__) SLOT_CASE(7, __VA_ARGS__) SLOT_CASE(8, __VA_ARGS__) \
    }

// A patch's runs are narrow where there are few channels. A short load then crosses fewer cache lines.
enum side { IN_IMAGE, IN_NARROW_IMAGE, IN_FILTER };
#define WITH_IMAGE_SIDE(job, f, ...) (LANES > NARROW && (job)->segment <= NARROW ? f(IN_NARROW_IMAGE, __VA_ARGS__) : f(IN_IMAGE, __VA_ARGS__))

// sums[s] = Σ entry.value·base[entry.offset + slot s], with dead lanes zero.
INLINE void sum_entries(int width, vec sums[SLOT_TILE], const entry *entries, const entry *end, const float *base,
                        const slot *slots, enum side side) {
  const float *from[SLOT_TILE];
  UNROLL for (int s = 0; s < width; s++) {
    sums[s] = splat(0);
    from[s] = base + (side == IN_FILTER ? slots[s].filter : slots[s].image);
  }
  for (; entries < end; entries++)
    UNROLL for (int s = 0; s < width; s++)
      sums[s] = multiply_add(splat(entries->value), side == IN_NARROW_IMAGE ? load_narrow(from[s] + entries->offset) : load(from[s] + entries->offset), sums[s]);
  UNROLL for (int s = 0; s < width; s++) sums[s] = keep_first(sums[s], slots[s].lanes);
}

// sum_entries over the windows of whole images, in runs if an image has many.
INLINE void sum_image_entries(int width, vec sums[SLOT_TILE], const conv_job *job, const entry *entries, const entry *end,
                              const float *images, const slot *slots, enum side side) {
  const int64_t first_run = job->window_count > SUM_RUN ? least(SUM_RUN, end - entries) : end - entries;
  sum_entries(width, sums, entries, entries + first_run, images, slots, side);
  for (int64_t done = first_run; done < end - entries; done += SUM_RUN) {
    vec run[SLOT_TILE];
    sum_entries(width, run, entries + done, entries + least(done + SUM_RUN, end - entries), images, slots, side);
    UNROLL for (int s = 0; s < width; s++) sums[s] += run[s];
  }
}

// Appends (image + the winner's patch, share·δ) for each window where a filter's δ is not zero.
// The cache lines of 16 filters come from memory in strides that hardware does not foresee, so each of
// those filters asks for its part of the lines of the example `ahead` rows on.
INLINE entry *list_winners(const conv_job *job, entry *list, int64_t row, int64_t filter, int32_t image, float share, int64_t ahead) {
  const float *delta = job->delta + row * job->out_row + filter;
  const int32_t *winners = job->winners + row * job->out_row + filter, *starts = job->patch_starts;
  const int64_t filters = job->filters, end = job->window_count * filters;
  for (int64_t at = filter % 16 * filters; at < end; at += 16 * filters) {
    __builtin_prefetch(delta + ahead * job->out_row + at, 0, 2);
    __builtin_prefetch(winners + ahead * job->out_row + at, 0, 2);
  }
  _Pragma("GCC unroll 4") for (int64_t at = 0; at < end; at += filters) {
    uint32_t bits;
    memcpy(&bits, delta + at, sizeof bits);
    *list = (entry){image + starts[winners[at]], share * delta[at]};
    list += bits << 1 != 0; // no branch: the pattern is random
  }
  return list;
}

// Σ_filters ‖Σ_windows δ·patch‖²: one example's gradient exists only a tile at a time, in registers.
INLINE double norm_by_tiles(enum side side, const conv_job *job, int64_t row, entry *list) {
  const float *image = job->images + row * job->image_row;
  double total = 0;
  for (int64_t filter = 0; filter < job->filters; filter++) {
    const entry *list_end = list_winners(job, list, row, filter, 0, 1, 1);
    if (list_end == list) continue;
    vec squares = splat(0), sums[SLOT_TILE];
    EACH_SLOT_TILE(job, sum_image_entries(width, sums, job, list, list_end, image, slots, side);
                   UNROLL for (int s = 0; s < width; s++) squares = multiply_add(sums[s], sums[s], squares))
    total += sum_lanes(squares);
  }
  return total;
}

// With one window, a filter's gradient is δ·patch, so the diagonal of the patches' Gram matrix is enough.
INLINE double norm_by_patches(const conv_job *job, int64_t row, double *patch_norms) {
  for (int64_t at = 0; at < job->image_size; at += 16) __builtin_prefetch(job->images + (row + 1) * job->image_row + at, 0, 2);
  for (int64_t position = 0; position < job->positions; position++) {
    const float *patch = job->images + row * job->image_row + job->patch_starts[position];
    patch_norms[position] = 0;
    for (int64_t s = 0; s < job->segments; s++)
      patch_norms[position] += sum_of_squares(patch + s * job->image_line, job->segment);
  }
  double total = 0;
  for (int64_t at = row * job->out_row; at < row * job->out_row + job->filters; at++)
    total += (double)job->delta[at] * job->delta[at] * patch_norms[job->winners[at]];
  return total;
}

// A task is row_block examples. Scratch: window_count + 1 entries, or `positions` doubles.
KERNEL void conv_norms(const conv_job *job, int64_t task, void *scratch) {
  const int by_patches = job->window_count == 1 && job->positions < job->filters;
  for (int64_t row = task * job->row_block; row < least((task + 1) * job->row_block, job->rows); row++) {
    double total = by_patches ? norm_by_patches(job, row, scratch) : WITH_IMAGE_SIDE(job, norm_by_tiles, job, row, scratch);
    for (int64_t filter = 0; job->has_bias && filter < job->filters; filter += LANES) { // ‖Σ_windows δ‖²
      vec sum = sum_windows(job->delta + row * job->out_row + filter, job->window_count, job->filters);
      sum = keep_first(sum, job->filters - filter);
      total += sum_lanes(sum * sum);
    }
    job->norms[row] += total;
  }
}

// gradient[filter] += Σ_examples share·Σ_windows δ·patch, `group` examples at a time so that their
// images stay in the cache. A task is filter_block filters. Scratch: group·window_count + 1 entries.
INLINE void gradient_by_tiles(enum side side, const conv_job *job, int64_t task, entry *list) {
  const int64_t depth = job->segments * job->segment;
  const int64_t first = task * job->filter_block, last = least(first + job->filter_block, job->filters);
  if (!job->accumulate) memset(job->gradient + first * depth, 0, 4 * (last - first) * depth);
  for (int64_t row = 0; row < job->rows; row += job->group) {
    const float *images = job->images + row * job->image_row;
    for (int64_t filter = first; filter < last; filter++) {
      entry *list_end = list;
      for (int64_t i = 0; i < least(job->group, job->rows - row); i++)
        list_end = list_winners(job, list_end, row + i, filter, i * job->image_row, job->shares[row + i], job->group);
      if (list_end == list) continue;
      float *gradient = job->gradient + filter * depth;
      vec sums[SLOT_TILE];
      EACH_SLOT_TILE(job, sum_image_entries(width, sums, job, list, list_end, images, slots, side);
                     UNROLL for (int s = 0; s < width; s++)
                       store_first(gradient + slots[s].filter, load(gradient + slots[s].filter) + sums[s], slots[s].lanes))
    }
  }
}

KERNEL void conv_gradient(const conv_job *job, int64_t task, entry *list) { WITH_IMAGE_SIDE(job, gradient_by_tiles, job, task, list); }

// Sorts an example's non-zero δ by winning position. Position p gets list[ends[p−1] : ends[p]].
INLINE void list_by_position(const conv_job *job, int64_t row, entry *list, int32_t *ends) {
  const float *delta = job->delta + row * job->out_row;
  const int32_t *winners = job->winners + row * job->out_row;
  memset(ends, 0, 4 * (job->positions + 1));
  for (int64_t at = 0; at < job->window_count * job->filters; at++) ends[winners[at] + 1] += delta[at] != 0;
  for (int64_t position = 1; position < job->positions; position++) ends[position] += ends[position - 1];
  for (int64_t q = 0, at = 0; q < job->window_count; q++)
    for (int64_t filter = 0; filter < job->filters; filter++, at++)
      if (delta[at] != 0) list[ends[winners[at]]++] = (entry){filter * job->segments * job->segment, delta[at]};
}

// ∂x[patch at p] += Σ δ·filter over the filters won at p. A task is row_block examples.
// Scratch: a padded image with slack, window_count·filters entries, positions + 1 counts.
KERNEL void conv_backward(const conv_job *job, int64_t task, float *padded) {
  entry *list = (entry *)(padded + job->image_size + LANES);
  int32_t *ends = (int32_t *)(list + job->window_count * job->filters);
  for (int64_t row = task * job->row_block; row < least((task + 1) * job->row_block, job->rows); row++) {
    memset(padded, 0, 4 * (job->image_size + LANES));
    list_by_position(job, row, list, ends);
    for (int64_t position = 0, start = 0; position < job->positions; start = ends[position++]) {
      if (start == ends[position]) continue;
      float *patch = padded + job->patch_starts[position];
      vec sums[SLOT_TILE];
      EACH_SLOT_TILE(job, sum_entries(width, sums, list + start, list + ends[position], job->weights, slots, IN_FILTER);
                     UNROLL for (int s = 0; s < width; s++) store(patch + slots[s].image, load(patch + slots[s].image) + sums[s]))
    }
    for (int64_t y = 0; y < job->lines; y++) {
      for (int64_t x = 0; x < job->line; x += LANES) {
        const int64_t at = row * job->in_row + y * job->line + x;
        const vec gradient = load(padded + job->corner + y * job->image_line + x);
        store_first(job->in_gradient + at, job->mask ? keep(load(job->mask + at) > 0, gradient) : gradient, job->line - x);
      }
    }
  }
}
