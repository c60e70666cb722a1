// A convolution's part of plan.PairProducts. As for the norms, each example's gradient exists only a tile at a time.

INLINE void products_by_tiles(enum side side, const conv_job *job, int64_t row, entry *list, double sums[3]) {
  const float *images = job->images + row * job->image_row;
  for (int64_t filter = 0; filter < job->filters; filter++) {
    entry *middle = list_winners(job, list, row, filter, 0, 1, 2);
    const entry *list_end = list_winners(job, middle, row + 1, filter, job->image_row, 1, 2);
    if (list_end == list) continue;
    const float *direction = job->weights + filter * job->segments * job->segment;
    vec across = splat(0), along_first = splat(0), along_second = splat(0), first[SLOT_TILE], second[SLOT_TILE];
    EACH_SLOT_TILE(job, sum_image_entries(width, first, job, list, middle, images, slots, side);
                   sum_image_entries(width, second, job, middle, list_end, images, slots, side);
                   UNROLL for (int s = 0; s < width; s++) {
                     const vec v = keep_first(load(direction + slots[s].filter), slots[s].lanes);
                     across = multiply_add(first[s], second[s], across);
                     along_first = multiply_add(first[s], v, along_first);
                     along_second = multiply_add(second[s], v, along_second);
                   })
    sums[0] += sum_lanes(across), sums[1] += sum_lanes(along_first), sums[2] += sum_lanes(along_second);
  }
}

// The job's weights and bias are the direction, and its norms take the three products of each pair.
// A task is one pair. Scratch: 2·window_count + 1 entries.
KERNEL void conv_pairs(const conv_job *job, int64_t pair, entry *list) {
  double *sums = job->norms + 3 * pair;
  WITH_IMAGE_SIDE(job, products_by_tiles, job, 2 * pair, list, sums);
  for (int64_t filter = 0; job->has_bias && filter < job->filters; filter += LANES) {
    const float *delta = job->delta + 2 * pair * job->out_row + filter;
    const int64_t lanes = job->filters - filter;
    const vec first = keep_first(sum_windows(delta, job->window_count, job->filters), lanes);
    const vec second = keep_first(sum_windows(delta + job->out_row, job->window_count, job->filters), lanes);
    const vec v = keep_first(load(job->bias + filter), lanes);
    sums[0] += sum_lanes(first * second), sums[1] += sum_lanes(first * v), sums[2] += sum_lanes(second * v);
  }
}
