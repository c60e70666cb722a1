// What goes over the whole parameter vector: the sum of the gradient's slices, updates, and the running average.
#pragma once
#include "noise.cu"
#include "tally.cu"

#define MAX_PARTS 16
#define MAX_VECTORS 4 // plan.MaxTerms

// The coordinates from start to end of a chunk's summed gradient, as slices[count][stride] that are yet to be added.
struct Part {
  const float *slices;
  int start, end, count, stride;
};

// gradient = Σ slices / examples, or += to accumulate. Coordinates outside the parts stay as they are.
struct Mean {
  Part parts[MAX_PARTS];
  float *gradient;
  double *squares; // each block's part of ‖gradient‖²
  int part_count, examples, accumulate;
};

// target += Σ scalars[factors[k]]·vectors[k] + scalars[noise]·noise, the increment formed whole; or = to replace.
// Unused vectors are null, and no noise is −1.
struct Update {
  float *target;
  const float *vectors[MAX_VECTORS], *scalars;
  const int *halted;
  const float *drift; // if not null, drift_sums takes each block's parts of ‖drift‖² and ⟨drift, noise⟩
  double *drift_sums;
  unsigned long long seed;
  int factors[MAX_VECTORS], scalars_per_step, noise, laplace, replace;
};

struct Finish {
  Tally tally;
  Mean mean;
  Update update;
};

// A thread has the 4 coordinates of one Philox counter, 16 apart.
HELPER int coordinate(int counter, int i) { return counter / 16 * 64 + i * 16 + counter % 16; }

HELPER void take_mean(const Mean &m, int counter, int size, float means[4]) {
  const float *slices[4];
  int counts[4], strides[4], most = 0;
  float before[4];
#pragma unroll
  for (int i = 0; i < 4; i++) {
    const int at = coordinate(counter, i);
    int part = 0;
    while (part + 1 < m.part_count && at >= m.parts[part].end) part++;
    const Part &p = m.parts[part];
    const bool inside = at >= p.start && at < p.end;
    slices[i] = p.slices + (inside ? at - p.start : 0), counts[i] = inside ? p.count : 0, strides[i] = p.stride;
    before[i] = at < size && (m.accumulate || !inside) ? m.gradient[at] : 0;
    means[i] = 0, most = max(most, counts[i]);
  }
#pragma unroll 4
  for (int slice = 0; slice < most; slice++)
#pragma unroll
    for (int i = 0; i < 4; i++)
      if (slice < counts[i]) means[i] += slices[i][slice * strides[i]];
#pragma unroll
  for (int i = 0; i < 4; i++) {
    means[i] = before[i] + means[i] / m.examples;
    if (counts[i]) m.gradient[coordinate(counter, i)] = means[i];
  }
}

// Ends a chunk: the first block tallies it, and the others take its mean gradient and then do the update that follows.
// Each of the three is left out where its stats, gradient or target is null.
KERNEL finish(const Clock *clock, int size, ARGUMENT Finish f) {
  if (blockIdx.x == 0) {
    if (f.tally.stats) tally(clock, f.tally);
    return;
  }
  const Mean &m = f.mean;
  const Update &u = f.update;
  const int counter = thread_index() - BLOCK;
  float old[4] = {}, means[4] = {};
  for (int i = 0; i < 4; i++)
    if (u.target && !u.replace && coordinate(counter, i) < size) old[i] = u.target[coordinate(counter, i)];
  const long long cursor = clock->cursor;
  const bool updates = u.target && !*u.halted;
  if (m.gradient) take_mean(m, counter, size, means);

  double squared_drift = 0, drift_dot_noise = 0;
  if (updates) {
    const float *scalars = u.scalars + cursor * u.scalars_per_step;
    const float deviation = u.noise < 0 ? 0 : scalars[u.noise];
    float increments[4] = {};
    if (deviation != 0) draw_noise(u.seed, 0, clock->first_step + cursor, counter, u.laplace, increments);
    for (int i = 0; u.drift && i < 4; i++) {
      const int at = coordinate(counter, i);
      const double d = u.drift == m.gradient ? means[i] : at < size ? u.drift[at] : 0;
      squared_drift += d * d, drift_dot_noise += d * increments[i];
    }
    for (int i = 0; i < 4; i++) increments[i] *= deviation;
    for (int k = 0; k < MAX_VECTORS && u.vectors[k]; k++) {
      const float factor = scalars[u.factors[k]];
      for (int i = 0; i < 4; i++) {
        const int at = coordinate(counter, i);
        const float value = u.vectors[k] == m.gradient ? means[i] : at < size ? u.vectors[k][at] : 0;
        increments[i] = fmaf(factor, value, increments[i]);
      }
    }
    for (int i = 0; i < 4; i++)
      if (coordinate(counter, i) < size) u.target[coordinate(counter, i)] = old[i] + increments[i];
  }

  if (u.drift) {
    squared_drift = block_sum(squared_drift), drift_dot_noise = block_sum(drift_dot_noise);
    double *sums = u.drift_sums + 2 * (blockIdx.x - 1);
    if (threadIdx.x == 0) sums[0] = squared_drift, sums[1] = drift_dot_noise;
  }
  if (!m.gradient) return;
  double squares = 0;
  for (int i = 0; i < 4; i++) squares += (double)means[i] * means[i];
  squares = block_sum(squares);
  if (threadIdx.x == 0) m.squares[blockIdx.x - 1] = squares;
}

// mean += scalars[scalar]·(source − mean), for mean = target + residue. A thread for each coordinate.
KERNEL average(const Clock *clock, const int *halted, const float *block_scalars, int scalars_per_step, int scalar,
               int size, float *target, float *residue, const float *source) {
  const int at = thread_index();
  if (*halted || at >= size) return;
  const double weight = block_scalars[clock->cursor * scalars_per_step + scalar];
  const double mean = (1 - weight) * ((double)target[at] + residue[at]) + weight * source[at];
  target[at] = mean;
  residue[at] = mean - target[at];
}

// A plan.Normalize. A thread for each coordinate.
KERNEL normalize(const Clock *clock, const Stats *stats, int passes, int size, float *gradient) {
  const double squared = stats[clock->cursor * passes].squared_mean;
  if (thread_index() < size) gradient[thread_index()] *= squared > 0 ? 1 / sqrt(squared) : 0;
}

// A plan.Adam, whose four scalars start at `scalars` in the block's first step. A thread for each coordinate.
KERNEL adam(const Clock *clock, const int *halted, const float *scalars, int scalars_per_step, double epsilon, int size,
            float *target, float *first, float *second, const float *source) {
  const int at = thread_index();
  if (*halted || at >= size) return;
  scalars += clock->cursor * scalars_per_step;
  const float u = source[at];
  first[at] = (1 - scalars[0]) * first[at] + scalars[0] * u;
  second[at] = (1 - scalars[1]) * second[at] + scalars[1] * u * u;
  target[at] -= scalars[2] * (first[at] / (scalars[3] * sqrtf(second[at]) + (float)epsilon));
}
