// The last layer, the loss, and the gradients of both, in one kernel. It serves up to WARP outputs.
#pragma once
#include "loss.cu"

struct Head {
  Scoring scoring;
  const float *x, *weights, *bias; // the bias may be null
  float *logits;
  // The gradients are null where they are not wanted. padded_delta has rows of a multiple of 4, for the tiles.
  float *delta, *padded_delta, *x_gradient;
  int inputs, masked;
  int width; // of its loads
  int team;  // warps for each example, which changes no sum's order
};

// logits[c] = W_c·x + b_c, for two classes at a time.
template <int WIDTH> HELPER void head_forward(const Head &h, int outputs, const float *x, int member, float *logits) {
  for (int first = member; first < outputs; first += 2 * h.team) {
    const int classes[2] = {first, first + h.team < outputs ? first + h.team : first};
    float sums[2] = {};
#pragma unroll 4
    for (int k = WIDTH * lane_index(); k < h.inputs; k += WIDTH * WARP) {
      const auto input = load<WIDTH>(x + k);
      for (int c = 0; c < 2; c++) {
        const auto weight = load<WIDTH>(h.weights + classes[c] * h.inputs + k);
        for (int i = 0; i < WIDTH; i++) sums[c] += weight[i] * input[i];
      }
    }
    for (int c = 0; c < 2; c++) {
      const float logit = (h.bias ? h.bias[classes[c]] : 0) + warp_sum(sums[c]);
      if (lane_index() == 0) logits[classes[c]] = logit;
    }
  }
}

// ∂x = δ·W.
template <int WIDTH> HELPER void head_backward(const Head &h, int outputs, int row, int member, const float *delta) {
  for (int k = WIDTH * (member * WARP + lane_index()); k < h.inputs; k += WIDTH * WARP * h.team) {
    Pack<float, WIDTH> sum = {};
#pragma unroll 5
    for (int c = 0; c < outputs; c++) {
      const auto weight = load<WIDTH>(h.weights + c * h.inputs + k);
      for (int i = 0; i < WIDTH; i++) sum[i] += delta[c] * weight[i];
    }
    if (h.masked) apply_mask(sum, h.x + row * h.inputs + k);
    store(h.x_gradient + row * h.inputs + k, sum);
  }
}

KERNEL head(ARGUMENT Head h) {
  const Scoring &s = h.scoring;
  __shared__ float all_logits[WARPS][WARP], all_deltas[WARPS][WARP];
  const int row = warp_index() / h.team, member = warp_index() % h.team, lane = lane_index();
  float *logits = all_logits[threadIdx.x / WARP / h.team], *delta = all_deltas[threadIdx.x / WARP / h.team];
  const bool active = row < s.rows, scores = active && member == 0;
  const Labels label(s, active ? row : 0);
  if (active && h.width == 4) head_forward<4>(h, s.outputs, h.x + row * h.inputs, member, logits);
  if (active && h.width == 1) head_forward<1>(h, s.outputs, h.x + row * h.inputs, member, logits);
  __syncthreads();
  if (scores) score_example(s, row, label, logits, h.delta ? delta : nullptr);
  __syncthreads();

  if (scores && lane < s.outputs) {
    h.logits[row * s.outputs + lane] = logits[lane];
    if (h.delta) h.delta[row * s.outputs + lane] = delta[lane];
    if (h.padded_delta) h.padded_delta[row * ((s.outputs + 3) & ~3) + lane] = delta[lane];
  }
  if (active && h.x_gradient && h.width == 4) head_backward<4>(h, s.outputs, row, member, delta);
  if (active && h.x_gradient && h.width == 1) head_backward<1>(h, s.outputs, row, member, delta);
}
