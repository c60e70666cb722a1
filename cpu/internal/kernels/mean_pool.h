// Mean pools, a vector of channels at a time.

INLINE float window_weight(const mean_pool_job *job, window w) {
  return 1.f / (job->divisor ? job->divisor : (w.bottom - w.top) * (w.right - w.left));
}

KERNEL void mean_pool(const mean_pool_job *shared, int64_t row) {
  const mean_pool_job job = *shared;
  const float *image = job.x + row * job.in_row;
  float *out = job.out + row * job.out_row;
  for (const window *w = job.windows; w < job.windows + job.window_count; w++, out += job.channels) {
    for (int64_t c = 0; c < job.channels; c += LANES) {
      vec sum = splat(0);
      for (int64_t y = w->top; y < w->bottom; y++)
        sum += sum_windows(image + (y * job.across + w->left) * job.channels + c, w->right - w->left, job.channels);
      store_first(out + c, sum * window_weight(&job, *w), job.channels - c);
    }
  }
}

KERNEL void mean_pool_backward(const mean_pool_job *shared, int64_t row) {
  const mean_pool_job job = *shared;
  const float *delta = job.delta + row * job.out_row;
  float *gradient = job.out + row * job.in_row;
  memset(gradient, 0, 4 * job.in_size);
  for (const window *w = job.windows; w < job.windows + job.window_count; w++, delta += job.channels) {
    const float weight = window_weight(&job, *w);
    for (int64_t y = w->top; y < w->bottom; y++) {
      for (int64_t x = w->left; x < w->right; x++) {
        float *pixel = gradient + (y * job.across + x) * job.channels;
        int64_t c = 0;
        for (; c + LANES <= job.channels; c += LANES) store(pixel + c, load(pixel + c) + weight * load(delta + c));
        for (; c < job.channels; c++) pixel[c] += weight * delta[c];
      }
    }
  }
  for (int64_t at = 0; job.x && at < job.in_size; at += LANES)
    store(gradient + at, keep(load(job.x + row * job.in_row + at) > 0, load(gradient + at)));
}
