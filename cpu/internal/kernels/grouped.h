// Convolutions in groups. Each is a sum of `depth` depthwise ones, a vector of filters at a time: the k-th is over an
// image that has, in each filter's place, the k-th channel of that filter's group.

INLINE int is_depthwise(const grouped_job *job) { return job->depth == 1 && job->filters == job->channels; }

INLINE int64_t filters_in_group(const grouped_job *job) { return job->filters * job->depth / job->channels; }

// Returns that image, which it builds in the scratch.
INLINE const float *kth_channels(const grouped_job *job, const float *x, int64_t k, float *scratch) {
  if (is_depthwise(job)) return x;
  const int64_t together = filters_in_group(job), groups = job->height * job->width * job->channels / job->depth;
  for (int64_t group = 0; group < groups; group++) // spare lanes fall on later groups, or on the scratch's slack
    for (int64_t f = 0; f < together; f += LANES) store(scratch + group * together + f, splat(x[group * job->depth + k]));
  return scratch;
}

// The taps along one side that fall inside the image, for the window at a place.
typedef struct { int64_t origin, first, end; } reach;

INLINE reach reach_of(const grouped_job *job, int64_t place, int64_t side) {
  const int64_t origin = place * job->stride - job->pad;
  return (reach){origin, origin < 0 ? -origin : 0, least(job->size, side - origin)};
}

// Runs the statement for each tap of the window at (i, j), with the offsets `pixel` in the image and `tap` in a filter.
#define EACH_TAP(job, i, j, ...)                                                                    \
  {                                                                                                 \
    const reach down = reach_of(&job, i, job.height), across = reach_of(&job, j, job.width);        \
    for (int64_t y = down.first; y < down.end; y++)                                                 \
      for (int64_t x = across.first; x < across.end; x++) {                                         \
        const int64_t pixel = (down.origin + y) * job.width + across.origin + x;                    \
        const int64_t tap = (y * job.size + x) * job.filters;                                       \
        __VA_ARGS__                                                                                 \
      }                                                                                             \
  }

// Scratch: an image with a channel for each filter, and a vector.
KERNEL void grouped_forward(const grouped_job *shared, int64_t row, float *scratch) {
  enum { CHAINS = 4 };
  const grouped_job job = *shared;
  const int64_t slice = job.size * job.size * job.filters;
  for (int64_t k = 0; k < job.depth; k++) {
    const float *image = kth_channels(&job, job.x + row * job.in_row, k, scratch), *weights = job.weights + k * slice;
    const float *bias = job.has_bias ? job.weights + job.depth * slice : 0;
    float *out = job.out + row * job.out_row;
    for (int64_t i = 0; i < job.down; i++)
      for (int64_t j = 0; j < job.across; j++, out += job.filters)
        for (int64_t f = 0; f < job.filters; f += CHAINS * LANES) {
          vec sums[CHAINS];
          int64_t at[CHAINS]; // spare chains repeat the first
          UNROLL for (int v = 0; v < CHAINS; v++) {
            at[v] = f + v * LANES < job.filters ? f + v * LANES : f;
            sums[v] = k > 0 ? load(out + at[v]) : bias ? load(bias + at[v]) : splat(0);
          }
          EACH_TAP(job, i, j, UNROLL for (int v = 0; v < CHAINS; v++) sums[v] =
                     multiply_add(load(image + pixel * job.filters + at[v]), load(weights + tap + at[v]), sums[v]););
          UNROLL for (int v = 0; v < CHAINS; v++)
            store_first(out + at[v], job.relu && k == job.depth - 1 ? relu(sums[v]) : sums[v], job.filters - at[v]);
        }
  }
}

KERNEL void grouped_backward(const grouped_job *shared, int64_t row) {
  const grouped_job job = *shared;
  const int64_t size = job.height * job.width * job.channels, together = filters_in_group(&job);
  const int64_t slice = job.size * job.size * job.filters;
  const float *delta = job.delta + row * job.out_row;
  float *gradient = job.out + row * job.in_row;
  memset(gradient, 0, 4 * size);
  for (int64_t i = 0; i < job.down; i++)
    for (int64_t j = 0; j < job.across; j++, delta += job.filters) EACH_TAP(job, i, j, {
      float *to = gradient + pixel * job.channels;
      for (int64_t f = 0; is_depthwise(&job) && f < job.filters; f += LANES)
        store_first(to + f, multiply_add(load(delta + f), load(job.weights + tap + f), load(to + f)), job.filters - f);
      for (int64_t channel = 0; !is_depthwise(&job) && channel < job.channels; channel++) {
        const int64_t first = channel / job.depth * together;
        const float *weights = job.weights + channel % job.depth * slice + tap + first;
        vec sum = splat(0);
        for (int64_t f = 0; f < together; f += LANES)
          sum += keep_first(load(delta + first + f) * load(weights + f), least(LANES, together - f));
        to[channel] += sum_lanes(sum);
      }
    });
  for (int64_t at = 0; job.mask && at < size; at += LANES)
    store(gradient + at, keep(load(job.mask + row * job.in_row + at) > 0, load(gradient + at)));
}

// Each line of the output is summed by itself, which keeps a large image's sums exact enough.
// Scratch: one slice of the weights, and then as for grouped_forward.
KERNEL void grouped_gradients(const grouped_job *shared, int64_t row, float *of_line) {
  const grouped_job job = *shared;
  const int64_t slice = job.size * job.size * job.filters;
  float *gradient = job.out + row * job.gradient_row;
  memset(gradient, 0, 4 * job.depth * slice);
  for (int64_t k = 0; k < job.depth; k++, gradient += slice) {
    const float *image = kth_channels(&job, job.x + row * job.in_row, k, of_line + slice);
    const float *delta = job.delta + row * job.out_row;
    for (int64_t i = 0; i < job.down; i++) {
      memset(of_line, 0, 4 * slice);
      for (int64_t j = 0; j < job.across; j++, delta += job.filters) EACH_TAP(job, i, j, {
        for (int64_t f = 0; f < job.filters; f += LANES) {
          const vec sum = multiply_add(load(delta + f), load(image + pixel * job.filters + f), load(of_line + tap + f));
          store_first(of_line + tap + f, sum, job.filters - f);
        }
      });
      for (int64_t at = 0; at < slice; at += LANES) store_first(gradient + at, load(gradient + at) + load(of_line + at), slice - at);
    }
  }
  for (int64_t f = 0; job.has_bias && f < job.filters; f += LANES)
    store_first(gradient + f, sum_windows(job.delta + row * job.out_row + f, job.down * job.across, job.filters), job.filters - f);
}
