// Dynamic shared memory, asynchronous copies and tensor cores. Asynchronous work happens as late as the PTX manual
// allows.
#include <sanitizer/asan_interface.h>

#include "device.h"
#include "standin.h"

namespace standin {
namespace {

// What a thread has started, and the ends of the groups that it has committed.
template <class Operation> struct Queue {
  std::vector<Operation> started;
  std::vector<size_t> group_ends;
  size_t done = 0;

  void clear() { started.clear(), group_ends.clear(), done = 0; }
  void commit() { group_ends.push_back(started.size()); }
  // The end of all groups but the newest so many.
  size_t due(size_t pending) const {
    return group_ends.size() > pending ? group_ends[group_ends.size() - 1 - pending] : 0;
  }
};

struct Copy {
  float *to;
  const float *from; // null for zeros
  size_t bytes;
};

struct Wgmma {
  float *c;
  const unsigned *a;
  unsigned long long b;
  bool keep;
};

Queue<Copy> copies[1024];
Queue<Wgmma> wgmmas[1024];
constexpr size_t shared_start = 1024; // a card keeps the first kilobyte for itself
alignas(1024) char shared[256 << 10];
size_t shared_size;
int capability;
bool is_planted; // STANDIN_WRONG_TILE is a part of the kernel's name: its products come out a tenth too large

void need(bool has_it) {
  if (!has_it) fault(CUDA_ERROR_ILLEGAL_INSTRUCTION, "this card lacks the instruction");
}

char *in_shared(size_t address, size_t bytes) {
  if (address - shared_start >= shared_size || address - shared_start + bytes > shared_size)
    fault(CUDA_ERROR_ILLEGAL_ADDRESS, "an access outside the block's shared memory");
  return shared + (address - shared_start);
}

// A tensor core reads 10 of the mantissa's 23 bits.
double tf32(unsigned bits) { return __uint_as_float(bits & ~0x1fffu); }

// The functions that follow move values between arrays whose bounds their callers' types have fixed.
#define UNCHECKED __attribute__((no_sanitize("address", "undefined"), optimize("O3"), target_clones("avx2", "default")))

// c = keep·c + a·b, for 16 × 8 by 8 × 8. a and c are each lane's fragment, from an offset on. The sum is rounded toward
// zero.
UNCHECKED void multiply(float *const *c, int c_offset, const unsigned *const *a, int a_offset, const double (*b)[8],
                        bool keep) {
  double total = 0;
  for (int k = 0; k < 8; k++) total += b[k][0] + b[k][1] + b[k][2] + b[k][3] + b[k][4] + b[k][5] + b[k][6] + b[k][7];
  for (int row = 0; row < 16; row++) {
    const int g = row % 8, lower = row / 8;
    unsigned bits[8], any = 0;
    for (int k = 0; k < 8; k++) any |= bits[k] = a[4 * g + k % 4][a_offset + lower + k / 4 * 2] & ~0x1fffu;
    if (!any && keep && total - total == 0) continue; // a row of zeros, which small tests are full of
    double sums[8] = {};
    for (int k = 0; k < 8; k++)
      for (int column = 0; column < 8; column++) sums[column] += __builtin_bit_cast(float, bits[k]) * b[k][column];
    for (int column = 0; column < 8; column++) {
      float &own = c[4 * g + column / 2][c_offset + 2 * lower + column % 2];
      const double sum = (keep ? own : 0) + sums[column] * (is_planted ? 1.1 : 1);
      own = __builtin_bit_cast(double, __builtin_bit_cast(uint64_t, sum) >> 29 << 29);
    }
  }
}

struct Mma {
  float *c;
  const unsigned *a, *b;
  int down, across;
};

UNCHECKED void execute_mma(void *const *operands) {
  const Mma *const *lanes = reinterpret_cast<const Mma *const *>(operands);
  float *c[32];
  const unsigned *a[32];
  for (int lane = 0; lane < 32; lane++) c[lane] = lanes[lane]->c, a[lane] = lanes[lane]->a;
  for (int j = 0; j < lanes[0]->across; j++) {
    double b[8][8];
    for (int k = 0; k < 8; k++)
      for (int column = 0; column < 8; column++)
        b[k][column] = __builtin_bit_cast(float, lanes[4 * column + k % 4]->b[2 * j + k / 4] & ~0x1fffu);
    for (int i = 0; i < lanes[0]->down; i++) multiply(c, 4 * (i * lanes[0]->across + j), a, 4 * i, b, true);
  }
}

// A warp does its own 16 rows. b has a line of 128 bytes for each column, in groups of 8 lines, and an address's bits 4
// to 6 are swizzled by its bits 7 to 9.
void execute_wgmmas(void *const *operands) {
  auto queue = [&](int lane) { return static_cast<Queue<Wgmma> *>(operands[lane]); };
  for (size_t at = 0; at < queue(0)->due(0); at++) {
    const Wgmma &first = queue(0)->started[at];
    float *c[32];
    const unsigned *a[32];
    for (int lane = 0; lane < 32; lane++) {
      const Wgmma &own = queue(lane)->started.at(at);
      if (own.b != first.b || own.keep != first.keep)
        fault(CUDA_ERROR_LAUNCH_FAILED, "a warp's lanes give wgmma different operands");
      c[lane] = own.c, a[lane] = own.a;
    }
    if (first.b >> 46 != 1 << 16) fault(CUDA_ERROR_NOT_SUPPORTED, "only wgmma's 128-byte swizzle is modelled");
    const size_t start = first.b % 0x4000 * 16, group_step = (first.b >> 32) % 0x4000 * 16;
    for (int j = 0; j < 8; j++) {
      double b[8][8];
      for (int column = 0; column < 8; column++)
        for (int half = 0; half < 2; half++) {
          const size_t address = start + j * group_step + column * 128 + 16 * half;
          const unsigned *values = reinterpret_cast<unsigned *>(in_shared(address ^ (address >> 7 & 7) << 4, 16));
          for (int k = 0; k < 4; k++) b[4 * half + k][column] = tf32(values[k]);
        }
      multiply(c, 4 * j, a, 0, b, first.keep);
    }
  }
}

} // namespace

void start_launch(const Kernel &kernel, unsigned shared_bytes) {
  const char *wrong = std::getenv("STANDIN_WRONG_TILE");
  capability = setting("CAPABILITY", 90), is_planted = wrong && kernel.name.find(wrong) != std::string::npos;
  ASAN_POISON_MEMORY_REGION(shared, shared_size);
  ASAN_POISON_MEMORY_REGION(shared + shared_bytes, sizeof shared - shared_bytes);
  ASAN_UNPOISON_MEMORY_REGION(shared, shared_size = shared_bytes);
}

void start_block(int threads) {
  std::memset(shared, 0xff, shared_size);
  for (int i = 0; shared_size && i < threads; i++) copies[i].clear(), wgmmas[i].clear();
}

// A copy may land at any time up to its wait, so until then its target is NaN.
void copy_async(float *to, const float *from, size_t bytes, bool zero) {
  need(capability >= 80);
  if ((shared_address(to) | reinterpret_cast<uintptr_t>(from)) % bytes)
    fault(CUDA_ERROR_MISALIGNED_ADDRESS, "a misaligned asynchronous copy");
  in_shared(shared_address(to), bytes);
  for (size_t i = 0; i < bytes / 4; i++) to[i] = NAN;
  copies[threadIdx.x].started.push_back({to, zero ? nullptr : from, bytes});
}

void await_copies(size_t pending) {
  Queue<Copy> &own = copies[threadIdx.x];
  for (const size_t due = own.due(pending); own.done < due; own.done++) {
    const Copy &copy = own.started[own.done];
    for (size_t i = 0; i < copy.bytes / 4; i++) copy.to[i] = copy.from ? copy.from[i] : 0;
  }
}

void mma(float *c, const unsigned *a, const unsigned *b, int down, int across) {
  need(capability >= 80);
  Mma operands = {c, a, b, down, across};
  meet_warp(&operands, execute_mma);
}

void await_wgmma() {
  Queue<Wgmma> &own = wgmmas[threadIdx.x];
  meet_warp(&own, execute_wgmmas);
  own.started.erase(own.started.begin(), own.started.begin() + own.due(0));
  own.group_ends.clear();
}

} // namespace standin

using namespace standin;

float *dynamic_shared() { return reinterpret_cast<float *>(shared); }
unsigned shared_address(const void *pointer) { return static_cast<const char *>(pointer) - shared + shared_start; }
void commit_copies() { copies[threadIdx.x].commit(); }
void commit_wgmma() { wgmmas[threadIdx.x].commit(); }

// Its operands are read, and its sums written, at the wait.
void wgmma(float (&c)[8][4], const unsigned (&a)[4], unsigned long long b, bool keep) {
  need(capability == 90);
  wgmmas[threadIdx.x].started.push_back({c[0], a, b, keep});
}
