// The noise, drawn where it is added. random.Normal and random.Laplace define the streams.
#pragma once
#include "common.cu"

HELPER void philox(unsigned words[4], unsigned long long seed) {
  unsigned key0 = seed, key1 = seed >> 32;
  for (int round = 0; round < 10; round++, key0 += 0x9E3779B9, key1 += 0xBB67AE85) {
    const unsigned long long product0 = 0xD2511F53ull * words[0], product1 = 0xCD9E8D57ull * words[2];
    words[0] = product1 >> 32 ^ words[1] ^ key0;
    words[1] = product1;
    words[2] = product0 >> 32 ^ words[3] ^ key1;
    words[3] = product0;
  }
}

HELPER float exponential(unsigned word) { return -logf((float)(word >> 1 | 1) * 0x1p-31f); }

// Box and Muller: two normals from two words.
HELPER void normal_pair(unsigned radial, unsigned angular, float *normals) {
  const float radius = sqrtf(2 * exponential(radial));
  float sine, cosine;
  sincospif((float)(angular >> 8) * 0x1p-23f, &sine, &cosine);
  normals[0] = radius * cosine;
  normals[1] = radius * sine;
}

// The four values of a counter, each of variance 1.
HELPER void draw_noise(unsigned long long seed, unsigned stream, unsigned long long step, unsigned counter,
                       bool laplace, float draws[4]) {
  unsigned words[4] = {counter, stream, (unsigned)step, (unsigned)(step >> 32)};
  philox(words, seed);
  if (laplace) {
    for (int i = 0; i < 4; i++) draws[i] = exponential(words[i]) * (words[i] & 1 ? -0.70710678f : 0.70710678f);
  } else {
    normal_pair(words[0], words[1], draws);
    normal_pair(words[2], words[3], draws + 2);
  }
}
