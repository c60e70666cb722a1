// Products that skip the zeros of A, which after a ReLU are half of it or more. The other terms are summed in the same
// order as in product.h, so the results are equal.
//
// A row of C is in registers. Each nonzero value of A's row adds a row of the panel to it. That is a load for every
// multiply-add, so the panel is taken in slices of MARKS rows, which stay in the L1 cache for a group of A's rows.

enum { SPARSE_PANEL = SPARSE_VECTORS * LANES };

// Sets the bits of job->marks for MARKS rows. NaN is not zero.
KERNEL void mark_nonzeros(const product_job *shared, int64_t task) {
  const product_job job = *shared;
  const int64_t first = task * MARKS, end = least(first + MARKS, job.rows);
  if (job.a_depth == 1) {
    for (int64_t row = first; row < end; row++) {
      for (int64_t k = 0; k < job.depth; k += MARKS) {
        const float *a = job.a + row * job.a_row + k;
        uint64_t marks = 0;
        EACH_LIVE(v, MARKS / LANES, job.depth - k) marks |= nonzero_lanes(load(a + v * LANES)) << v * LANES;
        job.marks[k / MARKS * job.rows + row] = marks & ~UINT64_C(0) >> (MARKS - least(MARKS, job.depth - k));
      }
    }
    return;
  }
  for (int64_t k = 0; k < job.depth; k += MARKS) { // A is stored transposed, so a lane is a row
    uvec halves[2][MARKS / LANES] = {0};
    for (int half = 0; half < 2; half++) {
      uvec bits[MARKS / LANES] = {0};
      for (int64_t i = 32 * half; i < least(32 * half + 32, job.depth - k); i++) {
        const float *a = job.a + (k + i) * job.a_depth + first;
        UNROLL for (int j = 0; j < MARKS; j += LINE) __builtin_prefetch(a + 12 * job.a_depth + j);
        EACH_LIVE(v, MARKS / LANES, end - first) bits[v] |= (uvec)(load(a + v * LANES) != 0) & 1u << i % 32;
      }
      memcpy(halves[half], bits, sizeof bits);
    }
    for (int64_t r = 0; r < end - first; r++)
      job.marks[k / MARKS * job.rows + first + r] = halves[0][r / LANES][r % LANES] | (uint64_t)halves[1][r / LANES][r % LANES] << 32;
  }
}

// Multiplies rows [first, end) by the panel. They are SPARSE_ROWS at most.
INLINE void multiply_rows(int vectors, int transposed, const product_job *job, piece p, const float *panel, int64_t first, int64_t end) {
  const int64_t a_row = transposed ? 1 : job->a_row, a_depth = transposed ? job->a_depth : 1;
  vec partial[SPARSE_ROWS][SPARSE_VECTORS];
  for (int64_t k = p.k; k < p.k + p.depth; k += MARKS, panel += MARKS * SPARSE_PANEL) {
    const uint64_t *marks = job->marks + k / MARKS * job->rows;
    const int is_first = k == p.k, is_last = k + MARKS >= p.k + p.depth;
    // The next slice of A, or the next rows' first. Each row asks for a share of it.
    const float *ahead = is_last ? job->a + end * a_row + p.k * a_depth : job->a + first * a_row + (k + MARKS) * a_depth;
    for (int64_t row = first; row < end; row++) {
      const float *a = job->a + row * a_row + k * a_depth;
      const uint64_t r = row - first;
      UNROLL for (int i = 0; i < MARKS / LINE; i++)
        __builtin_prefetch(transposed ? ahead + (r % LINE * (MARKS / LINE) + i) * a_depth + r / LINE * LINE : ahead + r * a_row + i * LINE, 0, 2);
      if (is_last) prefetch_results(vectors, job, (row + 4) * job->c_row + p.column);
      vec sums[SPARSE_VECTORS];
      if (is_first) {
        UNROLL for (int v = 0; v < vectors; v++) sums[v] = splat(0);
      } else {
        UNROLL for (int v = 0; v < vectors; v++) sums[v] = partial[r][v];
      }
      for (uint64_t left = marks[row]; left; left &= left - 1) {
        const uint64_t i = __builtin_ctzll(left);
        const vec value = splat(a[i * a_depth]);
        const float *b = panel + i * SPARSE_PANEL;
        __asm__("" : "+r"(b)); // one register for the address: with two, some processors split each multiply-add
        UNROLL for (int v = 0; v < vectors; v++) sums[v] = multiply_add(value, load(b + v * LANES), sums[v]);
      }
      if (!is_last) {
        UNROLL for (int v = 0; v < vectors; v++) partial[r][v] = sums[v];
      } else if (p.columns == SPARSE_PANEL) {
        write_results(vectors, job, p, sums, row, p.column, SPARSE_PANEL);
      } else {
        write_results(vectors, job, p, sums, row, p.column, p.columns);
      }
    }
  }
}

// Scratch: one panel of DEPTH_BLOCK + LANES rows at most. Without `packs`, it holds that already.
KERNEL void sparse_product(const product_job *shared, int64_t task, float *panel, int packs) {
  const product_job job = *shared;
  EACH_PIECE(p, &job, task, SPARSE_PANEL) {
    if (packs) pack(SPARSE_PANEL, &job, p, panel);
    for (int64_t first = p.first; first < p.end; first += SPARSE_ROWS) {
      const int64_t end = least(first + SPARSE_ROWS, p.end);
      const int is_narrow = p.columns <= SPARSE_PANEL / 2;
      if (job.a_depth == 1 && is_narrow) multiply_rows(SPARSE_VECTORS / 2, 0, &job, p, panel, first, end);
      else if (job.a_depth == 1) multiply_rows(SPARSE_VECTORS, 0, &job, p, panel, first, end);
      else if (is_narrow) multiply_rows(SPARSE_VECTORS / 2, 1, &job, p, panel, first, end);
      else multiply_rows(SPARSE_VECTORS, 1, &job, p, panel, first, end);
    }
  }
}
