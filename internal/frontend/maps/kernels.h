// The kernels, compiled once for each instruction set by the set_*.c files.
#include "jobs.h"

#define KERNEL static TARGET
typedef float vec __attribute__((vector_size(4 * LANES), aligned(4)));
typedef int ivec __attribute__((vector_size(4 * LANES), aligned(4)));

static inline int clamp(int x, int end) { return x < 0 ? 0 : x < end ? x : end - 1; }

// Four wavelets at a time. Opposite taps share their weights but for the odd filter's sign, which halves the work. The
// weights are [four wavelets][the taps up to the middle one][4 even, 4 odd], with the middle tap's halved.
KERNEL void filter(const job j, const float *weights, const vec *in, vec *out, vec *framed) {
  const int reach = j.size / 2, pitch = j.a.width + 2 * reach, plane = j.out.height * j.out.width;
  for (int channel = 0; channel < j.a.channels; channel++, in += j.a.height * j.a.width) {
    for (int y = 0; y < j.a.height + 2 * reach; y++)
      for (int x = 0; x < pitch; x++)
        framed[y * pitch + x] = in[clamp(y - reach, j.a.height) * j.a.width + clamp(x - reach, j.a.width)];
    for (int first = 0; first < j.wavelets; first += 4)
      for (int at = 0; at < plane; at++) {
        const vec *middle = framed + (at / j.out.width * j.stride + reach) * pitch + at % j.out.width * j.stride + reach;
        const float *w = weights + first * (j.size * j.size + 1);
        vec even[4] = {0}, odd[4] = {0};
        for (int y = -reach; y <= 0; y++)
          for (int x = -reach; x <= (y < 0 ? reach : 0); x++, w += 8) {
            const vec before = middle[y * pitch + x], after = middle[-y * pitch - x];
            const vec sum = before + after, difference = before - after;
            _Pragma("GCC unroll 4") for (int k = 0; k < 4; k++) even[k] += w[k] * sum, odd[k] += w[4 + k] * difference;
          }
        _Pragma("GCC unroll 4") for (int k = 0; k < 4; k++) {
          const int wavelet = channel * j.wavelets + first + k;
          if (j.modulus) out[wavelet * plane + at] = SQUARE_ROOT(even[k] * even[k] + odd[k] * odd[k]);
          else out[2 * wavelet * plane + at] = even[k], out[(2 * wavelet + 1) * plane + at] = odd[k];
        }
      }
  }
}

// out = Σ weights[i]·lines[i], for lines of `length` vectors.
KERNEL inline void combine(vec *out, const float *weights, int count, const vec *lines, int length) {
  for (int x = 0; x < length; x++) out[x] = (vec){0};
  for (int i = 0; i < count; i++)
    if (weights[i] != 0)
      for (int x = 0; x < length; x++) out[x] += weights[i] * lines[i * length + x];
}

// The weights are the two matrices, one after the other.
KERNEL void resample(const job j, const float *down, const vec *in, vec *out, vec *line) {
  const float *across = down + j.out.height * j.a.height;
  for (int channel = 0; channel < j.a.channels; channel++, in += j.a.height * j.a.width)
    for (int y = 0; y < j.out.height; y++) {
      combine(line, down + y * j.a.height, j.a.height, in, j.a.width);
      for (int x = 0; x < j.out.width; x++) {
        vec sum = {0};
        for (int i = 0; i < j.a.width; i++)
          if (across[x * j.a.width + i] != 0) sum += across[x * j.a.width + i] * line[i];
        *out++ = sum;
      }
    }
}

#define EACH_VALUE(expression)                                                        \
  for (int channel = 0; channel < j.out.channels; channel++) {                        \
    const vec *other = b + (j.b.channels > 1) * channel * j.b.height * j.b.width;     \
    for (int at = 0; at < plane; at++, other += j.b.height * j.b.width > 1) {         \
      const vec x = *a++;                                                             \
      *out++ = (expression);                                                          \
    }                                                                                 \
  }

TARGET void NAME(const job *shared, const float *weights, const float *first, const float *second, float *result,
                 float *scratch) {
  const job j = *shared;
  const int plane = j.out.height * j.out.width;
  const vec *a = (const vec *)first, *b = (const vec *)second;
  vec *out = (vec *)result;
  switch (j.op) {
  case FILTER: filter(j, weights, a, out, (vec *)scratch); break;
  case RESAMPLE: resample(j, weights, a, out, (vec *)scratch); break;
  case MIX:
    for (int c = 0; c < j.out.channels; c++) combine(out + c * plane, weights + c * j.a.channels, j.a.channels, a, plane);
    break;
  case AFFINE: EACH_VALUE(j.factor * x + j.shift) break;
  case SQRT: EACH_VALUE(SQUARE_ROOT(x)) break;
  case RELU: EACH_VALUE((vec)((ivec)x & (x > 0))) break;
  case SUB: EACH_VALUE(x - *other) break;
  case MUL: EACH_VALUE(x * *other) break;
  case DIV: EACH_VALUE(x / *other) break;
  }
}
