// The objectives, in float64 from float32 logits z. A warp scores an example, and its lanes share the classes.
// Each objective returns the loss, and fills δ unless that is null.
#pragma once
#include "step.cu"

// plan.Loss, and then the two kinds of plan.ScaledLoss.
enum Loss { CROSS_ENTROPY, SQUARED_ERROR, BOUNDED, SCALED_CROSS_ENTROPY, SCALED_EXPONENTIAL };

struct Score {
  double loss;
  int correct, correct_clean;
};

struct Scoring {
  const int *examples, *labels, *clean_labels;
  Score *scores;
  const Clock *clock;
  const float *shifts; // a scaled loss's two scalars, for the block's first step
  int scalars_per_step, kind, rows, outputs;
};

// A model with one output x has the logits (0, x).
struct Logits {
  const float *outputs;
  int first, classes; // the outputs are the classes from `first` on
  HELPER Logits(const float *values, int count) : outputs(values), first(count == 1), classes(max(count, 2)) {}
  HELPER float operator[](int c) const { return c < first ? 0 : outputs[c - first]; }

  // The largest logit but for one class's. It passes over NaN, which then reaches the loss through a sum.
  HELPER float largest(int except) const {
    float top = -INFINITY;
    for (int c = lane_index(); c < classes; c += WARP)
      if (c != except) top = fmaxf(top, (*this)[c]);
    return warp_reduce(top, [](float a, float b) { return fmaxf(a, b); });
  }

  HELPER int first_with(float value) const {
    int found = classes;
    for (int c = lane_index(); c < classes; c += WARP)
      if ((*this)[c] == value) found = min(found, c);
    return warp_reduce(found, [](int a, int b) { return min(a, b); });
  }

  // Σ exp(z_c − shift) over all classes but one.
  HELPER double sum_of_odds(int except, double shift) const {
    double sum = 0;
    for (int c = lane_index(); c < classes; c += WARP)
      if (c != except) sum += exp((*this)[c] - shift);
    return warp_sum(sum);
  }

  template <class Slope> HELPER void fill(float *delta, Slope of_class) const {
    for (int c = first + lane_index(); delta && c < classes; c += WARP) delta[c - first] = of_class(c);
  }
};

// Cross-entropy or the bounded loss. No probability is subtracted from 1, so well-fitted examples
// keep their precision.
HELPER double softmax_loss(int kind, Logits z, int label, double top, float *delta) {
  const double own = exp(z[label] - top), others = z.sum_of_odds(label, top);
  const double total = others + own, scale = (kind == BOUNDED ? own / total : 1) / total;
  z.fill(delta, [&](int c) { return (c == label ? -others : exp(z[c] - top)) * scale; });
  if (kind == BOUNDED) return others / total;
  return z[label] == top ? log1p(others) : top - z[label] + log(total);
}

// A plan.ScaledLoss. With s = ln Σ_{c≠y} exp(z_c − z_y), the loss is e^s or ln(1 + e^s).
HELPER double scaled_loss(bool is_exponential, double shift, Logits z, int label, float *delta) {
  const double top = z.largest(label), own = z[label], s = top - own + log(z.sum_of_odds(label, top));
  double log_loss = s, log_slope = s;
  if (!is_exponential && s > -37) { // below that, ln(1 + x) is x
    const double loss = larger(s, 0) + log1p(exp(-fabs(s)));
    log_loss = log(loss);
    log_slope = s - loss;
  }
  // z_c − z_y − s is ln of a class's part of e^s.
  z.fill(delta,
         [&](int c) { return c == label ? -exp(log_slope - shift) : exp(log_slope - shift + (z[c] - own - s)); });
  return exp(log_loss - shift);
}

HELPER double squared_error(Logits z, int label, float *delta) {
  const auto residual = [&](int c) { return (double)z[c] - (c == label); };
  z.fill(delta, residual);
  double loss = 0;
  for (int c = lane_index(); c < z.classes; c += WARP) loss += residual(c) * residual(c) / 2;
  return warp_sum(loss);
}

// An example's two labels, which a kernel can load well before it needs them.
struct Labels {
  int used, clean;
  HELPER Labels(const Scoring &s, int row) : used(s.labels[s.examples[row]]), clean(s.clean_labels[s.examples[row]]) {}
};

HELPER void score_example(const Scoring &s, int row, Labels label, const float *outputs, float *delta) {
  const Logits z(outputs, s.outputs);
  const float top = z.largest(-1);
  const int best = z.first_with(top);
  double loss;
  if (s.kind >= SCALED_CROSS_ENTROPY) {
    const float *shift = s.shifts + s.clock->cursor * s.scalars_per_step;
    loss = scaled_loss(s.kind == SCALED_EXPONENTIAL, (double)shift[0] + shift[1], z, label.used, delta);
  } else {
    loss =
        s.kind == SQUARED_ERROR ? squared_error(z, label.used, delta) : softmax_loss(s.kind, z, label.used, top, delta);
  }
  if (lane_index() == 0) s.scores[row] = {loss, best == label.used, best == label.clean};
}

// A warp for each example.
KERNEL score(const float *outputs, float *deltas, ARGUMENT Scoring s) {
  const int row = warp_index();
  if (row < s.rows)
    score_example(s, row, Labels(s, row), outputs + row * s.outputs, deltas ? deltas + row * s.outputs : nullptr);
}
