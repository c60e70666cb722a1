// The update, with its noise drawn in place. random.Normal and random.Laplace define the streams.

enum {
  STREAMS = 3,                // vectors of counters that go through Philox side by side, since each round waits for the last
  COUNTERS = NOISE_GROUP / 4, // of a group: output i of counter j is its coordinate i·COUNTERS + j
};

INLINE void philox(uvec streams[STREAMS][4], uint64_t seed) {
  uint32_t key0 = seed, key1 = seed >> 32;
  UNROLL for (int round = 0; round < 10; round++, key0 += 0x9E3779B9, key1 += 0xBB67AE85) {
    UNROLL for (int s = 0; s < STREAMS; s++) {
      uvec *words = streams[s], high0, low0, high1, low1;
      multiply_wide(words[0], 0xD2511F53, &high0, &low0);
      multiply_wide(words[2], 0xCD9E8D57, &high1, &low1);
      words[0] = high1 ^ words[1] ^ key0;
      words[1] = low1;
      words[2] = high0 ^ words[3] ^ key1;
      words[3] = low0;
    }
  }
}

// ln x = e·ln 2 + 2·atanh((m − 1)/(m + 1)), for x = m·2^e with m in [√½, √2).
INLINE vec logarithm(vec x) {
  const int32_t root_half = 0x3f3504f3;
  const ivec exponent = ((ivec)x - root_half) >> 23;
  const vec mantissa = (vec)((uvec)x - ((uvec)exponent << 23)), s = (mantissa - 1) / (mantissa + 1);
  const vec series = s * POLYNOMIAL(s * s, 2, 2.f / 3, 2.f / 5, 2.f / 7, 2.f / 9);
  return multiply_add(to_float(exponent), splat(0.69314718f), series);
}

INLINE vec exponential(uvec word) { return -logarithm(to_float((ivec)(word >> 1 | 1)) * 0x1p-31f); }

INLINE vec laplace(uvec word) { return exponential(word) * choose((word & 1) != 0, splat(-0.70710678f), splat(0.70710678f)); }

// Box and Muller: two normals from two words. The angle is reduced to within π/4 of an axis.
INLINE void normal_pair(uvec radial, uvec angular, vec *first, vec *second) {
  const vec radius = square_root(2 * exponential(radial));
  const ivec ticks = (ivec)(angular >> 8), quarter = (ticks + (1 << 21)) >> 22;
  const vec x = to_float(ticks - (quarter << 22)) * (6.2831853f * 0x1p-24f);
  const vec sine = x * POLYNOMIAL(x * x, 1, -1.f / 6, 1.f / 120, -1.f / 5040, 1.f / 362880);
  const vec cosine = POLYNOMIAL(x * x, 1, -1.f / 2, 1.f / 24, -1.f / 720, 1.f / 40320);
  const ivec odd = (quarter & 1) != 0;
  const vec signed_radius = choose((quarter & 2) != 0, -radius, radius);
  *first = signed_radius * choose(odd, -sine, cosine);
  *second = signed_radius * choose(odd, cosine, sine);
}

// The four draws of each of STREAMS·LANES counters.
INLINE void draw(vec noise[STREAMS][4], uint64_t seed, uint32_t stream, int laplacian, uint64_t step, uint32_t counter) {
  const uvec zero = {0};
  uvec words[STREAMS][4];
  UNROLL for (int s = 0; s < STREAMS; s++) {
    words[s][0] = (uvec)lane_numbers() + (counter + s * LANES), words[s][1] = zero + stream;
    words[s][2] = zero + (uint32_t)step, words[s][3] = zero + (uint32_t)(step >> 32);
  }
  philox(words, seed);
  if (laplacian) {
    UNROLL for (int s = 0; s < STREAMS; s++) UNROLL for (int i = 0; i < 4; i++) noise[s][i] = laplace(words[s][i]);
  } else {
    UNROLL for (int s = 0; s < STREAMS; s++) UNROLL for (int i = 0; i < 4; i += 2)
      normal_pair(words[s][i], words[s][i + 1], &noise[s][i], &noise[s][i + 1]);
  }
}

// ‖d‖² and ⟨d, ε⟩, in float64 throughout.
typedef struct { dvec squares[2], products[2]; } drift_sums;

INLINE void add_drift(drift_sums *sums, vec drift, vec noise) {
  UNROLL for (int half = 0; half < 2; half++) {
    const dvec d = widen(drift, half);
    sums->squares[half] = wide_multiply_add(d, d, sums->squares[half]);
    sums->products[half] = wide_multiply_add(d, widen(noise, half), sums->products[half]);
  }
}

// Updates coordinates [first, end). If `sums` is not null, it measures the drift against their draws.
INLINE void update_run(const update_job *shared, int64_t first, int64_t end, drift_sums *sums) {
  const update_job job = *shared;
  const uint64_t step = job.state->step;
  const float deviation = job.deviation ? *job.deviation : 0;
  for (uint64_t counters = first / 4; counters / COUNTERS * NOISE_GROUP < (uint64_t)end; counters += STREAMS * LANES) {
    vec noise[STREAMS][4];
    if (deviation != 0) draw(noise, job.seed, 0, job.laplace, step, counters);
    else UNROLL for (int s = 0; s < STREAMS; s++) UNROLL for (int i = 0; i < 4; i++) noise[s][i] = splat(0);
    UNROLL for (int s = 0; s < STREAMS; s++) UNROLL for (int output = 0; output < 4; output++) {
      const uint64_t counter = counters + s * LANES;
      const int64_t at = counter / COUNTERS * NOISE_GROUP + output * COUNTERS + counter % COUNTERS;
      if (at >= end) continue;
      if (sums && at + LANES <= end) add_drift(sums, load(job.drift + at), noise[s][output]);
      else if (sums) add_drift(sums, keep_first(load(job.drift + at), end - at), noise[s][output]);
      vec increment = deviation * noise[s][output];
      for (int k = 0; k < job.terms; k++)
        increment = multiply_add(splat(*job.scalars[k]), load(job.vectors[k] + at), increment);
      store_first(job.target + at, job.replace ? increment : load(job.target + at) + increment, end - at);
    }
  }
}

KERNEL void update(const update_job *job, int64_t task) {
  const int64_t first = task * job->block, end = least(first + job->block, job->size);
  if (job->state->halted) return;
  if (!job->drift) return update_run(job, first, end, 0);
  drift_sums sums = {0};
  update_run(job, first, end, &sums);
  const dvec squares = sums.squares[0] + sums.squares[1], products = sums.products[0] + sums.products[1];
  for (int lane = 0; lane < LANES / 2; lane++)
    job->drift_sums[2 * task] += squares[lane], job->drift_sums[2 * task + 1] += products[lane];
}

KERNEL void adam(const adam_job *shared, int64_t task) {
  const adam_job job = *shared;
  if (job.state->halted) return;
  const float first_weight = job.scalars[0], second_weight = job.scalars[1];
  const float rate = job.scalars[2], correction = job.scalars[3];
  for (int64_t at = task * job.block; at < least((task + 1) * job.block, job.size); at += LANES) {
    const vec u = load(job.source + at);
    const vec first = (1 - first_weight) * load(job.first + at) + first_weight * u;
    const vec second = (1 - second_weight) * load(job.second + at) + second_weight * u * u;
    const vec moved = load(job.target + at) - rate * (first / (correction * square_root(second) + job.epsilon));
    store_first(job.first + at, first, job.size - at);
    store_first(job.second + at, second, job.size - at);
    store_first(job.target + at, moved, job.size - at);
  }
}
