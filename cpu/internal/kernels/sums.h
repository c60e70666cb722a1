// Sums of squares and of columns: dense layers' norms, ‖ḡ‖² and bias gradients.

// Σ x², in float32 over short runs and in float64 between them.
INLINE double sum_of_squares(const float *x, int64_t count) {
  double total = 0;
  for (int64_t i = 0; i < count;) {
    vec even = splat(0), odd = splat(0);
    const int64_t end = least(i + 32 * LANES, count);
    for (; i + 2 * LANES <= end; i += 2 * LANES) {
      even = multiply_add(load(x + i), load(x + i), even);
      odd = multiply_add(load(x + i + LANES), load(x + i + LANES), odd);
    }
    for (; i < end; i += LANES) {
      vec tail = keep_first(load(x + i), end - i);
      even = multiply_add(tail, tail, even);
    }
    total += sum_lanes(even + odd);
  }
  return total;
}

KERNEL void squares(const squares_job *job, int64_t task) {
  const int64_t first = task * job->block;
  job->sums[task] = sum_of_squares(job->x + first, least(job->block, job->size - first));
}

KERNEL void dense_norms(const dense_norms_job *job, int64_t task) {
  for (int64_t i = task * job->row_block; i < least((task + 1) * job->row_block, job->rows); i++)
    job->norms[i] += sum_of_squares(job->delta + i * job->delta_row, job->outputs) *
                     (sum_of_squares(job->x + i * job->x_row, job->inputs) + job->has_bias);
}

// A sum over an image goes in runs of so many terms. Over a whole 224×224 image, additions of similar terms all round
// the same way, and move the sum by 10⁻⁴.
enum { SUM_RUN = 256 };

// Σ_q δ[q][unit...] for one example and one vector of units.
INLINE vec sum_windows(const float *delta, int64_t windows, int64_t units) {
  vec total = splat(0);
  for (int64_t first = 0; first < windows; first += SUM_RUN) {
    vec sum = splat(0);
    for (int64_t q = first; q < least(first + SUM_RUN, windows); q++) sum += load(delta + q * units);
    total += sum;
  }
  return total;
}

// Takes `vectors` vectors of units at once, so that each cache line is read once.
INLINE void sum_shares(int vectors, const bias_job *job, int64_t unit) {
  vec sums[4] = {0};
  for (int64_t i = 0; i < job->rows; i++) {
    UNROLL for (int v = 0; v < vectors; v++) {
      const float *delta = job->delta + i * job->delta_row + unit + v * LANES;
      const vec example = job->windows == 1 ? load(delta) : sum_windows(delta, job->windows, job->units);
      sums[v] = multiply_add(splat(job->shares[i]), example, sums[v]);
    }
  }
  UNROLL for (int v = 0; v < vectors; v++, unit += LANES) {
    if (!job->places) {
      store_first(job->gradient + unit, job->accumulate ? sums[v] + load(job->gradient + unit) : sums[v], job->units - unit);
      continue;
    }
    float values[LANES];
    store(values, sums[v]);
    for (int lane = 0; lane < least(LANES, job->units - unit); lane++) {
      const int32_t place = job->places[unit + lane];
      if (place >= 0) job->gradient[place] = job->accumulate ? values[lane] + job->gradient[place] : values[lane];
    }
  }
}

KERNEL void bias_gradient(const bias_job *shared, int64_t task) {
  const bias_job job = *shared;
  int64_t unit = task * job.unit_block;
  const int64_t end = least(unit + job.unit_block, job.units);
  for (; unit + 4 * LANES <= end; unit += 4 * LANES) sum_shares(4, &job, unit);
  for (; unit < end; unit += LANES) sum_shares(1, &job, unit);
}
