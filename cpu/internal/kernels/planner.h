// The steps of a planned path. internal/plan/planner.go has the formulas.

// Calls the block with `at` and `noise` for each vector of a task's coordinates, in the order that the draws come in.
// Coordinates from `noisy` on get zeros.
#define EACH_DRAW(job, task, stream, noisy, ...)                                                               \
  const int64_t end = least((task + 1) * job.block, job.size);                                                 \
  for (uint64_t counters = task * job.block / 4; counters / COUNTERS * NOISE_GROUP < (uint64_t)end;            \
       counters += STREAMS * LANES) {                                                                          \
    vec draws[STREAMS][4] = {0};                                                                               \
    if ((int64_t)(counters / COUNTERS * NOISE_GROUP) < noisy)                                                  \
      draw(draws, job.seed, stream, 0, job.state->step, counters);                                             \
    for (int s = 0; s < STREAMS; s++)                                                                          \
      for (int output = 0; output < 4; output++) {                                                             \
        const uint64_t counter = counters + s * LANES;                                                         \
        const int64_t at = counter / COUNTERS * NOISE_GROUP + output * COUNTERS + counter % COUNTERS;          \
        if (at >= end) continue;                                                                               \
        const vec noise = keep_first(draws[s][output], least(LANES, least(noisy, end) - at));                  \
        __VA_ARGS__                                                                                            \
      }                                                                                                        \
  }

KERNEL void draw_trial(const planner_job *shared, int64_t task) {
  const planner_job job = *shared;
  const float root_remaining = job.scalars[ROOT_REMAINING];
  EACH_DRAW(job, task, TRIAL_STREAM, job.hidden, {
    vec offset = load(job.plan.value + at);
    if (at < job.hidden) {
      const vec trial_noise = decay(load(job.log_share.value + at) * -0.5f) * noise;
      store_first(job.trial_noise + at, trial_noise, least(end, job.hidden) - at);
      offset += trial_noise;
    }
    store_first(job.trial + at, load(job.path + at) + root_remaining * load(job.deviation + at) * offset, end - at);
  })
}

// Returns the value after a step of Adam, and stores the moments.
INLINE vec adam_step(moved m, int64_t at, int64_t count, vec slope, const float *scalars) {
  const vec first = (float)FIRST_DECAY * load(m.first + at) + (float)(1 - FIRST_DECAY) * slope;
  const vec second = (float)SECOND_DECAY * load(m.second + at) + (float)(1 - SECOND_DECAY) * slope * slope;
  store_first(m.first + at, first, count), store_first(m.second + at, second, count);
  return load(m.value + at) - scalars[PLAN_RATE] * first / (scalars[CORRECTION] * square_root(second) + ADAM_EPSILON);
}

KERNEL void replan(const planner_job *shared, int64_t task) {
  const planner_job job = *shared;
  if (job.state->halted) return;
  const float root_remaining = job.scalars[ROOT_REMAINING], root_share = job.scalars[ROOT_SHARE];
  const float share = root_share * root_share, root_rest = __builtin_sqrtf(1 - share);
  const float follow = share < 1 ? root_share / root_rest : 0;
  const int64_t noisy = share > 0 ? job.size : 0;
  drift_sums committed = {0}, planned = {0};
  EACH_DRAW(job, task, 0, noisy, {
    const int64_t count = least(LANES, end - at);
    const vec deviation = root_remaining * load(job.deviation + at);
    const vec slope = (float)job.examples * load(job.gradient + at) * deviation;
    vec u = keep_first(adam_step(job.plan, at, count, slope + load(job.plan.value + at), job.scalars), count);
    vec corrected = splat(0); // 1 − r
    if (at < job.hidden) {
      const int64_t hidden = least(count, job.hidden - at);
      const vec r = decay(-load(job.log_share.value + at));
      vec log_r = adam_step(job.log_share, at, hidden, (slope * load(job.trial_noise + at) + r - 1) / 2, job.scalars);
      log_r = keep(log_r < 0, log_r);
      corrected = keep_first(1 - decay(-log_r), hidden);
      if (follow > 0) log_r -= logarithm(1 - share * corrected);
      store_first(job.log_share.value + at, keep(log_r < 0, log_r), hidden);
    }
    if (share > 0) {
      const vec drift = root_share * u;
      add_drift(&committed, drift, noise);
      store_first(job.path + at, load(job.path + at) + deviation * root_share * (drift + noise), count);
      u = root_rest * u - follow * corrected * noise;
    }
    add_drift(&planned, u, u);
    store_first(job.plan.value + at, u, count);
  })
  const dvec sums[3] = {committed.squares[0] + committed.squares[1], committed.products[0] + committed.products[1],
                        planned.squares[0] + planned.squares[1]};
  for (int k = 0; k < 3; k++)
    for (int lane = 0; lane < LANES / 2; lane++) job.sums[3 * task + k] += sums[k][lane];
}

// variances[row] = Σ (deviation_j·h_j)². A task is `block` rows.
KERNEL void blur_rows(const blur_job *shared, int64_t task) {
  const blur_job job = *shared;
  for (int64_t row = task * job.block; row < least((task + 1) * job.block, job.rows); row++) {
    const float *h = job.h + row * job.stride;
    vec sums[4] = {0};
    int64_t at = 0;
    for (; at + 4 * LANES <= job.width; at += 4 * LANES)
      UNROLL for (int k = 0; k < 4; k++) {
        const vec x = load(h + at + k * LANES) * load(job.deviation + at + k * LANES);
        sums[k] = multiply_add(x, x, sums[k]);
      }
    for (; at < job.width; at += LANES) {
      const vec x = keep_first(load(h + at) * load(job.deviation + at), least(LANES, job.width - at));
      sums[0] = multiply_add(x, x, sums[0]);
    }
    job.variances[row] = sum_lanes(sums[0] + sums[1] + (sums[2] + sums[3]));
  }
}

// out[row][j] += pulls[row]·deviation_j²·h_j. A task is `block` rows.
KERNEL void blur_backward(const blur_job *shared, int64_t task) {
  const blur_job job = *shared;
  for (int64_t row = task * job.block; row < least((task + 1) * job.block, job.rows); row++)
    for (int64_t j = 0, at = row * job.stride; j < job.width; j += LANES, at += LANES) {
      const vec deviation = load(job.deviation + j);
      store(job.out + at, multiply_add(job.pulls[row] * deviation * deviation, load(job.h + at), load(job.out + at)));
    }
}

// out[j] = weight·Σ over rows of pulls[row]·(deviation_j·h_j)², or += to accumulate. A task is `block` columns.
KERNEL void blur_columns(const blur_job *shared, int64_t task, float *sums) {
  const blur_job job = *shared;
  const int64_t first = task * job.block, count = least(job.block, job.width - first);
  for (int64_t j = 0; j < count; j += LANES) store(sums + j, splat(0));
  for (int64_t row = 0; row < job.rows; row++)
    for (int64_t j = 0; j < count; j += LANES) {
      const vec h = load(job.h + row * job.stride + first + j);
      store(sums + j, multiply_add(job.pulls[row] * h, h, load(sums + j)));
    }
  for (int64_t j = 0, at = first; j < count; j++, at++)
    job.out[at] = (job.accumulate ? job.out[at] : 0) + job.weight * job.deviation[at] * job.deviation[at] * sums[j];
}
