// out = pool(relu(W∗x + b)). Patches are read in place as the rows of a product, and the responses
// are pooled while they are still in the cache. A task is row_block examples of one panel of filters.

// responses[example·positions + position] = patch·panel + bias, for `count` examples.
INLINE void respond(int vectors, const conv_job *job, const float *images, int64_t count, const float *panel,
                    const float *bias, float *responses) {
  const float *last = images + (count - 1) * job->image_row;
  for (int64_t done = 0, position = 0; done < count * job->positions; done += TILE_ROWS) {
    const float *rows[TILE_ROWS];
    UNROLL for (int r = 0; r < TILE_ROWS; r++) {
      rows[r] = images + job->patch_starts[position];
      if (++position < job->positions) continue;
      position = 0;
      if (images < last) images += job->image_row; // spare rows of the last tile repeat an image
    }
    tile sums;
    EACH_IN_TILE(r, v, vectors) sums[r][v] = bias ? load(bias + v * LANES) : splat(0);
    for (int64_t s = 0; s < job->segments; s++) // a first layer's segments are too short to gain from unrolling
      for (int64_t k = 0; k < job->segment; k++)
        sweep(vectors, sums, rows, s * job->image_line + k, panel + (s * job->segment + k) * PANEL, PANEL, 1);
    EACH_IN_TILE(r, v, vectors) store(responses + (done + r) * PANEL + v * LANES, sums[r][v]);
  }
}

// Writes each window's maximum, and the first position that has it. NaN wins.
INLINE void pool_responses(int vectors, const conv_job *job, const float *responses, int64_t at, int64_t filters) {
  for (int64_t q = 0; q < job->window_count; q++, at += job->filters) {
    const window w = job->windows[q];
    vec best[PANEL_VECTORS], winner[PANEL_VECTORS];
    UNROLL for (int v = 0; v < vectors; v++) {
      best[v] = splat(-__builtin_inff());
      winner[v] = (vec)((ivec){0} + (int32_t)(w.top * job->positions_across + w.left));
    }
    for (int32_t y = w.top; y < w.bottom; y++) {
      for (int32_t x = w.left; x < w.right; x++) {
        const int32_t position = y * job->positions_across + x;
        UNROLL for (int v = 0; v < vectors; v++) {
          const vec response = load(responses + (int64_t)position * PANEL + v * LANES);
          const ivec wins = (response > best[v]) | (response != response);
          best[v] = choose(wins, response, best[v]);
          winner[v] = choose(wins, (vec)((ivec){0} + position), winner[v]);
        }
      }
    }
    UNROLL for (int v = 0; v < vectors; v++) {
      store_first(job->out + at + v * LANES, job->relu ? relu(best[v]) : best[v], filters - v * LANES);
      store_first(job->winners + at + v * LANES, winner[v], filters - v * LANES);
    }
  }
}

// Scratch: the panel, then the responses of `group` examples.
KERNEL void conv_forward(const conv_job *shared, int64_t task, float *panel) {
  const conv_job job = *shared;
  const int64_t depth = job.segments * job.segment, panels = (job.filters + PANEL - 1) / PANEL;
  const int64_t filter = task % panels * PANEL, filters = least(PANEL, job.filters - filter);
  const int64_t first = task / panels * job.row_block, end = least(first + job.row_block, job.rows);
  float *responses = panel + (depth + LANES) * PANEL;
  transpose(panel, PANEL, job.weights + filter * depth, depth, depth, filters);
  for (int64_t row = first; row < end; row += job.group) {
    const int64_t count = least(job.group, end - row);
    WITH_PANEL_WIDTH(filters, respond, &job, job.images + row * job.image_row, count, panel,
                     job.has_bias ? job.bias + filter : 0, responses);
    for (int64_t i = 0; i < count; i++)
      WITH_PANEL_WIDTH(filters, pool_responses, &job, responses + i * job.positions * PANEL,
                       (row + i) * job.out_row + filter, filters);
  }
}
