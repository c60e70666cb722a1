// The moves of Carlini and Wagner's attack, as plan.MoveKind defines them. A block for each image.
#pragma once
#include "loss.cu"

enum MoveKind { BEGIN, APPRAISE, RESTART, JUDGE, DESCEND, SEARCH, RECALL, AIM, PROJECT, HALVE, NARROW };

struct Target {
  double goal, best_squared, margin, constant, low, high;
  long long succeeded;
};

struct Attack {
  Target *targets;
  const int *labels;
  const float *originals, *logits, *input_gradient;
  float *images, *best, *near, *free, *moment, *squares, *inputs, *delta;
  const double *mean, *deviation; // of each channel
  double first_constant, overshoot;
  int size, channels, outputs;
};

// Calls visit(at) for this thread's part of the block's image. A thread meets no other's pixels, so they need no
// barrier.
template <class Visit> HELPER void for_each_pixel(const Attack &a, Visit visit) {
  for (int at = blockIdx.x * a.size + threadIdx.x; at < (int)(blockIdx.x + 1) * a.size; at += BLOCK) visit(at);
}

// Sets a pixel of the current image, and of the network's input.
HELPER void show(const Attack &a, int at, float pixel) {
  a.images[at] = pixel;
  a.inputs[at] = (pixel - a.mean[at % a.channels]) / a.deviation[at % a.channels];
}

HELPER float slope(const Attack &a, int at) { return a.input_gradient[at] / (float)a.deviation[at % a.channels]; }
HELPER float to_pixel(float w) { return 1 / (1 + expf(-2 * w)); }

// q, the label's logit minus the best other. It is NaN if any logit is.
struct Margin {
  double q = INFINITY;
  int label, rival = 0;

  HELPER explicit Margin(const Attack &a) : label(a.labels[blockIdx.x]) {
    const Logits z(a.logits + blockIdx.x * a.outputs, a.outputs);
    for (int c = 0; c < z.classes; c++) {
      const double gap = (double)z[label] - z[c];
      if (c != label && (gap < q || gap != gap)) q = gap, rival = c;
    }
  }

  // δ = weight·∂q/∂outputs.
  HELPER void pull(const Attack &a, float weight) const {
    for (int output = threadIdx.x; output < a.outputs; output += BLOCK) {
      const int c = output + (a.outputs == 1);
      a.delta[blockIdx.x * a.outputs + output] = c == label ? weight : c == rival ? -weight : 0;
    }
  }
};

// Keeps the current image if it is misclassified and the nearest so far.
HELPER bool judge(const Attack &a, Target &t, double q) {
  if (!(q < t.goal)) return false;
  double squared = 0;
  for_each_pixel(a, [&](int at) {
    squared += ((double)a.images[at] - a.originals[at]) * ((double)a.images[at] - a.originals[at]);
  });
  squared = block_sum(squared), t.succeeded = true;
  if (squared < t.best_squared) {
    t.best_squared = squared;
    for_each_pixel(a, [&](int at) { a.best[at] = a.images[at]; });
  }
  return true;
}

HELPER void descend(const Attack &a, float rate) {
  for_each_pixel(a, [&](int at) {
    const float pixel = a.images[at], g = (2 * (pixel - a.originals[at]) + slope(a, at)) * 2 * pixel * (1 - pixel);
    const float moment = 0.9f * a.moment[at] + 0.1f * g, squares = 0.999f * a.squares[at] + 0.001f * g * g;
    const float w = a.free[at] - rate * moment / (sqrtf(squares) + 1e-8f);
    a.moment[at] = moment, a.squares[at] = squares, a.free[at] = w;
    show(a, at, to_pixel(w));
  });
}

HELPER void project(const Attack &a, const Target &t) {
  const auto moved = [&](int at, double length) {
    return fminf(1, fmaxf(0, a.originals[at] - (float)(length * slope(a, at))));
  };
  double low = 1e-12, high = 1e12;
  for (int i = 0; i < 40; i++) {
    const double middle = sqrt(low * high);
    double change = 0;
    for_each_pixel(a, [&](int at) { change += (double)slope(a, at) * (moved(at, middle) - a.best[at]); });
    (t.margin + block_sum(change) < 2 * t.goal ? high : low) = middle;
  }
  for_each_pixel(a, [&](int at) { show(a, at, moved(at, high)); });
}

// `rates` is Adam's step size for the block's first step.
KERNEL move(int kind, const Clock *clock, const float *rates, int scalars_per_step, ARGUMENT Attack a) {
  Target t = a.targets[blockIdx.x];
  switch (kind) {
  case BEGIN:
    t = {0, INFINITY, 0, a.first_constant, 0, INFINITY, false};
    for_each_pixel(a, [&](int at) { show(a, at, a.best[at] = a.near[at] = a.originals[at]); });
    break;
  case APPRAISE: {
    const Margin m(a);
    t.goal = -a.overshoot * m.q;
    if (!(m.q > 0 || (m.q == 0 && m.label < m.rival))) t.best_squared = 0; // a tie goes to the first class
    break;
  }
  case RESTART:
    t.succeeded = false;
    for_each_pixel(a, [&](int at) {
      a.moment[at] = a.squares[at] = 0;
      show(a, at, to_pixel(a.free[at] = atanh((2.0 * a.originals[at] - 1) * 0.999999)));
    });
    break;
  case JUDGE: {
    const Margin m(a);
    m.pull(a, judge(a, t, m.q) ? 0 : t.constant);
    break;
  }
  case DESCEND: descend(a, rates[clock->cursor * scalars_per_step]); break;
  case SEARCH:
    if (t.succeeded) t.high = t.constant;
    else t.low = t.constant;
    t.constant = isfinite(t.high) ? (t.low + t.high) / 2 : 10 * t.low;
    break;
  case RECALL: for_each_pixel(a, [&](int at) { show(a, at, a.best[at]); }); break;
  case AIM: {
    const Margin m(a);
    t.margin = m.q;
    m.pull(a, 1);
    break;
  }
  case PROJECT: project(a, t); break;
  case HALVE: for_each_pixel(a, [&](int at) { show(a, at, (a.near[at] + a.best[at]) / 2); }); break;
  case NARROW:
    if (!judge(a, t, Margin(a).q)) for_each_pixel(a, [&](int at) { a.near[at] = a.images[at]; });
    break;
  }
  __syncthreads(); // every thread has read the target
  if (threadIdx.x == 0) a.targets[blockIdx.x] = t;
}
