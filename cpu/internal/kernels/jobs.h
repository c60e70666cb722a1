// What Go hands to the vector kernels. A job is cut into numbered tasks that write disjoint outputs,
// and no sum depends on how it was cut, so results are the same for any number of threads.
#pragma once
#include <stdint.h>

enum {
  TILE_ROWS = 6,      // rows of a product held in registers
  DEPTH_BLOCK = 1024, // rows of a packed panel, which stays in the L2 cache
  SPARSE_VECTORS = 8, // of a sparse product's row, held in registers
  SPARSE_ROWS = 48,   // rows that it takes through one slice of the panel
  MARKS = 64,         // rows of that slice: one for each bit of a word
  LINE = 16,          // floats in a cache line
  SLOT_TILE = 8,      // vectors of a patch held in registers
  NOISE_GROUP = 64,   // coordinates that share a run of 16 Philox counters
};

// C = A·diag(scale)·B, then: plus bias, ReLU, zero where mask ≤ 0. Null pointers and zero flags
// switch parts off. A task is row_block rows of panel_block panels of columns.
typedef struct {
  int64_t rows, columns, depth, row_block, panel_block;
  const float *a, *b;
  int64_t a_row, a_depth, b_depth, b_column; // strides, of which one of each pair is 1; without marks, a_depth is
  uint64_t *marks;                           // [depth / MARKS][rows]: a bit for each value of A that is not zero
  const float *scale, *bias, *mask;          // scale needs b_column = 1; mask has C's stride
  float *c;
  int64_t c_row, relu, accumulate;
} product_job;

// to[column][row] = from[row][column], in whole squares. A task is `block` rows, a multiple of 16.
typedef struct {
  int64_t rows, columns, block, from_row, to_row;
  const float *from;
  float *to;
} transpose_job;

// norms[i] += ‖δ_i‖²·(‖x_i‖² + has_bias). A task is row_block examples.
typedef struct {
  int64_t rows, row_block, inputs, outputs, x_row, delta_row, has_bias;
  const float *x, *delta;
  double *norms;
} dense_norms_job;

// gradient[f] = Σ_i shares[i]·Σ_q δ[i][q][f]. A task is unit_block units.
// If `places` is not null, unit f goes to gradient[places[f]], or nowhere if that is negative.
typedef struct {
  int64_t rows, windows, units, unit_block, delta_row, accumulate;
  const float *delta, *shares;
  const int32_t *places;
  float *gradient;
} bias_job;

// One vector's worth of a patch: where it starts in the image and in a filter, and its live lanes.
typedef struct { int32_t image, filter, lanes; } slot;

// The responses that one pool window covers, as half-open ranges.
typedef struct { int32_t top, bottom, left, right; } window;

// A term of a sparse sum: value times the floats at offset.
typedef struct { int32_t offset; float value; } entry;

// Convolution fused with ReLU and pool. Images are already padded. A patch is `segments` runs of
// `segment` floats, image_line apart.
typedef struct {
  int64_t rows, row_block, filter_block, group;
  int64_t filters, segments, segment, image_line, image_size, image_row;
  int64_t positions, positions_across, window_count, slot_count;
  int64_t out_row, relu, has_bias, accumulate; // out_row is the stride of out, delta and winners
  const int32_t *patch_starts;                 // [positions]
  const window *windows;
  const slot *slots;
  const float *images, *weights, *bias, *delta, *shares;
  int32_t *winners; // [rows][window_count][filters]: the position that each maximum came from
  float *out, *gradient;
  double *norms;
  // The unpadded input: `lines` runs of `line` floats, starting at `corner` of the padded image.
  int64_t lines, line, corner, in_row;
  const float *mask;
  float *in_gradient;
} conv_job;

// Where an image goes inside a border of zeros: `lines` runs of `line` floats, `pitch` apart from `corner` on, in
// `size` floats. A size of 0 means that it needs no border.
typedef struct { int64_t lines, line, pitch, corner, size; } frame;

// Output pixels that share their filters. Each is a patch of `segments` runs of `segment` floats, a pitch apart, times
// the filters from `weights` on. Those are packed a panel at a time, as [patch and bias][the panel's width].
typedef struct { int64_t first, positions, segments, segment, weights; } phase;

// A convolution without a pool, or its gradient in x, which is one of δ with the flipped filters.
// A task is one example and panel_block panels of the output's channels.
typedef struct {
  int64_t channels, panel_block, phase_count, has_bias, relu, in_row, out_row;
  int64_t paired; // the filters' layout of convolve.h for narrow outputs
  // For winograd.h: the floats in a line of the output, its lines, and any bias.
  int64_t out_line, out_lines;
  const float *bias;
  frame frame;
  const phase *phases;
  const int32_t *starts, *targets; // of each position, in the framed input and in the output
  const int32_t *taps;             // the offset of each value in a patch
  const float *in, *weights, *mask;
  float *out;
  // For each example's own gradient: δ is laid out as the output, and the gradient as the weights.
  const float *delta;
  int64_t gradient_row;
  float *gradients;
  double *squares; // [example][panel]: the parts of ‖gradient‖²
} convolve_job;

// GroupNorm. A task is one example. Its moments are each channel's mean and then its 1/deviation, and its sums the
// gradients of the scale and then of the shift. Null pointers switch parts off.
typedef struct {
  int64_t positions, channels, groups, relu, masked, row, moments_row, sums_row;
  double epsilon;
  const float *x, *scale, *shift, *delta;
  float *moments, *sums, *out;
} norm_job;

// out = f(x), f′(x)·other or x + other; then ReLU, and zero where mask ≤ 0. A task is row_block rows.
typedef struct {
  int64_t rows, row_block, width, stride, function, relu;
  float leak; // multiplies f where x is not positive
  const float *x, *other, *mask;
  float *out;
} elementwise_job;

// The functions of ops.Functions. Each has a `value` and a `slope` in activations.h.
#define ACTIVATIONS(X) \
  X(relu) X(tanh) X(gelu) X(softplus) X(leakyrelu) X(elu) X(relu6) X(sigmoid) X(silu) X(hardsigmoid) X(hardswish)
#define SPELL(name) #name " "
#define ACTIVATION_NAMES ACTIVATIONS(SPELL)

// out = (x·times + plus)·scale + shift; then ReLU, and zero where mask ≤ 0. Each of the four has an entry for each of
// `channels` values in a row, and null leaves it out. Each example has its own scale if scale_row is not 0.
// For the sums, `out` takes Σ δ·(x·times + plus) and shift_sums Σ δ, over the positions. A task is one example.
typedef struct {
  int64_t positions, channels, relu, row, scale_row, sums_row;
  const float *x, *times, *plus, *scale, *shift, *mask, *delta;
  float *out, *shift_sums;
} scaling_job;

// A convolution in groups of `depth` channels. Its weights, and each example's own gradient, are laid out as
// [depth][tap][filter] and then the bias. A task is one example.
typedef struct {
  int64_t height, width, channels, down, across, filters, depth, size, stride, pad, has_bias, relu;
  int64_t in_row, out_row, gradient_row;
  const float *x, *weights, *delta, *mask;
  float *out;
} grouped_job;

// The means of windows over images `across` pixels wide, or their gradient. A task is one example.
typedef struct {
  int64_t channels, across, window_count, divisor, in_size, in_row, out_row;
  const window *windows;
  const float *x, *delta; // x is the mask of a gradient
  float *out;
} mean_pool_job;

// What differs between steps.
typedef struct {
  int64_t step, halted;
} step_state;

// target += Σ scalars[k]·vectors[k] + deviation·noise, or = to replace. A task is `block` coordinates.
typedef struct {
  int64_t size, block, terms, replace, laplace;
  uint64_t seed;
  const step_state *state;
  const float *vectors[4], *scalars[4], *deviation;
  float *target;
  const float *drift; // if not null, drift_sums[task] += {Σ drift², Σ drift·noise}
  double *drift_sums;
} update_job;

// A plan.Adam, with its four scalars. A task is `block` coordinates.
typedef struct {
  int64_t size, block;
  float epsilon;
  const step_state *state;
  const float *scalars, *source;
  float *target, *first, *second;
} adam_job;

// As in plan/planner.go, and random.Trials.
enum { ROOT_REMAINING, ROOT_SHARE, NATS_PER_ERROR, PLAN_RATE, SCALE_RATE, CORRECTION, TRIAL_STREAM = 13 };
#define FIRST_DECAY 0.9
#define SECOND_DECAY 0.999
#define ADAM_EPSILON 1e-8f

typedef struct { float *value, *first, *second; } moved;

// A plan.Planner. A task is `block` coordinates, and adds its parts of ‖d‖², ⟨d, ε⟩ and ‖u‖² to three of the sums.
typedef struct {
  int64_t size, block, hidden, examples;
  uint64_t seed;
  const step_state *state;
  const float *scalars, *deviation, *gradient;
  float *path, *trial, *trial_noise;
  moved plan, log_share;
  double *sums;
} planner_job;

// The parts of a plan.BlurredLoss that go over the last layer's inputs h.
typedef struct {
  int64_t rows, width, stride, block, accumulate;
  float weight;
  const float *h, *deviation, *pulls;
  float *variances, *out;
} blur_job;

// sums[task] = Σ x² over the task's `block` coordinates.
typedef struct {
  int64_t size, block;
  const float *x;
  double *sums;
} squares_job;

// Multiply-adds on a tile of registers, and nothing else. The scratch takes their result.
typedef struct {
  int64_t rounds;
} peak_job;

typedef enum {
  PRODUCT, PACKED_PRODUCT, MARK_NONZEROS, TRANSPOSE, DENSE_NORMS, BIAS_GRADIENT,
  CONV_FORWARD, CONV_BACKWARD, CONV_NORMS, CONV_GRADIENT, CONV_PAIRS,
  CONVOLVE, WINOGRAD, OWN_GRADIENTS, NORM_FORWARD, NORM_BACKWARD,
  SCALE, SCALING_SUMS, GROUPED_FORWARD, GROUPED_BACKWARD, GROUPED_GRADIENTS,
  ACTIVATE, ACTIVATE_BACKWARD, ADD, MEAN_POOL, MEAN_POOL_BACKWARD,
  UPDATE, ADAM, SQUARES, PEAK,
  DRAW_TRIAL, REPLAN, BLUR_ROWS, BLUR_BACKWARD, BLUR_COLUMNS,
} kernel;

typedef struct {
  int lanes, panel; // floats in a vector, and columns in a packed panel
  void (*run)(kernel, const void *job, int64_t task, void *scratch);
} kernel_set;

extern const kernel_set portable_kernels, avx2_kernels, avx512_kernels;

void run_task(const kernel_set *, kernel, const void *job, int64_t task, void *scratch);
