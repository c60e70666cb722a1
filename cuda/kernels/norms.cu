// Each example's squared gradient norm, and clipping.
#pragma once
#include "loss.cu"

#define MAX_TERMS 24
#define MAX_SCALED 16

// Value k of example i's `size` is at values[i·stride + k + k/run·gap]: a patch is several runs with gaps between them.
struct Array {
  float *values;
  int stride, size, run, gap;
  int width;      // of its loads
  int is_squared; // so its values are only summed
};

// ‖δ‖²·(‖x‖² + bias). A term with an empty x has a bias of 1.
struct Term {
  Array delta, x;
  int bias;
  int report; // where the sum up to this term goes among the step's reported norms, or −1
};

struct Norms {
  Term terms[MAX_TERMS];
  Array scaled[MAX_SCALED]; // multiplied by the example's clip factor
  double *norms, *reported;
  const Score *scores;
  const Clock *clock;
  int *halted;
  double clip;
  double largest; // a squared norm from which the batch's sum could overflow
  long long reported_per_step;
  int term_count, scaled_count;
  int accumulate; // a deep model has several launches
};

template <int WIDTH> HELPER float lane_squares(const Array &a, int row) {
  const float *values = a.values + row * a.stride;
  float sum = 0;
#pragma unroll 7
  for (unsigned k = WIDTH * lane_index(); k < (unsigned)a.size; k += WIDTH * WARP) {
    const auto x = load<WIDTH>(values + (a.gap ? k + k / a.run * a.gap : k));
    for (int i = 0; i < WIDTH; i++) sum += x[i] * (a.is_squared ? 1 : x[i]);
  }
  return sum;
}

template <int WIDTH> HELPER void scale_row(const Array &a, int row, float factor) {
  float *values = a.values + row * a.stride;
  constexpr int AHEAD = 4; // loads in flight, which the stores between them would otherwise hold back
  for (int start = WIDTH * lane_index(); start < a.size; start += AHEAD * WIDTH * WARP) {
    Pack<float, WIDTH> x[AHEAD];
    for (int n = 0; n < AHEAD; n++)
      x[n] = load<WIDTH>(values + (start + n * WIDTH * WARP < a.size ? start + n * WIDTH * WARP : start));
    for (int n = 0; n < AHEAD && start + n * WIDTH * WARP < a.size; n++) {
      for (int i = 0; i < WIDTH; i++) x[n][i] *= factor;
      store(values + start + n * WIDTH * WARP, x[n]);
    }
  }
}

// A block for each example, whose warps share the arrays. It raises the sticky flag before the update can run.
KERNEL example_norms(ARGUMENT Norms n) {
  __shared__ double squares[2 * MAX_TERMS];
  const int row = blockIdx.x, warp = threadIdx.x / WARP;
  double sum = n.accumulate ? n.norms[row] : 0;
  const double loss = n.scores[row].loss;
  for (int i = warp; i < 2 * n.term_count; i += WARPS) {
    const Array &a = i % 2 ? n.terms[i / 2].delta : n.terms[i / 2].x;
    const double total = warp_sum<double>(a.width == 4 ? lane_squares<4>(a, row) : lane_squares<1>(a, row));
    if (lane_index() == 0) squares[i] = total;
  }
  __syncthreads();
  if (threadIdx.x > 0 && warp >= n.scaled_count) return;

  for (int i = 0; i < n.term_count; i++) {
    sum += squares[2 * i + 1] * (squares[2 * i] + n.terms[i].bias);
    if (threadIdx.x == 0 && n.terms[i].report >= 0)
      n.reported[n.clock->cursor * n.reported_per_step + n.terms[i].report + row] = sum;
  }
  if (threadIdx.x == 0) {
    n.norms[row] = sum;
    if (!(sum < n.largest && isfinite(loss))) *n.halted = 1;
  }
  if (n.scaled_count == 0 || !(sqrt(sum) > n.clip)) return;
  const float factor = n.clip / sqrt(sum);
  for (int i = warp; i < n.scaled_count; i += WARPS) {
    if (n.scaled[i].width == 4) scale_row<4>(n.scaled[i], row, factor);
    else scale_row<1>(n.scaled[i], row, factor);
  }
}
