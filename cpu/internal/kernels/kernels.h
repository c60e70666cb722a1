// The kernels, compiled once for each instruction set by the set_*.c files.
#include "polynomial.h"
#include "product.h"
#include "sparse.h"
#include "sums.h"
#include "conv_forward.h"
#include "conv_backward.h"
#include "pairs.h"
#include "convolve.h"
#include "winograd.h"
#include "norm.h"
#include "scaling.h"
#include "grouped.h"
#include "activations.h"
#include "mean_pool.h"
#include "update.h"
#include "planner.h"

KERNEL void run(kernel which, const void *job, int64_t task, void *scratch) {
  switch (which) {
  case PRODUCT:
  case PACKED_PRODUCT: (((const product_job *)job)->marks ? sparse_product : product)(job, task, scratch, which == PRODUCT); break;
  case MARK_NONZEROS: mark_nonzeros(job, task); break;
  case TRANSPOSE: transpose_rows(job, task); break;
  case DENSE_NORMS: dense_norms(job, task); break;
  case BIAS_GRADIENT: bias_gradient(job, task); break;
  case CONV_FORWARD: conv_forward(job, task, scratch); break;
  case CONV_BACKWARD: conv_backward(job, task, scratch); break;
  case CONV_NORMS: conv_norms(job, task, scratch); break;
  case CONV_GRADIENT: conv_gradient(job, task, scratch); break;
  case CONV_PAIRS: conv_pairs(job, task, scratch); break;
  case CONVOLVE: convolve(job, task, scratch); break;
  case WINOGRAD: winograd(job, task, scratch); break;
  case OWN_GRADIENTS: own_gradients(job, task, scratch); break;
  case NORM_FORWARD: norm_forward(job, task, scratch); break;
  case NORM_BACKWARD: norm_backward(job, task, scratch); break;
  case SCALE: scale_values(job, task); break;
  case SCALING_SUMS: scaling_sums(job, task, scratch); break;
  case GROUPED_FORWARD: grouped_forward(job, task, scratch); break;
  case GROUPED_BACKWARD: grouped_backward(job, task); break;
  case GROUPED_GRADIENTS: grouped_gradients(job, task, scratch); break;
  case ACTIVATE: activate(job, task); break;
  case ACTIVATE_BACKWARD: activate_backward(job, task); break;
  case ADD: add(job, task); break;
  case MEAN_POOL: mean_pool(job, task); break;
  case MEAN_POOL_BACKWARD: mean_pool_backward(job, task); break;
  case UPDATE: update(job, task); break;
  case ADAM: adam(job, task); break;
  case SQUARES: squares(job, task); break;
  case DRAW_TRIAL: draw_trial(job, task); break;
  case REPLAN: replan(job, task); break;
  case BLUR_ROWS: blur_rows(job, task); break;
  case BLUR_BACKWARD: blur_backward(job, task); break;
  case BLUR_COLUMNS: blur_columns(job, task, scratch); break;
  case PEAK: peak(job, scratch); break;
  }
}

const kernel_set KERNEL_SET = {LANES, PANEL, run};
