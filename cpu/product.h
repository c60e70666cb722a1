// Matrix products. A task packs some panels of B, each as [depth][PANEL], to stay in the L2 cache. It then takes A's
// rows TILE_ROWS at a time and sweeps them over each panel, with the tile of C in registers.

typedef vec tile[TILE_ROWS][PANEL_VECTORS];

// Calls f(vectors, ...) with a constant, so that narrow panels get their own unrolled code.
#if PANEL_VECTORS == 4
#define WITH_PANEL_WIDTH(columns, f, ...)                                                          \
  ((columns) > 3 * LANES ? f(4, __VA_ARGS__) : (columns) > 2 * LANES ? f(3, __VA_ARGS__)           \
   : (columns) > LANES ? f(2, __VA_ARGS__) : f(1, __VA_ARGS__))
#else
#define WITH_PANEL_WIDTH(columns, f, ...) ((columns) > LANES ? f(2, __VA_ARGS__) : f(1, __VA_ARGS__))
#endif

#define EACH_IN_TILE(r, v, vectors) \
  UNROLL for (int r = 0; r < TILE_ROWS; r++) UNROLL for (int v = 0; v < (vectors); v++)

// sums[r] += Σ_k rows[r][start + k]·panel[k·width...]
INLINE void sweep(int vectors, tile sums, const float *const rows[TILE_ROWS], int64_t start, const float *panel,
                  int64_t width, int64_t depth) {
  _Pragma("GCC unroll 4") for (const float *end = panel + depth * width; panel != end; panel += width, start++) {
    vec b[PANEL_VECTORS];
    UNROLL for (int v = 0; v < vectors; v++) b[v] = load(panel + v * LANES);
    EACH_IN_TILE(r, v, vectors) sums[r][v] = multiply_add(splat(rows[r][start]), b[v], sums[r][v]);
  }
}

// panels[j / PANEL][k][j % PANEL] = scale[k]·b[k·stride + j], for panels that are `size` apart.
KERNEL void pack_rows(float *panels, int64_t size, const float *b, int64_t stride, const float *scale, int64_t depth,
                      int64_t columns) {
  for (int64_t k = 0; k < depth; k++) {
    const vec factor = splat(scale ? scale[k] : 1);
    for (uint64_t j = 0; j < (uint64_t)columns; j += LANES) {
      __builtin_prefetch(b + (k + 8) * stride + j);
      store(panels + j / PANEL * size + k * PANEL + j % PANEL, factor * load(b + k * stride + j));
    }
  }
}

// to[k·pitch + j] = b[j·stride + k]. It writes whole squares, so up to LANES − 1 rows past depth, and as many columns.
KERNEL void transpose(float *to, int64_t pitch, const float *b, int64_t stride, int64_t depth, int64_t columns) {
  for (int64_t j = 0; j < columns; j += LANES) {
    for (int64_t k = 0; k < depth; k += LANES) {
      vec square[LANES], next[LANES];
      UNROLL for (int i = 0; i < LANES; i++) {
        const float *from = b + least(j + i, columns - 1) * stride + k;
        square[i] = load(from);
        __builtin_prefetch(from + LANES * stride);
      }
      UNROLL for (int round = 1; round < LANES; round *= 2) { // log₂ LANES riffles transpose a square
        UNROLL for (int i = 0; i < LANES / 2; i++) interleave(square[i], square[i + LANES / 2], &next[2 * i], &next[2 * i + 1]);
        UNROLL for (int i = 0; i < LANES; i++) square[i] = next[i];
      }
      UNROLL for (int i = 0; i < LANES; i++) store(to + (k + i) * pitch + j, square[i]);
    }
  }
}

KERNEL void transpose_rows(const transpose_job *job, int64_t task) {
  const int64_t first = task * job->block;
  transpose(job->to + first, job->to_row, job->from + first * job->from_row, job->from_row, job->columns,
            least(job->block, job->rows - first));
}

// Multiplies a tile's rows by a packed panel that starts at `column` and at depth k. Meanwhile it asks for two rows of
// the next tile, `ahead`, since they may be in another core's cache.
INLINE void multiply_tile(int vectors, const product_job *job, const float *const rows[TILE_ROWS], const float *ahead,
                          const float *panel, int64_t row, int64_t end, int64_t column, int64_t k, int64_t depth) {
  const int resume = k > 0 || job->accumulate, finish = k + depth == job->depth;
  tile sums;
  EACH_IN_TILE(r, v, vectors) {
    const int64_t at = least(row + r, end - 1) * job->c_row + column + v * LANES;
    sums[r][v] = splat(0);
    __builtin_prefetch(job->c + at, 1);
    if (job->mask) __builtin_prefetch(job->mask + at);
  }
  int64_t done = 0;
  for (; done + 16 <= depth; done += 16) { // a cache line of each row
    __builtin_prefetch(ahead + done, 0, 2), __builtin_prefetch(ahead + job->a_row + done, 0, 2);
    UNROLL for (int i = 0; i < 16; i++) sweep(vectors, sums, rows, done + i, panel + (done + i) * PANEL, PANEL, 1);
  }
  sweep(vectors, sums, rows, done, panel + done * PANEL, PANEL, depth - done);
  EACH_IN_TILE(r, v, vectors) {
    if (row + r >= end) continue;
    const int64_t j = column + v * LANES, at = (row + r) * job->c_row + j, lanes = job->columns - j;
    vec c = sums[r][v];
    if (resume) c += load(job->c + at);
    if (finish && job->bias) c += load(job->bias + j);
    if (finish && job->relu) c = relu(c);
    if (finish && job->mask) c = keep(load(job->mask + at) > 0, c);
    store_first(job->c + at, c, v < vectors - 1 ? LANES : lanes);
  }
}

// Scratch: panel_block panels of DEPTH_BLOCK + LANES rows at most. Without `packs`, it holds them already.
KERNEL void product(const product_job *shared, int64_t task, float *panels, int packs) {
  const product_job job = *shared; // a copy, which the stores to C cannot alias
  const int64_t width = job.panel_block * PANEL, blocks = (job.rows + job.row_block - 1) / job.row_block;
  const int64_t column = task / blocks * width, columns = least(width, job.columns - column);
  const int64_t first = task % blocks * job.row_block, end = least(first + job.row_block, job.rows);
  for (int64_t k = 0; k < job.depth; k += DEPTH_BLOCK) {
    const int64_t depth = least(DEPTH_BLOCK, job.depth - k), size = (depth + LANES) * PANEL;
    const float *b = job.b + k * job.b_depth + column * job.b_column;
    if (packs && job.b_column == 1) pack_rows(panels, size, b, job.b_depth, job.scale ? job.scale + k : 0, depth, columns);
    for (int64_t j = 0; packs && job.b_column != 1 && j < columns; j += PANEL)
      transpose(panels + j / PANEL * size, PANEL, b + j * job.b_column, job.b_column, depth, least(PANEL, columns - j));
    for (int64_t row = first; row < end; row += TILE_ROWS) {
      const float *rows[TILE_ROWS];
      UNROLL for (int r = 0; r < TILE_ROWS; r++) rows[r] = job.a + least(row + r, end - 1) * job.a_row + k;
      for (int64_t j = 0; j < columns; j += PANEL)
        WITH_PANEL_WIDTH(columns - j, multiply_tile, &job, rows, rows[0] + (TILE_ROWS + j / PANEL % 3 * 2) * job.a_row,
                         panels + j / PANEL * size, row, end, column + j, k, depth);
    }
  }
}

KERNEL void peak(const peak_job *job, float *result) {
  tile sums;
  const vec factor = splat(*result), term = splat(1);
  EACH_IN_TILE(r, v, PANEL_VECTORS) sums[r][v] = splat(r * PANEL_VECTORS + v);
  for (int64_t round = 0; round < job->rounds; round++)
    EACH_IN_TILE(r, v, PANEL_VECTORS) sums[r][v] = multiply_add(sums[r][v], factor, term);
  vec total = splat(0);
  EACH_IN_TILE(r, v, PANEL_VECTORS) total += sums[r][v];
  *result = sum_lanes(total) < 0;
}
