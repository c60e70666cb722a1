// Convolutions whose δ is dense. Each of the three is a product whose rows are read in place from a framed image, and
// whose columns are a panel of channels.

// Returns the image inside its border, which it builds in the scratch.
INLINE const float *framed(const frame *f, const float *image, float *scratch) {
  if (f->size == 0) return image;
  memset(scratch, 0, 4 * f->corner);
  for (int64_t y = 0, at = f->corner; y < f->lines; y++, at += f->pitch) {
    memcpy(scratch + at, image + y * f->line, 4 * f->line);
    memset(scratch + at + f->line, 0, 4 * ((y + 1 < f->lines ? f->pitch : f->size - at) - f->line));
  }
  return scratch;
}

// Runs the statement for each panel of a task, with `row` its example and `image` that example's framed input.
#define EACH_PANEL(job, task, scratch, ...)                                                        \
  const int64_t span = job.panel_block * PANEL, blocks = (job.channels + span - 1) / span, row = task / blocks; \
  const float *image = framed(&job.frame, job.in + row * job.in_row, scratch);                     \
  for (int64_t channel = task % blocks * span; channel < least((task % blocks + 1) * span, job.channels); channel += PANEL) \
    __VA_ARGS__

INLINE void convolve_panel(int vectors, const convolve_job *job, const phase *p, const float *image, int64_t row,
                           int64_t channel) {
  const int64_t width = vectors * LANES, depth = p->segments * p->segment, end = p->first + p->positions;
  const float *panel = job->weights + p->weights + channel * (depth + job->has_bias);
  for (int64_t position = p->first; position < end; position += TILE_ROWS) {
    const float *rows[TILE_ROWS];
    int64_t targets[TILE_ROWS];
    tile sums;
    UNROLL for (int r = 0; r < TILE_ROWS; r++) { // spare rows repeat the last position
      rows[r] = image + job->starts[least(position + r, end - 1)];
      targets[r] = row * job->out_row + job->targets[least(position + r, end - 1)] + channel;
      __builtin_prefetch(job->out + targets[r], 1);
      if (job->mask) __builtin_prefetch(job->mask + targets[r]);
    }
    EACH_IN_TILE(r, v, vectors) sums[r][v] = job->has_bias ? load(panel + depth * width + v * LANES) : splat(0);
    for (int64_t s = 0; s < p->segments; s++)
      sweep(vectors, sums, rows, s * job->frame.pitch, panel + s * p->segment * width, width, p->segment);
    EACH_IN_TILE(r, v, vectors) {
      const int64_t at = targets[r] + v * LANES;
      const vec y = job->relu ? relu(sums[r][v]) : job->mask ? keep(load(job->mask + at) > 0, sums[r][v]) : sums[r][v];
      store_first(job->out + at, y, v < vectors - 1 ? LANES : job->channels - channel - v * LANES);
    }
  }
}

// Scratch: a framed image.
KERNEL void convolve(const convolve_job *shared, int64_t task, float *scratch) {
  const convolve_job job = *shared;
  EACH_PANEL(job, task, scratch, for (const phase *p = job.phases; p < job.phases + job.phase_count; p++)
               WITH_PANEL_WIDTH(job.channels - channel, convolve_panel, &job, p, image, row, channel);)
}

// gradient[tap][channel] = Σ_positions image[start + tap]·δ[position][channel]. It goes through a run of positions at
// a time, whose pixels stay in the L1 cache. After the last run it adds up the squares, while they are in registers.
INLINE void differentiate_panel(int vectors, const convolve_job *job, const float *image, int64_t row, int64_t channel) {
  enum { RUN = 128 };
  const int64_t width = vectors * LANES, depth = job->phases->segments * job->phases->segment;
  const int64_t positions = job->phases->positions, channels = job->channels;
  const float *delta = job->delta + row * job->out_row + channel;
  float *gradient = job->gradients + row * job->gradient_row + channel * (depth + job->has_bias);
  double total = 0;
  for (int64_t first = 0; first < positions; first += RUN) {
    const int64_t end = least(first + RUN, positions);
    for (int64_t tap = 0; tap < depth; tap += TILE_ROWS) {
      const float *rows[TILE_ROWS];
      tile sums;
      UNROLL for (int r = 0; r < TILE_ROWS; r++) rows[r] = image + job->taps[least(tap + r, depth - 1)];
      EACH_IN_TILE(r, v, vectors) {
        sums[r][v] = splat(0);
        __builtin_prefetch(gradient + (tap + r) * width + v * LANES, 1);
      }
      _Pragma("GCC unroll 2") for (int64_t position = first; position < end; position++)
        sweep(vectors, sums, rows, job->starts[position], delta + position * channels, 1, 1);
      vec squares = splat(0);
      EACH_IN_TILE(r, v, vectors) {
        if (tap + r >= depth) continue;
        float *at = gradient + (tap + r) * width + v * LANES;
        vec sum = first > 0 ? sums[r][v] + load(at) : sums[r][v];
        if (v == vectors - 1) sum = keep_first(sum, least(LANES, channels - channel - v * LANES));
        store(at, sum);
        squares = multiply_add(sum, sum, squares);
      }
      if (end == positions) total += sum_lanes(squares);
    }
  }
  for (int v = 0; job->has_bias && v < vectors; v++) {
    const vec sum = keep_first(sum_windows(delta + v * LANES, positions, channels), least(LANES, channels - channel - v * LANES));
    store(gradient + depth * width + v * LANES, sum);
    total += sum_lanes(sum * sum);
  }
  job->squares[row * ((channels + PANEL - 1) / PANEL) + channel / PANEL] = total;
}

// Scratch: a framed image.
KERNEL void own_gradients(const convolve_job *shared, int64_t task, float *scratch) {
  const convolve_job job = *shared;
  EACH_PANEL(job, task, scratch, WITH_PANEL_WIDTH(job.channels - channel, differentiate_panel, &job, image, row, channel);)
}
