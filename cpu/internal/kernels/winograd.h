// Winograd's F(2×2, 3×3): a 2×2 block of outputs is Aᵀ[(G g Gᵀ) ⊙ (Bᵀ d B)]A, for the filter g and the 4×4 pixels d.
// That takes 16 products for each pair of channels in place of 36. Both counts of channels are whole vectors.

// to[e][k] = (Bᵀ d B)[e] for each channel k, with the 16 values of e `apart`.
INLINE void transform_pixels(float *to, int64_t apart, const float *pixels, int64_t pitch, int64_t channels) {
  for (int64_t k = 0; k < channels; k += LANES) {
    vec t[4][4];
    UNROLL for (int x = 0; x < 4; x++) {
      const float *d = pixels + x * channels + k;
      const vec d0 = load(d), d1 = load(d + pitch), d2 = load(d + 2 * pitch), d3 = load(d + 3 * pitch);
      t[0][x] = d0 - d2, t[1][x] = d1 + d2, t[2][x] = d2 - d1, t[3][x] = d1 - d3;
    }
    UNROLL for (int y = 0; y < 4; y++) {
      float *line = to + 4 * y * apart + k;
      store(line, t[y][0] - t[y][2]), store(line + apart, t[y][1] + t[y][2]);
      store(line + 2 * apart, t[y][2] - t[y][1]), store(line + 3 * apart, t[y][1] - t[y][3]);
    }
  }
}

// Writes a panel of channels for `count` blocks, whose transformed pixels are [16][TILE_ROWS][depth].
INLINE void winograd_panel(int vectors, const convolve_job *job, const float *pixels, int64_t depth, int64_t channel,
                           int64_t origin, const int32_t *targets, int64_t count) {
  const int64_t width = vectors * LANES;
  const float *panel = job->weights + 16 * depth * channel;
  tile products[16];
  for (int e = 0; e < 16; e++) {
    const float *rows[TILE_ROWS];
    tile sums;
    UNROLL for (int r = 0; r < TILE_ROWS; r++) rows[r] = pixels + r * depth;
    EACH_IN_TILE(r, v, vectors) sums[r][v] = splat(0);
    sweep(vectors, sums, rows, e * TILE_ROWS * depth, panel + e * depth * width, width, depth);
    EACH_IN_TILE(r, v, vectors) products[e][r][v] = sums[r][v];
  }
  for (int64_t r = 0; r < count; r++) { // a block may hang over the edge of an image with odd sides
    const int32_t line = targets[r] / (int32_t)job->out_line;
    const int has_second_line = line + 1 < job->out_lines;
    const int has_second_column = targets[r] + job->channels < (line + 1) * job->out_line;
    UNROLL for (int v = 0; v < vectors; v++) {
      vec t[2][4];
      UNROLL for (int x = 0; x < 4; x++) {
        const vec second = products[4 + x][r][v], third = products[8 + x][r][v];
        t[0][x] = products[x][r][v] + second + third, t[1][x] = second - third - products[12 + x][r][v];
      }
      UNROLL for (int y = 0; y < 2; y++) UNROLL for (int x = 0; x < 2; x++) {
        if ((y && !has_second_line) || (x && !has_second_column)) continue;
        const int64_t at = origin + targets[r] + y * job->out_line + x * job->channels + channel + v * LANES;
        vec sum = x == 0 ? t[y][0] + t[y][1] + t[y][2] : t[y][1] - t[y][2] - t[y][3];
        if (job->bias) sum += load(job->bias + channel + v * LANES);
        store(job->out + at, job->relu ? relu(sum) : job->mask ? keep(load(job->mask + at) > 0, sum) : sum);
      }
    }
  }
}

// A position is a block's first pixel. Scratch: the transformed pixels of a tile, then a framed image.
KERNEL void winograd(const convolve_job *shared, int64_t task, float *scratch) {
  const convolve_job job = *shared;
  const portion part = portion_of(&job, task);
  const int64_t depth = job.phases->segment / 3, blocks = job.phases->positions;
  const float *image = framed(&job.frame, job.in + part.row * job.in_row, scratch + 16 * TILE_ROWS * depth);
  for (int64_t block = 0; block < blocks; block += TILE_ROWS) {
    for (int r = 0; r < TILE_ROWS; r++) // spare rows repeat the last block
      transform_pixels(scratch + r * depth, TILE_ROWS * depth, image + job.starts[least(block + r, blocks - 1)],
                       job.frame.pitch, depth);
    for (int64_t channel = part.first; channel < part.end; channel += PANEL)
      WITH_PANEL_WIDTH(job.channels - channel, winograd_panel, &job, scratch, depth, channel, part.row * job.out_row,
                       job.targets + block, least(TILE_ROWS, blocks - block));
  }
}
