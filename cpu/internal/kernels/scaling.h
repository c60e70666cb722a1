// Scales and shifts, a vector of channels at a time. They serve every operation that multiplies value by value.

KERNEL void scale_values(const scaling_job *shared, int64_t row) {
  const scaling_job job = *shared;
  const float *x = job.x + row * job.row, *scale = job.scale ? job.scale + row * job.scale_row : 0;
  EACH_CHANNEL_VECTOR(job, job.out + row * job.row, at, c, ({
    vec y = load(x + at);
    if (job.times) y *= load(job.times + c);
    if (job.plus) y += load(job.plus + c);
    if (scale) y *= load(scale + c);
    if (job.shift) y += load(job.shift + c);
    job.relu ? relu(y) : job.mask ? keep(load(job.mask + row * job.row + at) > 0, y) : y;
  }));
}

// The mask is laid out as the sums. Scratch: 2 doubles and a float for each channel.
KERNEL void scaling_sums(const scaling_job *shared, int64_t row, double *of_delta) {
  const scaling_job job = *shared;
  double *of_product = of_delta + job.channels;
  float *zeros = (float *)(of_product + job.channels);
  memset(zeros, 0, 4 * job.channels);
  sum_channels(&(norm_job){.positions = job.positions, .channels = job.channels}, job.x + row * job.row,
               job.delta + row * job.row, zeros, of_delta, of_product);
  for (int64_t c = 0, at = row * job.sums_row; c < job.channels; c++, at++) {
    const double sum = job.times ? of_product[c] * job.times[c] + of_delta[c] * job.plus[c] : of_product[c];
    if (job.out) job.out[at] = !job.mask || job.mask[at] > 0 ? sum : 0;
    if (job.shift_sums) job.shift_sums[at] = of_delta[c];
  }
}
