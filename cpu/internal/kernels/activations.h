// Operations that go value by value. NaN goes through each, so that divergence shows.
// Rows are padded to whole vectors, so these write whole vectors.

INLINE vec magnitude(vec z) { return (vec)((ivec)z & 0x7fffffff); }

// e^−x = 2^−n·e^r for x ≥ 0, with |r| ≤ ½·ln 2. It is 0 where it would be subnormal.
INLINE vec decay(vec x) {
  const vec shifted = multiply_add(x, splat(1.44269504f), splat(0x1.8p23f)), n = shifted - 0x1.8p23f;
  const vec r = multiply_add(n, splat(1.42860677e-6f), multiply_add(n, splat(0.693145752f), -x)); // ln 2 in two parts
  const vec series = POLYNOMIAL(r, 1, 1, 1.f / 2, 1.f / 6, 1.f / 24, 1.f / 120, 1.f / 720, 1.f / 5040);
  return keep(~(x > 87), series * (vec)((127 - (uvec)shifted) << 23));
}

INLINE vec relu_value(vec z) { return relu(z); }
INLINE vec relu_slope(vec z) { return keep(z > 0, splat(1)); }

INLINE vec tanh_value(vec z) {
  const vec e = decay(2 * magnitude(z)), size = (1 - e) / (1 + e); // which loses its digits near 0
  const vec series = z * POLYNOMIAL(z * z, 1, -1.f / 3, 2.f / 15, -17.f / 315, 62.f / 2835);
  return choose(magnitude(z) < 0.3f, series, choose(z < 0, -size, size));
}

INLINE vec tanh_slope(vec z) {
  const vec e = decay(2 * magnitude(z));
  return 4 * e / ((1 + e) * (1 + e));
}

// Φ(z), given e^(−z²/2). Φ(−|z|)/(t·e^(−z²/2)) is smooth in t = 1/(1 + |z|/4), and this is its least-squares fit.
INLINE vec normal_distribution(vec z, vec bell) {
  const vec t = 4 / (4 + magnitude(z));
  const vec tail = t * bell * POLYNOMIAL(t - 0.5f, 0.188821293f, 0.303948415f, 0.387134068f, 0.373034277f,
                                         0.241756682f, 0.0604478119f, -0.0586834992f, -0.0502279938f, 0.0261691294f);
  return choose(z < 0, tail, 1 - tail);
}

INLINE vec gelu_value(vec z) { return z * normal_distribution(z, decay(z * z / 2)); }

INLINE vec gelu_slope(vec z) {
  const vec bell = decay(z * z / 2);
  return normal_distribution(z, bell) + z * bell * 0.39894228f;
}

// max(z, 0) + ln(1 + e), for e = e^−|z|. The logarithm is 2·atanh(e/(2 + e)).
INLINE vec softplus_value(vec z) {
  const vec e = decay(magnitude(z)), s = e / (2 + e);
  return relu(z) + s * POLYNOMIAL(s * s, 2, 2.f / 3, 2.f / 5, 2.f / 7, 2.f / 9, 2.f / 11, 2.f / 13);
}

INLINE vec softplus_slope(vec z) {
  const vec e = decay(magnitude(z));
  return choose(z < 0, e, splat(1)) / (1 + e);
}

INLINE vec leakyrelu_value(vec z) { return z; }
INLINE vec leakyrelu_slope(vec z) { return splat(1); }

INLINE vec elu_value(vec z) { // e^z − 1 loses its digits near 0
  const vec series = z * POLYNOMIAL(z, 1, 1.f / 2, 1.f / 6, 1.f / 24, 1.f / 120, 1.f / 720, 1.f / 5040);
  return choose(z > 0, z, choose(z > -0.3f, series, decay(magnitude(z)) - 1));
}

INLINE vec elu_slope(vec z) { return choose(z > 0, splat(1), decay(magnitude(z))); }

INLINE vec relu6_value(vec z) { return choose(z > 6, splat(6), relu(z)); }
INLINE vec relu6_slope(vec z) { return keep((z > 0) & (z < 6), splat(1)); }

INLINE vec sigmoid_value(vec z) { return softplus_slope(z); }
INLINE vec sigmoid_slope(vec z) { return tanh_slope(z / 2) / 4; }

INLINE vec silu_value(vec z) { return z * sigmoid_value(z); }
INLINE vec silu_slope(vec z) { return sigmoid_value(z) + z * sigmoid_slope(z); }

INLINE vec hardsigmoid_value(vec z) { return relu6_value(z + 3) * (1.f / 6); }
INLINE vec hardsigmoid_slope(vec z) { return keep(magnitude(z) < 3, splat(1.f / 6)); }

INLINE vec hardswish_value(vec z) { return z * hardsigmoid_value(z); }
INLINE vec hardswish_slope(vec z) { return hardsigmoid_value(z) + z * hardsigmoid_slope(z); }

INLINE vec leaked(vec y, vec z, float leak) { return choose(z > 0, y, y * leak); }

#define EACH_VECTOR(job, task, at)                                                                 \
  for (int64_t row = task * job.row_block; row < least((task + 1) * job.row_block, job.rows); row++) \
    for (int64_t at = row * job.stride; at < row * job.stride + job.width; at += LANES)

KERNEL void activate(const elementwise_job *shared, int64_t task) {
  const elementwise_job job = *shared;
  int function = 0;
#define APPLY(name)                                            \
  if (job.function == function++) EACH_VECTOR(job, task, at) { \
    const vec z = load(job.x + at);                            \
    store(job.out + at, leaked(name##_value(z), z, job.leak)); \
  }
  ACTIVATIONS(APPLY)
}

KERNEL void activate_backward(const elementwise_job *shared, int64_t task) {
  const elementwise_job job = *shared;
  int function = 0;
#define PULL_BACK(name)                                                               \
  if (job.function == function++) EACH_VECTOR(job, task, at) {                        \
    const vec z = load(job.x + at);                                                   \
    store(job.out + at, leaked(name##_slope(z), z, job.leak) * load(job.other + at)); \
  }
  ACTIVATIONS(PULL_BACK)
}

KERNEL void add(const elementwise_job *shared, int64_t task) {
  const elementwise_job job = *shared;
  EACH_VECTOR(job, task, at) {
    const vec sum = load(job.x + at) + load(job.other + at);
    store(job.out + at, job.relu ? relu(sum) : job.mask ? keep(load(job.mask + at) > 0, sum) : sum);
  }
}
