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

// panels[j / panel][k][j % panel] = scale[k]·b[k·stride + j], for panels that are `size` apart.
INLINE void pack_rows(int panel, float *panels, int64_t size, const float *b, int64_t stride, const float *scale,
                      int64_t depth, int64_t columns) {
  for (int64_t k = 0; k < depth; k++) {
    const vec factor = splat(scale ? scale[k] : 1);
    for (uint64_t j = 0; j < (uint64_t)columns; j += LANES) {
      __builtin_prefetch(b + (k + 8) * stride + j);
      store(panels + j / panel * size + k * panel + j % panel, factor * load(b + k * stride + j));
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

// A task's share of a product: rows [first, end), `columns` from `column` on, and `depth` terms of each sum from k on.
typedef struct { int64_t first, end, column, columns, k, depth; } piece;

INLINE piece first_piece(const product_job *job, int64_t task, int64_t width) {
  const int64_t blocks = (job->rows + job->row_block - 1) / job->row_block;
  const int64_t first = task % blocks * job->row_block, column = task / blocks * width;
  return (piece){first, least(first + job->row_block, job->rows), column, least(width, job->columns - column), 0,
                 least(DEPTH_BLOCK, job->depth)};
}

#define EACH_PIECE(p, job, task, width) \
  for (piece p = first_piece(job, task, width); p.depth > 0; p.k += p.depth, p.depth = least(p.depth, (job)->depth - p.k))

// Packs a piece's part of B into panels of `panel` columns, and depth + LANES rows.
INLINE void pack(int panel, const product_job *job, piece p, float *panels) {
  const int64_t size = (p.depth + LANES) * panel;
  const float *b = job->b + p.k * job->b_depth + p.column * job->b_column;
  if (job->b_column == 1) return pack_rows(panel, panels, size, b, job->b_depth, job->scale ? job->scale + p.k : 0, p.depth, p.columns);
  for (int64_t j = 0; j < p.columns; j += panel)
    transpose(panels + j / panel * size, panel, b + j * job->b_column, job->b_column, p.depth, least(panel, p.columns - j));
}

#define EACH_LIVE(v, vectors, width) UNROLL for (int v = 0; v < (vectors); v++) if (v * LANES < (width))

INLINE void prefetch_results(int vectors, const product_job *job, int64_t at) {
  UNROLL for (int j = 0; j < vectors * LANES; j += LINE) __builtin_prefetch(job->c + at + j, 1);
  if (job->mask) UNROLL for (int j = 0; j < vectors * LANES; j += LINE) __builtin_prefetch(job->mask + at + j);
}

// Puts a piece's sums into `width` columns of a row of C.
INLINE void write_results(int vectors, const product_job *job, piece p, vec *sums, int64_t row, int64_t column, int64_t width) {
  const int64_t at = row * job->c_row + column;
  if (p.k > 0 || job->accumulate) EACH_LIVE(v, vectors, width) sums[v] += load(job->c + at + v * LANES);
  if (p.k + p.depth == job->depth) {
    if (job->bias) EACH_LIVE(v, vectors, width) sums[v] += load(job->bias + column + v * LANES);
    if (job->relu) EACH_LIVE(v, vectors, width) sums[v] = relu(sums[v]);
    if (job->mask) EACH_LIVE(v, vectors, width) sums[v] = keep(load(job->mask + at + v * LANES) > 0, sums[v]);
  }
  EACH_LIVE(v, vectors, width) store_first(job->c + at + v * LANES, sums[v], width - v * LANES);
}

// Multiplies `height` rows by a packed panel of `width` columns. Meanwhile it asks for ROWS_AHEAD rows of the next
// tile, `ahead`, since they may be in another core's cache.
enum { ROWS_AHEAD = PANEL_VECTORS == 4 ? TILE_ROWS : 2 };
INLINE void multiply_tile(int vectors, const product_job *job, piece p, const float *const rows[TILE_ROWS], const float *ahead,
                          const float *panel, int64_t row, int64_t height, int64_t column, int64_t width) {
  tile sums;
  EACH_IN_TILE(r, v, vectors) sums[r][v] = splat(0);
  UNROLL for (int r = 0; r < TILE_ROWS; r++) prefetch_results(vectors, job, (row + TILE_ROWS + r) * job->c_row + column);
  int64_t done = 0;
  for (; done + LINE <= p.depth; done += LINE) {
    UNROLL for (int r = 0; r < ROWS_AHEAD; r++) __builtin_prefetch(ahead + r * job->a_row + done, 0, 2);
#ifdef HAS_SWEEP_LINE
    if (vectors == PANEL_VECTORS && height >= TILE_ROWS) {
      sweep_line(sums, rows[0] + done, job->a_row, panel + done * PANEL);
      continue;
    }
#endif
    UNROLL for (int i = 0; i < LINE; i++) sweep(vectors, sums, rows, done + i, panel + (done + i) * PANEL, PANEL, 1);
  }
  sweep(vectors, sums, rows, done, panel + done * PANEL, PANEL, p.depth - done);
  UNROLL for (int r = 0; r < TILE_ROWS; r++) if (r < height) write_results(vectors, job, p, sums[r], row + r, column, width);
}

// Scratch: panel_block panels of DEPTH_BLOCK + LANES rows at most. Without `packs`, it holds them already.
KERNEL void product(const product_job *shared, int64_t task, float *panels, int packs) {
  const product_job job = *shared; // a copy, which the stores to C cannot alias
  EACH_PIECE(p, &job, task, job.panel_block * PANEL) {
    if (packs) pack(PANEL, &job, p, panels);
    for (int64_t row = p.first; row < p.end; row += TILE_ROWS) {
      const float *rows[TILE_ROWS];
      UNROLL for (int r = 0; r < TILE_ROWS; r++) rows[r] = job.a + least(row + r, p.end - 1) * job.a_row + p.k;
      for (uint64_t j = 0; j < (uint64_t)p.columns; j += PANEL) {
        const float *panel = panels + j * (p.depth + LANES);
        const float *ahead = rows[0] + (TILE_ROWS + j / PANEL * ROWS_AHEAD % TILE_ROWS) * job.a_row;
        const int64_t height = p.end - row, column = p.column + j, width = p.columns - j;
        if (height >= TILE_ROWS && width >= PANEL) // the usual tile gets code without checks on its size
          multiply_tile(PANEL_VECTORS, &job, p, rows, ahead, panel, row, TILE_ROWS, column, PANEL);
        else
          WITH_PANEL_WIDTH(width, multiply_tile, &job, p, rows, ahead, panel, row, height, column, width);
      }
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
