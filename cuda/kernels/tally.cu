// The totals of a pass. `stats` is the pass's record for the block's first step.
#pragma once
#include "loss.cu"

struct Stats { // plan.Stats
  double loss, correct, correct_clean, squared_norm, max_squared_norm, clipped, squared_mean, halted;
  double squared_drift, drift_dot_noise, squared_plan;
};

struct Tally {
  Stats *stats;
  const Score *scores;
  const double *norms; // null for a pass without them
  int *replayed;       // see gather. It goes back to 0 once it has reached all_replayed
  double clip;
  int passes, rows, all_replayed, unused;
};

// Adds a chunk to the totals. One block.
HELPER void tally(const Clock *clock, const Tally &t) {
  __shared__ Stats of_warp[WARPS];
  Stats part = {};
#pragma unroll 4
  for (int row = threadIdx.x; row < t.rows; row += BLOCK) {
    const Score score = t.scores[row];
    const double squared = t.norms ? t.norms[row] : 0;
    const bool clipped = t.clip > 0 && sqrt(squared) > t.clip;
    part.loss += score.loss;
    part.correct += score.correct;
    part.correct_clean += score.correct_clean;
    part.squared_norm += clipped ? t.clip * t.clip : squared;
    part.max_squared_norm = larger(part.max_squared_norm, squared);
    part.clipped += clipped;
  }
  const double largest = warp_reduce(part.max_squared_norm, [](double a, double b) { return larger(a, b); });
  part = {warp_sum(part.loss), warp_sum(part.correct), warp_sum(part.correct_clean), warp_sum(part.squared_norm),
          largest, warp_sum(part.clipped), 0, 0, 0, 0, 0};
  if (lane_index() == 0) of_warp[threadIdx.x / WARP] = part;
  __syncthreads();
  if (threadIdx.x > 0) return;
  Stats total = t.stats[clock->cursor * t.passes];
#pragma unroll 1
  for (int warp = 0; warp < WARPS; warp++) {
    total.loss += of_warp[warp].loss;
    total.correct += of_warp[warp].correct;
    total.correct_clean += of_warp[warp].correct_clean;
    total.squared_norm += of_warp[warp].squared_norm;
    total.max_squared_norm = larger(total.max_squared_norm, of_warp[warp].max_squared_norm);
    total.clipped += of_warp[warp].clipped;
  }
  t.stats[clock->cursor * t.passes] = total;
  if (t.replayed) *t.replayed = (*t.replayed + t.rows) % t.all_replayed;
}

// Totals the two sums of each of an update's `count` blocks. One block.
HELPER void total_drift(Stats &total, const double *sums, int count) {
  double squares = 0, products = 0;
#pragma unroll 4
  for (int at = threadIdx.x; at < count; at += BLOCK) squares += sums[2 * at], products += sums[2 * at + 1];
  squares = block_sum(squares), products = block_sum(products);
  if (threadIdx.x == 0) total.squared_drift = squares, total.drift_dot_noise = products;
}

KERNEL conclude_drift(const Clock *clock, Stats *stats, int passes, const double *sums, int count) {
  total_drift(stats[clock->cursor * passes], sums, count);
}

// Totals ‖ḡ‖², and raises the sticky flag on anything non-finite. The maximum is the one before clipping, which
// would turn an infinite gradient into zero. As a step's last kernel it also moves the clock on. Where the
// update came first, it totals that one's drift too. One block.
KERNEL conclude(Clock *clock, Stats *stats, int passes, const double *squares, int count, int can_halt, int *halted,
                int ends_step, const double *drift_sums) {
  const long long cursor = clock->cursor;
  Stats &total = stats[cursor * passes];
  const double others = total.loss + total.max_squared_norm;
  const bool was_halted = *halted;
  if (drift_sums) total_drift(total, drift_sums, count);
  double sum = 0;
#pragma unroll 4
  for (int at = threadIdx.x; at < count; at += BLOCK) sum += squares[at];
  sum = block_sum(sum);
  if (threadIdx.x > 0) return;
  total.squared_mean = sum;
  total.halted = *halted = was_halted || (can_halt && !isfinite(others + sum));
  if (ends_step) clock->cursor = cursor + 1;
}
