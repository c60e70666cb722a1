// The steps of a planned path. internal/plan/planner.go has the formulas.
#pragma once
#include "update.cu"

// As in that file, and random.Trials.
enum { ROOT_REMAINING, ROOT_SHARE, NATS_PER_ERROR, PLAN_RATE, SCALE_RATE, CORRECTION, PLANNER_SCALARS };
#define FIRST_DECAY 0.9
#define SECOND_DECAY 0.999
#define ADAM_EPSILON 1e-8f
#define LEAST_BLURRED 1e-20
#define TRIAL_STREAM 13

struct Moved {
  float *value, *first, *second;
};

struct Planner {
  const Clock *clock;
  const int *halted;
  const float *scalars, *gradient; // the scalars are those of the block's first step
  float *path, *deviation, *trial, *trial_noise;
  Moved plan, log_share;
  unsigned long long seed;
  int size, hidden, examples, unused;

  HELPER float scalar(int which) const { return scalars[clock->cursor * PLANNER_SCALARS + which]; }
  HELPER long long step() const { return clock->first_step + clock->cursor; }

  // Returns the value after a step of Adam, and stores the moments.
  HELPER float adam_step(const Moved &m, int at, float slope, int rate) const {
    const float first = (float)FIRST_DECAY * m.first[at] + (float)(1 - FIRST_DECAY) * slope;
    const float second = (float)SECOND_DECAY * m.second[at] + (float)(1 - SECOND_DECAY) * slope * slope;
    m.first[at] = first, m.second[at] = second;
    return m.value[at] - scalar(rate) * first / (scalar(CORRECTION) * sqrtf(second) + ADAM_EPSILON);
  }
};

// A thread for each Philox counter.
KERNEL draw_trial(ARGUMENT Planner p) {
  const int counter = thread_index();
  float draws[4] = {};
  if (coordinate(counter, 0) < p.hidden) draw_noise(p.seed, TRIAL_STREAM, p.step(), counter, false, draws);
  for (int i = 0; i < 4; i++) {
    const int at = coordinate(counter, i);
    if (at >= p.size) break;
    float offset = p.plan.value[at];
    if (at < p.hidden) offset += p.trial_noise[at] = expf(p.log_share.value[at] / 2) * draws[i];
    p.trial[at] = p.path[at] + p.scalar(ROOT_REMAINING) * p.deviation[at] * offset;
  }
}

// A thread for each Philox counter. Each block leaves its parts of ‖d‖², ⟨d, ε⟩ and ‖u‖² in `sums`.
KERNEL replan(double *sums, ARGUMENT Planner p) {
  const int counter = thread_index();
  const float root_share = p.scalar(ROOT_SHARE), share = root_share * root_share, root_rest = sqrtf(1 - share);
  const float follow = share < 1 ? root_share / root_rest : 0;
  float noise[4] = {};
  double parts[3] = {};
  if (share > 0) draw_noise(p.seed, 0, p.step(), counter, false, noise);
  for (int i = 0; i < 4 && !*p.halted; i++) {
    const int at = coordinate(counter, i);
    if (at >= p.size) break;
    const float deviation = p.scalar(ROOT_REMAINING) * p.deviation[at], slope = p.examples * p.gradient[at] * deviation;
    float u = p.adam_step(p.plan, at, slope + p.plan.value[at], PLAN_RATE), corrected = 0; // 1 − r
    if (at < p.hidden) {
      const float r = expf(p.log_share.value[at]);
      float log_r = fminf(0, p.adam_step(p.log_share, at, (slope * p.trial_noise[at] + r - 1) / 2, PLAN_RATE));
      corrected = 1 - expf(log_r);
      if (follow > 0) log_r -= log1pf(-share * corrected);
      p.log_share.value[at] = fminf(0, log_r);
    }
    if (share > 0) {
      const float drift = root_share * u;
      parts[0] += (double)drift * drift, parts[1] += (double)drift * noise[i];
      p.path[at] += deviation * root_share * (drift + noise[i]);
      u = root_rest * u - follow * corrected * noise[i];
    }
    parts[2] += (double)u * u, p.plan.value[at] = u;
  }
  for (int k = 0; k < 3; k++) {
    const double sum = block_sum(parts[k]);
    if (threadIdx.x == 0) sums[3 * blockIdx.x + k] = sum;
  }
}

// Totals what `count` blocks of replan left. As a step's last kernel it also moves the clock on. One block.
KERNEL conclude_replan(Clock *clock, Stats *stats, int passes, const double *sums, int count, int ends_step) {
  const long long cursor = clock->cursor;
  double totals[3] = {};
  for (int k = 0; k < 3; k++) {
    for (int at = threadIdx.x; at < count; at += BLOCK) totals[k] += sums[3 * at + k];
    totals[k] = block_sum(totals[k]);
  }
  if (threadIdx.x > 0) return;
  Stats &total = stats[cursor * passes];
  total.squared_drift = totals[0], total.drift_dot_noise = totals[1], total.squared_plan = totals[2];
  if (ends_step) clock->cursor = cursor + 1;
}

struct Span { // plan.Span
  int start, length, rows, stride;
  float unit;

  template <class Visit> HELPER void for_each(Visit visit) const {
    for (int i = threadIdx.x; i < rows * length; i += BLOCK) visit(start + i / length * stride + i % length);
  }
};

// A block for each scale, which has two spans.
KERNEL rescale(const Span *spans, const float *slopes, float *logs, float *first, float *second, ARGUMENT Planner p) {
  __shared__ float scale;
  if (*p.halted) return;
  const Span own[2] = {spans[2 * blockIdx.x], spans[2 * blockIdx.x + 1]};
  double slope = 0;
  for (const Span &span : own)
    span.for_each([&](int at) { slope += p.gradient[at] * (p.trial[at] - p.path[at]) + slopes[at]; });
  slope = p.examples * block_sum(slope);
  if (threadIdx.x == 0) scale = expf(logs[blockIdx.x] = p.adam_step({logs, first, second}, blockIdx.x, slope, SCALE_RATE));
  __syncthreads();
  for (const Span &span : own) span.for_each([&](int at) { p.deviation[at] = span.unit * scale; });
}

// A plan.BlurredLoss. A row's pull is 2v·∂loss/∂b².
struct Blur {
  Scoring scoring;
  const float *h, *deviation, *bias_deviation, *scalars; // the bias's may be null
  float *pulls;
  double temperature;
  int width, unused;
};

// A warp for each example.
KERNEL blurred_score(const float *outputs, float *deltas, ARGUMENT Blur b) {
  const Scoring &s = b.scoring;
  const int row = warp_index();
  if (row >= s.rows) return;
  const Labels label(s, row);
  const Logits z(outputs + row * s.outputs, s.outputs);
  const float *scalars = b.scalars + s.clock->cursor * PLANNER_SCALARS;
  float part = lane_index() == 0 && b.bias_deviation ? *b.bias_deviation * *b.bias_deviation : 0;
#pragma unroll 4
  for (int j = lane_index(); j < b.width; j += WARP) {
    const float x = b.h[row * b.width + j] * b.deviation[j];
    part += x * x;
  }
  const double remaining = (double)scalars[ROOT_REMAINING] * scalars[ROOT_REMAINING];
  const double variance = remaining * warp_sum(part) + LEAST_BLURRED, sharpness = 1 / (b.temperature * sqrt(variance));
  const float top = z.largest(-1);
  const int best = z.first_with(top);
  const auto odds = [&](int c) { return exp(sharpness * ((double)z[c] - top)); };
  double others = 0, along = 0;
  for (int c = lane_index(); c < z.classes; c += WARP)
    if (c != label.used) others += odds(c), along += odds(c) * ((double)z[c] - z[label.used]);
  others = warp_sum(others), along = warp_sum(along);
  const double own = odds(label.used), least = exp(-(double)scalars[NATS_PER_ERROR]);
  const double right = (1 - least) * own / (own + others), factor = sharpness * right / (least + right) / (own + others);
  z.fill(deltas ? deltas + row * s.outputs : nullptr,
         [&](int c) { return factor * (c == label.used ? -others : odds(c)); });
  if (lane_index() > 0) return;
  b.pulls[row] = -remaining * factor * along / variance;
  s.scores[row] = {-log(least + right), best == label.used, best == label.clean};
}

// Adds what reaches h through the blur to its gradient. A thread for each value.
KERNEL blur_backward(float *gradient, ARGUMENT Blur b) {
  const int at = thread_index(), row = at / b.width, j = at % b.width;
  if (row < b.scoring.rows) gradient[at] += b.pulls[row] * b.deviation[j] * b.deviation[j] * b.h[at];
}

// The slopes of a pass of so many examples. A block has WARP columns, the bias being one after the last, and its warps
// share the rows.
KERNEL blur_columns(float *slopes, float *bias_slope, int examples, int accumulate, ARGUMENT Blur b) {
  __shared__ float of_warp[WARPS][WARP];
  const int j = blockIdx.x * WARP + lane_index(), warp = threadIdx.x / WARP;
  const bool is_weight = j < b.width, is_bias = j == b.width && bias_slope;
  float sum = 0;
#pragma unroll 4
  for (int row = warp; row < b.scoring.rows; row += WARPS) {
    const float h = is_weight ? b.h[row * b.width + j] : 1;
    sum += b.pulls[row] * h * h;
  }
  of_warp[warp][lane_index()] = sum;
  __syncthreads();
  if (warp > 0 || !(is_weight || is_bias)) return;
  for (int other = 1; other < WARPS; other++) sum += of_warp[other][lane_index()];
  const float deviation = is_weight ? b.deviation[j] : *b.bias_deviation;
  float &slope = is_weight ? slopes[j] : *bias_slope;
  slope = (accumulate ? slope : 0) + deviation * deviation * sum / examples;
}
