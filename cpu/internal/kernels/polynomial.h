// c[0] + c[1]·x + c[2]·x² + …, by Horner's rule.
INLINE vec polynomial(vec x, const float *c, int count) {
  vec sum = splat(c[count - 1]);
  UNROLL for (int i = count - 2; i >= 0; i--) sum = multiply_add(sum, x, splat(c[i]));
  return sum;
}

#define POLYNOMIAL(x, ...) \
  polynomial(x, (const float[]){__VA_ARGS__}, sizeof((const float[]){__VA_ARGS__}) / sizeof(float))
