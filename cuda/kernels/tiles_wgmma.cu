// The product's main loop for compute capability 9.0, on the instruction wgmma. Each warp has 16 rows of the tile, and
// splits its values of a in registers. wgmma reads b from shared memory, so b is split on its way there.
#pragma once
#include "tiles.cu"

// A thread's part in bringing 32 depths of b through registers into wgmma's layout: a line of 128 bytes for each
// column, in which the 16-byte packs are swizzled by the line's number. The high parts come first, and then the low.
template <int ACROSS, Layout LAYOUT, int PASSES> struct SplitTile {
  static constexpr int GROUPS = ACROSS / 32, PART = ACROSS * 32, SIZE = 2 * PART;
  const int line = threadIdx.x / 8, pack = threadIdx.x % 8;
  const int *depths;
  const int to_ones; // the columns from this thread's first to the one that is all ones
  int outer[GROUPS], depth;
  Pack<float, 4> values[GROUPS];

  HELPER SplitTile(const Operand &x, int first, int first_k, int ones)
      : depths(x.depth + first_k + (LAYOUT == ALONG_OUTER ? line : 4 * pack)), to_ones(ones - 4 * pack) {
#pragma unroll
    for (int c = 0; c < GROUPS; c++) outer[c] = x.outer[first + 32 * c + (LAYOUT == ALONG_OUTER ? 4 * pack : line)];
    depth = depths[0];
  }

  HELPER void read(const Operand &x, int step) {
#pragma unroll
    for (int c = 0; c < GROUPS; c++) {
      values[c] = {{LAYOUT == ALONG_OUTER && to_ones == 32 * c ? 1.f : 0.f, 0, 0, 0}};
      if (outer[c] + depth >= 0) values[c] = load<4>(x.base + (unsigned)(outer[c] + depth));
    }
    depth = depths[(step + 1) * 32];
  }

  HELPER void write(float *tile) const {
#pragma unroll
    for (int c = 0; c < GROUPS; c++) {
      Pack<unsigned, 4> high, low;
      for (int i = 0; i < 4; i++) split<PASSES>(values[c][i], high[i], low[i]);
      unsigned *group = (unsigned *)tile + 32 * 32 * c;
      if (LAYOUT == ALONG_OUTER) {
        for (int i = 0; i < 4; i++) {
          unsigned *to = group + (8 * i + pack) * 32 + (line ^ 4 * pack);
          to[0] = high[i];
          if (PASSES == 3) to[PART] = low[i];
        }
      } else {
        unsigned *to = group + line * 32 + 4 * (pack ^ line % 8);
        store(to, high);
        if (PASSES == 3) store(to + PART, low);
      }
    }
    publish_to_wgmma();
  }

  // The column that a line holds. Transposing puts a thread's four columns 8 lines apart, where they meet no bank
  // conflict.
  static HELPER int column_of(int line) {
    return LAYOUT == ALONG_OUTER ? line / 32 * 32 + line % 8 * 4 + line % 32 / 8 : line;
  }

  // wgmma's descriptor: the address and the step between groups of 8 lines, both in 16 bytes, and the 128-byte swizzle.
  static HELPER unsigned long long describe(const float *start) {
    return shared_address(start) / 16 % 0x4000 | 1ull << 16 | 64ull << 32 | 1ull << 62;
  }
};

template <int ACROSS, int STAGES, int RESIDENT> struct WgmmaShape {
  static constexpr int DOWN = 128, DEPTH = 32, N = ACROSS / 64;
  static constexpr int BATCH = DEPTH / RESIDENT; // the depths between two waits, as far as registers allow
  static constexpr int resident(Layout) { return RESIDENT; }

  template <Layout A, Layout B, int PASSES> static HELPER void multiply(const Products &all) {
    using TileA = Tile<DOWN, DEPTH, A>;
    using TileB = SplitTile<ACROSS, B, PASSES>;
    float *shared = dynamic_shared();
    const Place<DOWN, ACROSS, DEPTH> place(all);
    float *a_stages = shared + 2 * TileB::SIZE;
    const Operand b_values = place.p.b;
    TileA a(place.p.a, place.top, place.first_k, a_stages);
    TileB b(b_values, place.left, place.first_k, A == ALONG_OUTER ? place.ones() : -1);
    const auto b_stage = [&](unsigned step) { return shared + step % 2 * TileB::SIZE; };
    Ring<STAGES, TileA::SIZE> ring;
    const auto fetch_a = [&](int step, int stage) {
      if (step < place.steps) a.copy(step, stage);
      commit_copies();
    };
    const auto pass_b = [&](int step) { // its values are in registers, and make room for the next step's
      b.write(b_stage(step));
      if (step + 1 < place.steps) b.read(b_values, step + 1);
    };
    b.read(b_values, 0);
#pragma unroll
    for (int step = 0; step < STAGES - 1; step++) fetch_a(step, step * TileA::SIZE);
    pass_b(0);

    const int row = threadIdx.x / WARP * 16 + lane_index() / 4, t = lane_index() % 4;
    const float *a_first = held(a_stages + TileA::at(row, t));
    const int run_steps = A == ALONG_OUTER ? place.run_steps() : 2;
    float totals[N][8][4] = {}, sums[N][8][4] = {};
    for (int start = 0; start < place.steps; start += run_steps) {
#pragma unroll 1
      for (int step = start; step < min(start + run_steps, place.steps); step++) {
        await_copies<STAGES - 2>();
        __syncthreads();
        ring.advance();
        const float *a_own = a_first + ring.current;
        const unsigned long long b_start = TileB::describe(b_stage(step));
#pragma unroll
        for (int first = 0; first < DEPTH; first += BATCH) {
          unsigned high[BATCH / 8][4], low[BATCH / 8][4];
#pragma unroll
          for (int i = 0; i < BATCH / 8; i++) {
            const int k = first + 8 * i;
#pragma unroll
            for (int v = 0; v < 4; v++)
              split<PASSES>(a_own[TileA::at(v % 2 * 8, k + v / 2 * 4)], high[i][v], low[i][v]);
            wgmma_fence();
#pragma unroll
            for (int n = 0; n < N; n++) {
              const unsigned long long b_high = b_start + (n * 64 * DEPTH + k) / 4, b_low = b_high + TileB::PART / 4;
              const bool keep = k > 0 || step > start;
              if (PASSES == 3) wgmma(sums[n], low[i], b_high, keep), wgmma(sums[n], high[i], b_low, true);
              wgmma(sums[n], high[i], b_high, keep || PASSES == 3);
            }
          }
          commit_wgmma();
          if (first == 0) pass_b(step + 1);
          if (first + BATCH == DEPTH) fetch_a(step + STAGES - 1, ring.freed);
          await_wgmma(sums);
        }
      }
      float squares = 0;
#pragma unroll
      for (int v = 0; v < N * 32; v++) {
        const float sum = sums[v / 32][v / 4 % 8][v % 4];
        totals[v / 32][v / 4 % 8][v % 4] += sum, squares += sum * sum;
      }
      if (A == ALONG_OUTER && place.p.norms) place.store_norm(start, squares);
    }

    __syncthreads(); // the stages are free for the results
#pragma unroll
    for (int v = 0; v < N * 32; v++)
      shared[(row + v % 4 / 2 * 8) * (ACROSS + 8) + TileB::column_of(v / 4 * 8 + v % 2) + TileB::column_of(2 * t)] =
          totals[v / 32][v / 4 % 8][v % 4];
    __syncthreads();
    epilogue<4, 1, DOWN, ACROSS, DEPTH>(all, shared);
  }
};

#define WGMMA_TILES(name, ...)                                        \
  using Wgmma##name = WgmmaShape<__VA_ARGS__>;                        \
  TILE_KERNELS(name, Wgmma##name, forward, ALONG_DEPTH, ALONG_DEPTH)  \
  TILE_KERNELS(name, Wgmma##name, backward, ALONG_DEPTH, ALONG_OUTER) \
  TILE_KERNELS(name, Wgmma##name, gradient, ALONG_OUTER, ALONG_OUTER)

WGMMA_TILES(128x64w, 64, 3, 2)
WGMMA_TILES(128x128w, 128, 4, 1)
