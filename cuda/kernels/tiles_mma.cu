// The product's main loop for any card with TF32, on the instruction mma.
#pragma once
#include "tiles.cu"

// Each warp sums WARP_DOWN × WARP_ACROSS of the tile. Where fewer than all warps cover it, teams of warps share the
// depth. STAGES steps are in shared memory at once.
template <int DOWN, int ACROSS, int DEPTH, int WARP_DOWN, int WARP_ACROSS, int STAGES> struct MmaShape {
  static constexpr int TEAM = DOWN / WARP_DOWN * (ACROSS / WARP_ACROSS), TEAMS = WARPS / TEAM;
  static constexpr int M = WARP_DOWN / 16, N = WARP_ACROSS / 8; // a warp's matrices

  // The blocks on a multiprocessor. Two have 128 registers a thread, in which a large tile's gradient fits on sm_90
  // alone. sm_120 has the shared memory for only one.
  static constexpr int resident(Layout a) {
    return ARCHITECTURE >= 1200 || (ARCHITECTURE != 900 && a == ALONG_OUTER && TEAMS == 1) ? 1 : 2;
  }

  // sums += a·bᵀ over 8 depths, from this lane's first values in the two tiles.
  template <class TileA, class TileB, int PASSES>
  static HELPER void multiply_eight(float (&sums)[M][N][4], const float *a, const float *b) {
    unsigned a_high[M][4], a_low[M][4], b_high[N][2], b_low[N][2];
#pragma unroll
    for (int v = 0; v < M * 4; v++)
      split<PASSES>(a[TileA::at(v / 4 * 16 + v % 2 * 8, v % 4 / 2 * 4)], a_high[v / 4][v % 4], a_low[v / 4][v % 4]);
#pragma unroll
    for (int v = 0; v < N * 2; v++)
      split<PASSES>(b[TileB::at(v / 2 * 8, v % 2 * 4)], b_high[v / 2][v % 2], b_low[v / 2][v % 2]);
    if (PASSES == 3) mma(sums, a_low, b_high), mma(sums, a_high, b_low);
    mma(sums, a_high, b_high);
  }

  template <Layout A, Layout B, int PASSES> static HELPER void multiply(const Products &all) {
    using TileA = Tile<DOWN, DEPTH, A>;
    using TileB = Tile<ACROSS, DEPTH, B>;
    constexpr bool IS_GRADIENT = A != ALONG_DEPTH; // or may be one
    float *shared = dynamic_shared();
    const Place<DOWN, ACROSS, DEPTH> place(all);
    TileA a(place.p.a, place.top, place.first_k, shared);
    TileB b(place.p.b, place.left, place.first_k, shared + TileA::SIZE);
    const auto fetch = [&](int step, int stage) {
      if (step < place.steps) a.copy(step, stage), b.copy(step, stage);
      commit_copies();
    };
    Ring<STAGES, TileA::SIZE + TileB::SIZE> ring;
#pragma unroll
    for (int step = 0; step < STAGES - 1; step++) fetch(step, step * (TileA::SIZE + TileB::SIZE));

    const int warp = threadIdx.x / WARP, team = warp / TEAM, g = lane_index() / 4, t = lane_index() % 4;
    const int warp_top = warp % TEAM / (ACROSS / WARP_ACROSS) * WARP_DOWN,
              warp_left = warp % (ACROSS / WARP_ACROSS) * WARP_ACROSS;
    // The vote tells the compiler that the warp agrees.
    const bool has_work = __any_sync(0xffffffffu, place.top + warp_top < place.p.rows * place.p.taps &&
                                                      place.left + warp_left <= place.p.columns);
    const float *a_own = held(shared + TileA::at(warp_top + g, team * 8 + t));
    const float *b_own = held(shared + TileA::SIZE + TileB::at(warp_left + g, team * 8 + t));
    const int run_steps = IS_GRADIENT ? place.run_steps() : 2, ones = IS_GRADIENT ? TileB::find(place.ones()) : -1;
    float totals[M][N][4] = {};
    for (int start = 0; start < place.steps; start += run_steps) {
      float sums[M][N][4] = {};
#pragma unroll 1
      for (int step = start; step < min(start + run_steps, place.steps); step++) {
        await_copies<STAGES - 2>();
        ring.advance();
        if (ones >= 0) b.set_ones(ones, ring.current);
        __syncthreads();
        fetch(step + STAGES - 1, ring.freed);
        if (!has_work) continue;
#pragma unroll
        for (int k = 0; k < DEPTH; k += 8 * TEAMS)
          multiply_eight<TileA, TileB, PASSES>(sums, a_own + ring.current + TileA::at(0, k),
                                               b_own + ring.current + TileB::at(0, k));
      }
      float squares = 0;
#pragma unroll
      for (int v = 0; v < M * N * 4; v++) {
        const float sum = sums[v / 4 / N][v / 4 % N][v % 4];
        totals[v / 4 / N][v / 4 % N][v % 4] += sum, squares += sum * sum;
      }
      if (IS_GRADIENT && TEAMS == 1 && place.p.norms) place.store_norm(start, squares);
    }

    __syncthreads(); // the stages are free for the results
    float *own = shared + (team * DOWN + warp_top + g) * (ACROSS + 8) + warp_left + 2 * t;
#pragma unroll
    for (int v = 0; v < M * N * 4; v++)
      own[(v / 4 / N * 16 + v % 4 / 2 * 8) * (ACROSS + 8) + v / 4 % N * 8 + v % 2] =
          totals[v / 4 / N][v / 4 % N][v % 4];
    __syncthreads();
    if (A == SCATTERED && place.p.columns % 4) epilogue<1, TEAMS, DOWN, ACROSS, DEPTH>(all, shared);
    else epilogue<4, TEAMS, DOWN, ACROSS, DEPTH>(all, shared);
  }
};

// A tile has kernels for activations and their gradients, for the weights' gradients, or for both.
#define ACTIVATION_KERNELS(name)                                   \
  TILE_KERNELS(name, Mma##name, forward, ALONG_DEPTH, ALONG_DEPTH) \
  TILE_KERNELS(name, Mma##name, backward, ALONG_DEPTH, ALONG_OUTER)
#define WEIGHT_KERNELS(name) TILE_KERNELS(name, Mma##name, gradient, ALONG_OUTER, ALONG_OUTER)
#define ALL_KERNELS(name) ACTIVATION_KERNELS(name) WEIGHT_KERNELS(name)
#define MMA_TILE(name, KERNELS, ...)       \
  using Mma##name = MmaShape<__VA_ARGS__>; \
  KERNELS(name) TILE_KERNELS(name, Mma##name, scattered, SCATTERED, SCATTERED)

// On an H200 the first three were never the fastest for a weight gradient.
MMA_TILE(16x16, ACTIVATION_KERNELS, 16, 16, 128, 16, 16, 4)
MMA_TILE(32x32, ACTIVATION_KERNELS, 32, 32, 64, 32, 16, 4)
MMA_TILE(32x64, ACTIVATION_KERNELS, 32, 64, 64, 32, 32, 4)
MMA_TILE(64x64, ALL_KERNELS, 64, 64, 32, 32, 32, 4)
MMA_TILE(128x64, ALL_KERNELS, 128, 64, 32, 32, 32, 3)
MMA_TILE(64x128, ALL_KERNELS, 64, 128, 32, 32, 32, 3)
// For convolutions of 16 and of 32 channels.
MMA_TILE(256x16, ACTIVATION_KERNELS, 256, 16, 16, 32, 16, 4)
MMA_TILE(128x32, ACTIVATION_KERNELS, 128, 32, 32, 32, 16, 3)
MMA_TILE(16x256, WEIGHT_KERNELS, 16, 256, 16, 16, 32, 4)
MMA_TILE(32x128, WEIGHT_KERNELS, 32, 128, 32, 32, 16, 3)
