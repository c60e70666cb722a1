// One tensor-core product for every layer and direction: its operands, its copies and its epilogue. The main loop is in
// tiles_mma.cu. Tables of offsets say where an operand's values are, so patches, transposes and flipped filters are
// never written out.
#pragma once
#include "instructions.cu"
#include "pool.cu"

#define MAX_PRODUCTS 8

// As an offset: zeros. Its sum with any other is negative. Tables end in many of these, so that nothing checks bounds.
constexpr int ZERO = -(1 << 30);

struct Operand { // value(i, k) = base[outer[i] + depth[k]]
  const float *base;
  const int *outer, *depth;
};

// out[slice][i][j] = Σ_k a(i, k)·b(j, k) over a slice of the depth, and then the epilogue. Null pointers leave their
// parts out.
struct Product {
  Operand a, b;
  Outlet outlet;
  const float *bias;
  float *bias_gradient; // [slice][i]: the column after the last, for which b is all ones
  int *winners;
  const int *positions; // of each tap of each of an example's windows, or ZERO outside the responses
  float *norms;         // [example][tile][warp]
  int rows, columns, depth;
  int taps, windows; // with winners, each row of out is the maximum of `taps` rows of the product. Else taps is 1
  int first_block, tiles_down, tiles_across;
  int slice_depth, slice_stride;
  int example_depth; // with norms, this much of the depth is one example's
  int unused;
};

struct Products { // independent products share a launch
  Product of[MAX_PRODUCTS];
  int count, unused;
};

enum Layout { ALONG_DEPTH, ALONG_OUTER, SCATTERED }; // where four aligned values of an operand lie side by side

// A block's part of a launch: a tile of DOWN × ACROSS, and a slice of the depth in steps of DEPTH.
template <int DOWN, int ACROSS, int DEPTH> struct Place {
  const Product &p;
  int first_row, top; // of out, and of the product
  int left, slice, first_k, steps;

  static HELPER const Product &find(const Products &all, int block) {
    int which = 0;
    while (which + 1 < all.count && block >= all.of[which + 1].first_block) which++;
    return all.of[which];
  }

  HELPER explicit Place(const Products &all, int index = fresh_block_index()) : p(find(all, index)) {
    const unsigned block = index - p.first_block, tiles = p.tiles_down * p.tiles_across, tile = block % tiles;
    slice = block / tiles;
    first_row = tile / p.tiles_across * (DOWN / (unsigned)p.taps), top = first_row * p.taps;
    left = tile % p.tiles_across * ACROSS, first_k = slice * p.slice_depth;
    steps = (min(p.slice_depth, p.depth - first_k) + DEPTH - 1) / DEPTH;
  }

  // Tensor cores round toward zero, so they sum short runs of steps, which ordinary additions then total. For a weight
  // gradient with norms a run is one example, and its squares are that example's norm: they cost no second product.
  // Such a norm is low by about 10⁻⁸ for each position, so larger images take another route: see way_tile.go.
  HELPER int run_steps() const { return p.norms ? p.example_depth / DEPTH : 2; }

  // The tile's column in which b is all ones. It may lie outside the tile.
  HELPER int ones() const { return p.bias_gradient ? p.columns - left : -1; }

  HELPER void store_norm(int first_step, float squares) const {
    squares = warp_sum(squares);
    const int example = (unsigned)(first_k + first_step * DEPTH) / p.example_depth,
              tiles = p.tiles_down * p.tiles_across;
    if (lane_index() == 0)
      p.norms[(example * tiles + (fresh_block_index() - p.first_block) % tiles) * WARPS + threadIdx.x / WARP] = squares;
  }
};

// A thread's part in copying an operand's tiles to shared memory. The pitches avoid bank conflicts.
template <int OUTER, int DEPTH, Layout LAYOUT> struct Tile {
  static constexpr bool ROWS = LAYOUT != ALONG_OUTER; // a line is one i, and else one k
  static constexpr int WIDTH = LAYOUT == SCATTERED ? 1 : 4, LINE = ROWS ? DEPTH : OUTER, LINES = ROWS ? OUTER : DEPTH;
  static constexpr int PITCH = LINE + (ROWS ? 4 : 8), SIZE = LINES * PITCH, STEP = BLOCK / (LINE / WIDTH),
                       COPIES = (LINES + STEP - 1) / STEP;
  // More offsets would not fit in registers, and are read for each copy
  static constexpr bool KEEPS_OUTER = COPIES <= 4;
  const float *base;
  const int *outers, *depths;
  float *first_stage; // this thread's place in it
  int outer[ROWS ? COPIES : 1], depth[ROWS ? 1 : COPIES];

  HELPER Tile(const Operand &x, int first, int first_k, float *stages) : base(x.base) {
    const int line = threadIdx.x / (LINE / WIDTH), place = threadIdx.x % (LINE / WIDTH) * WIDTH;
    outers = x.outer + first + (ROWS ? line : place), depths = x.depth + first_k + (ROWS ? place : line);
    first_stage = held(stages + line * PITCH + place);
#pragma unroll
    for (int c = 0; KEEPS_OUTER && c < (ROWS ? COPIES : 1); c++) outer[c] = outers[c * STEP];
    look_up(0);
  }

  HELPER void look_up(int step) {
#pragma unroll
    for (int c = 0; c < (ROWS ? 1 : COPIES); c++) depth[c] = __ldg(depths + step * DEPTH + c * STEP);
  }

  // Starts a step's copies into a stage, and reads the next step's offsets.
  HELPER void copy(int step, int stage) {
    if (LINES < STEP && threadIdx.x >= LINES * (LINE / WIDTH)) return; // a narrow tile has fewer values than threads
#pragma unroll
    for (int c = 0; c < COPIES; c++) {
      const int i = KEEPS_OUTER ? outer[ROWS ? c : 0] : __ldg(outers + (ROWS ? c * STEP : 0));
      copy_async<WIDTH>(first_stage + stage + c * STEP * PITCH, base, i + depth[ROWS ? 0 : c]);
    }
    look_up(step + 1);
  }

  // Where this thread's copies have the tile's outer index i, or −1 if they do not.
  static HELPER int find(int i) {
    const int line = threadIdx.x / (LINE / WIDTH), place = threadIdx.x % (LINE / WIDTH) * WIDTH;
    if (ROWS) return i >= 0 && i < OUTER && i % STEP == line ? (i - line) * PITCH : -1;
    return i == place ? 0 : -1;
  }

  // Overwrites what find has found, once its copies have landed.
  HELPER void set_ones(int found, int stage) const {
#pragma unroll
    for (int c = 0; c < (ROWS ? 1 : COPIES); c++) first_stage[stage + found + c * STEP * PITCH] = 1;
  }

  static HELPER int at(int i, int k) { return ROWS ? i * PITCH + k : k * PITCH + i; }
};

// x = high + low, with high rounded to TF32's 11 bits. high·high + high·low + low·high has float32's accuracy.
// Rounding as an integer turns NaN into 0, which only the low part makes up for. So for one pass x is enlarged by what
// the tensor core will cut off on average: half a unit in the last place, or ln 2/2048 of it.
template <int PASSES> HELPER void split(float x, unsigned &high, unsigned &low) {
  high = PASSES == 3 ? (__float_as_uint(x) + 0x1000) & 0xffffe000 : __float_as_uint(x * (1 + 0.6931472f / 2048));
  low = __float_as_uint(x - __uint_as_float(high));
}

// The stages of shared memory that the steps take turns in, as offsets.
template <int STAGES, int SIZE> struct Ring {
  int current = (STAGES - 1) * SIZE, freed = 0;
  HELPER void advance() { freed = current, current = current == (STAGES - 1) * SIZE ? 0 : current + SIZE; }
};

// Finishes a tile whose sums are in results[team][DOWN][ACROSS + 8].
template <int WIDTH, int TEAMS, int DOWN, int ACROSS, int DEPTH>
HELPER void epilogue(const Products &all, const float *results) {
  constexpr int PITCH = ACROSS + 8, PACKS = ACROSS / WIDTH;
  const Place<DOWN, ACROSS, DEPTH> place(all);
  const Product &p = place.p;
  const int within = threadIdx.x % PACKS * WIDTH, column = place.left + within;
  if (!p.outlet.out || column > p.columns || (column == p.columns && !p.bias_gradient)) return;
  const auto sum = [&](int row) {
    auto x = load<WIDTH>(results + row * PITCH + within);
#pragma unroll
    for (int team = 1; team < TEAMS; team++) add(x, load<WIDTH>(results + (team * DOWN + row) * PITCH + within));
    return x;
  };
  Pack<float, WIDTH> bias = {};
  for (int i = 0; i < WIDTH && p.bias; i++) bias[i] = p.bias[column + i];

  const int rows = min(DOWN / (unsigned)p.taps, (unsigned)(p.rows - place.first_row));
  for (int row = threadIdx.x / PACKS; row < rows; row += BLOCK / PACKS) {
    const int at = (place.first_row + row) * p.columns + column;
    Pack<float, WIDTH> x;
    if (p.winners) {
      const int *positions = p.positions + (unsigned)(place.first_row + row) % p.windows * p.taps;
      Maxima<WIDTH> maxima;
#pragma unroll 3
      for (int tap = 0; tap < p.taps; tap++) {
        const auto response = sum(row * p.taps + tap);
        if (const int position = positions[tap]; position != ZERO) maxima.offer(response, position);
      }
      x = maxima.best;
      store(p.winners + at, maxima.winner);
    } else {
      x = sum(row);
    }
    add(x, bias);
    if (column == p.columns) p.bias_gradient[place.slice * p.slice_stride + place.first_row + row] = x[0];
    else deliver(p.outlet, place.slice * p.slice_stride + at, place.first_row + row, column, x);
  }
}

// A kernel for each pair of layouts that the layers need, in float32 (3 passes) and in TF32 (1 pass). Its name is
// tile_SHAPE_DIRECTION_PASSES. cuda/tiles.go lists the same shapes.
#define TILE_KERNEL(name, Shape, direction, A, B, passes)                                                       \
  extern "C" __global__ __launch_bounds__(BLOCK, Shape::resident(A)) void tile_##name##_##direction##_##passes( \
      ARGUMENT Products all) {                                                                                  \
    Shape::multiply<A, B, passes>(all);                                                                         \
  }                                                                                                             \
  REGISTER(tile_##name##_##direction##_##passes)
#define TILE_KERNELS(name, Shape, direction, A, B) \
  TILE_KERNEL(name, Shape, direction, A, B, 3) TILE_KERNEL(name, Shape, direction, A, B, 1)
