// Convolutions whose δ is dense. Each of the three is a product whose rows are read in place from a framed image, and
// whose columns are a panel of channels.
//
// A panel of one vector gives a tile too few sums to keep the multipliers busy. So a `paired` job takes two taps at
// once: lanes 2i and 2i + 1 hold the two taps, of channel 2i in one vector and of channel 2i + 1 in a second.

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

// A task's example, and its channels from `first` up to `end`.
typedef struct { int64_t row, first, end; } portion;

INLINE portion portion_of(const convolve_job *job, int64_t task) {
  const int64_t span = job->panel_block * PANEL, parts = (job->channels + span - 1) / span, first = task % parts * span;
  return (portion){task / parts, first, least(first + span, job->channels)};
}

// Runs the statement for each panel of a task, with `row` its example and `image` that example's framed input.
#define EACH_PANEL(job, task, scratch, ...)                                    \
  const portion part = portion_of(&job, task);                                 \
  const int64_t row = part.row;                                                \
  const float *image = framed(&job.frame, job.in + row * job.in_row, scratch); \
  for (int64_t channel = part.first; channel < part.end; channel += PANEL) __VA_ARGS__

#define WITH_LAYOUT(job, channel, f, ...) \
  (job.paired ? f(1, 1, __VA_ARGS__) : WITH_PANEL_WIDTH(job.channels - channel, f, 0, __VA_ARGS__))

// Multiplies each row's two taps from `start` on by the vectors of the even and the odd channels.
INLINE void sweep_pair(tile sums, const float *const rows[TILE_ROWS], int64_t start, vec even, vec odd) {
  typedef int64_t lane_pairs __attribute__((vector_size(4 * LANES)));
  UNROLL for (int r = 0; r < TILE_ROWS; r++) {
    int64_t both;
    memcpy(&both, rows[r] + start, sizeof both);
    const vec taps = (vec)((lane_pairs){0} + both);
    sums[r][0] = multiply_add(taps, even, sums[r][0]), sums[r][1] = multiply_add(taps, odd, sums[r][1]);
  }
}

// Adds up each channel's two lanes.
INLINE vec unpair(vec even, vec odd) {
  return choose(-(lane_numbers() & 1), odd + doubled(odd, 0), even + doubled(even, 1));
}

INLINE void convolve_panel(int vectors, int paired, const convolve_job *job, const phase *p, const float *image, int64_t row,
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
    const float *bias = job->has_bias ? panel + depth * width : 0;
    if (paired) {
      EACH_IN_TILE(r, v, 2) sums[r][v] = splat(0);
      const float *weights = panel;
      for (int64_t s = 0, start = 0; s < p->segments; s++, start += job->frame.pitch)
        _Pragma("GCC unroll 4") for (int64_t k = start; k < start + p->segment; k += 2, weights += 2 * LANES)
          sweep_pair(sums, rows, k, load(weights), load(weights + LANES));
      EACH_IN_TILE(r, v, 1) sums[r][0] = unpair(sums[r][0], sums[r][1]) + (bias ? load(bias) : splat(0));
    } else {
      EACH_IN_TILE(r, v, vectors) sums[r][v] = bias ? load(bias + v * LANES) : splat(0);
      for (int64_t s = 0; s < p->segments; s++)
        sweep(vectors, sums, rows, s * job->frame.pitch, panel + s * p->segment * width, width, p->segment);
    }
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
               WITH_LAYOUT(job, channel, convolve_panel, &job, p, image, row, channel);)
}

// gradient[tap][channel] = Σ_positions image[start + tap]·δ[position][channel]. It goes through a run of positions at
// a time, whose pixels stay in the L1 cache. After the last run it adds up the squares, while they are in registers.
INLINE void differentiate_panel(int vectors, int paired, const convolve_job *job, const float *image, int64_t row,
                                int64_t channel) {
  enum { RUN = 128 };
  const int taps = paired ? 2 : 1; // in a row of the tile
  const int64_t width = vectors * LANES, depth = job->phases->segments * job->phases->segment;
  const int64_t positions = job->phases->positions, channels = job->channels;
  const float *delta = job->delta + row * job->out_row + channel;
  float *gradient = job->gradients + row * job->gradient_row + channel * (depth + job->has_bias);
  double total = 0;
  for (int64_t first = 0; first < positions; first += RUN) {
    const int64_t end = least(first + RUN, positions);
    for (int64_t tap = 0; tap < depth; tap += taps * TILE_ROWS) {
      const float *rows[TILE_ROWS];
      tile sums;
      UNROLL for (int r = 0; r < TILE_ROWS; r++) rows[r] = image + job->taps[least(tap + taps * r, depth - taps)];
      EACH_IN_TILE(r, v, taps * vectors) {
        sums[r][v] = splat(0);
        __builtin_prefetch(gradient + (tap + taps * r) * width + v * LANES, 1);
      }
      _Pragma("GCC unroll 2") for (int64_t position = first; position < end; position++) {
        const float *at = delta + position * channels, *again = at;
        if (paired) __asm__("" : "+r"(again)); // keeps the two loads apart, since a load doubles lanes for free
        if (paired) sweep_pair(sums, rows, job->starts[position], doubled(load(at), 0), doubled(load(again), 1));
        else sweep(vectors, sums, rows, job->starts[position], at, 1, 1);
      }
      vec squares = splat(0);
      EACH_IN_TILE(r, v, taps * vectors) {
        if (tap + taps * r >= depth) continue;
        float *at = gradient + (tap + taps * r) * width + v * LANES;
        vec sum = first > 0 ? sums[r][v] + load(at) : sums[r][v];
        if (paired) sum = keep((lane_numbers() & ~1) + v < (int32_t)channels, sum);
        else if (v == vectors - 1) sum = keep_first(sum, least(LANES, channels - channel - v * LANES));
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
  EACH_PANEL(job, task, scratch, WITH_LAYOUT(job, channel, differentiate_panel, &job, image, row, channel);)
}
