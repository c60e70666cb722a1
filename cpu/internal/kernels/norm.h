// GroupNorm on images of [position][channel]. All sums are taken by channel first, a vector of channels at a time.

// firsts[c] = Σ a and seconds[c] = Σ a·(x − mean[c]), where a is δ, or x − mean[c] if δ is null.
// They are summed in float32 over short runs, and in float64 between those.
INLINE void sum_channels(const norm_job *job, const float *x, const float *delta, const float *mean, double *firsts,
                         double *seconds) {
  enum { RUN = 128, CHAINS = 4 };
  const int64_t channels = job->channels;
  memset(firsts, 0, 8 * channels), memset(seconds, 0, 8 * channels);
  for (int64_t start = 0; start < job->positions; start += RUN) {
    const int64_t end = least(start + RUN, job->positions) * channels;
    for (int64_t c = 0; c < channels; c += LANES) {
      const vec centre = load(mean + c);
      vec first[CHAINS] = {0}, second[CHAINS] = {0};
      for (int64_t at = start * channels + c; at < end;) {
        UNROLL for (int k = 0; k < CHAINS; k++, at += channels) {
          if (at >= end) break;
          const vec centred = load(x + at) - centre, a = delta ? load(delta + at) : centred;
          first[k] += a, second[k] = multiply_add(a, centred, second[k]);
        }
      }
      float run[2][LANES];
      store(run[0], first[0] + first[1] + (first[2] + first[3]));
      store(run[1], second[0] + second[1] + (second[2] + second[3]));
      for (int64_t lane = 0; lane < least(LANES, channels - c); lane++)
        firsts[c + lane] += run[0][lane], seconds[c + lane] += run[1][lane];
    }
  }
}

// Each channel gets the mean over its group's values, from the channels' sums.
INLINE void average_groups(const norm_job *job, double *sums) {
  const int64_t size = job->channels / job->groups;
  for (double *group = sums; group < sums + job->channels; group += size) {
    double total = 0;
    for (int64_t c = 0; c < size; c++) total += group[c];
    for (int64_t c = 0; c < size; c++) group[c] = total / (size * job->positions);
  }
}

// Stores the vectors of an image's pixels in order. Spare lanes fall on later pixels, unless there are too few.
#define EACH_CHANNEL_VECTOR(job, out, at, c, ...)                                   \
  for (int64_t pixel = 0, size = job.positions * job.channels; pixel < size; pixel += job.channels) \
    for (int64_t c = 0, at = pixel; c < job.channels; c += LANES, at += LANES) store_first(out + at, (__VA_ARGS__), size - at)

// Scratch: 2 doubles and 2 floats for each channel.
KERNEL void norm_forward(const norm_job *shared, int64_t row, double *firsts) {
  const norm_job job = *shared;
  const float *x = job.x + row * job.row;
  double *seconds = firsts + job.channels;
  float *mean = job.moments + row * job.moments_row, *inverse = mean + job.channels;
  float *factor = (float *)(seconds + job.channels), *shift = factor + job.channels;
  // The first round finds the mean. The second takes the variance about it, and what rounding left of the mean.
  memset(mean, 0, 4 * job.channels);
  for (int round = 0; round < 2; round++) {
    sum_channels(&job, x, 0, mean, firsts, seconds);
    average_groups(&job, firsts);
    for (int64_t c = 0; c < job.channels; c++) mean[c] += firsts[c];
  }
  average_groups(&job, seconds);
  for (int64_t c = 0; c < job.channels; c++) {
    const double variance = seconds[c] - firsts[c] * firsts[c]; // if it overflowed, NaN must show
    inverse[c] = variance * 0 + 1 / __builtin_sqrt((variance < 0 ? 0 : variance) + job.epsilon);
    factor[c] = job.scale ? inverse[c] * job.scale[c] : inverse[c];
    shift[c] = job.shift ? job.shift[c] : 0;
  }
  EACH_CHANNEL_VECTOR(job, job.out + row * job.row, at, c, ({
    const vec y = multiply_add(load(x + at) - load(mean + c), load(factor + c), load(shift + c));
    job.relu ? relu(y) : y;
  }));
}

// The example's gradients of the scale and the shift, and then ∂x = (u − mean(u) − x̂·mean(u·x̂))/deviation for
// u = scale·δ. Scratch: 2 doubles and 3 floats for each channel.
KERNEL void norm_backward(const norm_job *shared, int64_t row, double *firsts) {
  const norm_job job = *shared;
  const float *x = job.x + row * job.row, *delta = job.delta + row * job.row;
  const float *mean = job.moments + row * job.moments_row, *inverse = mean + job.channels;
  double *seconds = firsts + job.channels;
  float *of_delta = (float *)(seconds + job.channels), *of_x = of_delta + job.channels, *offset = of_x + job.channels;
  sum_channels(&job, x, delta, mean, firsts, seconds);
  for (int64_t c = 0; c < job.channels; c++) {
    const float scale = job.scale ? job.scale[c] : 1;
    seconds[c] *= inverse[c];
    if (job.scale) job.sums[row * job.sums_row + c] = seconds[c];
    if (job.shift) job.sums[row * job.sums_row + job.channels + c] = firsts[c];
    firsts[c] *= scale, seconds[c] *= scale, of_delta[c] = scale * inverse[c];
  }
  if (!job.out) return;
  average_groups(&job, firsts), average_groups(&job, seconds);
  for (int64_t c = 0; c < job.channels; c++)
    offset[c] = -firsts[c] * inverse[c], of_x[c] = -seconds[c] * inverse[c] * inverse[c];
  EACH_CHANNEL_VECTOR(job, job.out + row * job.row, at, c, ({
    const vec rest = multiply_add(load(x + at) - load(mean + c), load(of_x + c), load(offset + c));
    const vec gradient = multiply_add(load(delta + at), load(of_delta + c), rest);
    job.masked ? keep(load(x + at) > 0, gradient) : gradient;
  }));
}
