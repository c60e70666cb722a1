// Dynamic shared memory, asynchronous copies and tensor cores. Asynchronous work happens as late as the PTX manual
// allows.
#include <sanitizer/asan_interface.h>

#include "device.h"
#include "standin.h"

namespace standin {
namespace {

struct Copy {
  float *to;
  const float *from; // null for zeros
  size_t bytes;
};

// The copies that a thread has started, and the ends of the groups that it has committed. Both lists are rings, of
// plain arrays, since the sanitizers' checks of a vector would take a fifth of a test's time.
struct Copies {
  static constexpr size_t most_copies = 1024, most_groups = 16; // that may be under way
  size_t started, done, groups;
  size_t group_ends[most_groups];
  Copy ring[most_copies];
};

// For what touches only the stand-in's own state, and shared memory whose bounds it has checked itself.
#define BOOKKEEPING __attribute__((no_sanitize("address", "undefined"), optimize("O2")))

Copies copies[1024];
constexpr size_t shared_start = 1024; // a card keeps the first kilobyte for itself
alignas(1024) char shared[256 << 10];
size_t shared_size;
int capability;

BOOKKEEPING void need_ampere() {
  if (capability < 80) fault(CUDA_ERROR_ILLEGAL_INSTRUCTION, "this card lacks the instruction");
}

// The sanitizers watch what a copy reads.
__attribute__((noipa)) float checked_load(const float *from) { return *from; }

// The functions that follow move values between arrays whose bounds their callers' types have fixed.
#define UNCHECKED __attribute__((no_sanitize("address", "undefined"), optimize("O3"), target_clones("avx2", "default")))

// c += a·b, for 16 × 8 by 8 × 8. a and c are each lane's fragment, from an offset on. A tensor core reads 10 of a
// mantissa's 23 bits, and rounds its sum toward zero.
UNCHECKED void multiply(float *const *c, int c_offset, const unsigned *const *a, int a_offset, const double (*b)[8]) {
  double total = 0;
  for (int k = 0; k < 8; k++) total += b[k][0] + b[k][1] + b[k][2] + b[k][3] + b[k][4] + b[k][5] + b[k][6] + b[k][7];
  for (int row = 0; row < 16; row++) {
    const int g = row % 8, lower = row / 8;
    unsigned bits[8], any = 0;
    for (int k = 0; k < 8; k++) any |= bits[k] = a[4 * g + k % 4][a_offset + lower + k / 4 * 2] & ~0x1fffu;
    if (!any && total - total == 0) continue; // a row of zeros, which small tests are full of
    double sums[8] = {};
    for (int k = 0; k < 8; k++)
      for (int column = 0; column < 8; column++) sums[column] += __builtin_bit_cast(float, bits[k]) * b[k][column];
    for (int column = 0; column < 8; column++) {
      float &own = c[4 * g + column / 2][c_offset + 2 * lower + column % 2];
      const double sum = own + sums[column];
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
    for (int i = 0; i < lanes[0]->down; i++) multiply(c, 4 * (i * lanes[0]->across + j), a, 4 * i, b);
  }
}

} // namespace

void start_launch(unsigned shared_bytes) {
  capability = setting("CAPABILITY", 90);
  ASAN_POISON_MEMORY_REGION(shared, shared_size);
  ASAN_POISON_MEMORY_REGION(shared + shared_bytes, sizeof shared - shared_bytes);
  ASAN_UNPOISON_MEMORY_REGION(shared, shared_size = shared_bytes);
}

void start_block(const Kernel &kernel, int threads) {
  char *start = kernel.statics_start;
  size_t bytes = kernel.statics_end - start;
  asm volatile("rep stosb" : "+D"(start), "+c"(bytes) : "a"(0xff) : "memory"); // ASan would see its own guards written
  std::memset(shared, 0xff, shared_size);
  for (int i = 0; shared_size && i < threads; i++) copies[i].started = copies[i].done = copies[i].groups = 0;
}

// A copy may land at any time up to its wait, so until then its target is NaN.
BOOKKEEPING void copy_async(float *to, const float *from, size_t bytes, bool zero) {
  need_ampere();
  const size_t offset = reinterpret_cast<char *>(to) - shared;
  if ((offset | reinterpret_cast<uintptr_t>(from)) & (bytes - 1))
    fault(CUDA_ERROR_MISALIGNED_ADDRESS, "a misaligned asynchronous copy");
  if (offset > shared_size || offset + bytes > shared_size)
    fault(CUDA_ERROR_ILLEGAL_ADDRESS, "a copy outside the block's shared memory");
  for (size_t i = 0; i < bytes / 4; i++) to[i] = NAN;
  Copies &own = copies[threadIdx.x];
  if (own.started - own.done == Copies::most_copies) std::abort(); // more are not modelled
  own.ring[own.started++ % Copies::most_copies] = {to, zero ? nullptr : from, bytes};
}

BOOKKEEPING void await_copies(size_t pending) {
  Copies &own = copies[threadIdx.x];
  if (pending >= Copies::most_groups) std::abort(); // more are not modelled
  if (own.groups <= pending) return;
  const size_t due = own.group_ends[(own.groups - 1 - pending) % Copies::most_groups];
  for (; own.done < due; own.done++) {
    const Copy &copy = own.ring[own.done % Copies::most_copies];
    for (size_t i = 0; i < copy.bytes / 4; i++) copy.to[i] = copy.from ? checked_load(copy.from + i) : 0;
  }
}

void mma(float *c, const unsigned *a, const unsigned *b, int down, int across) {
  need_ampere();
  Mma operands = {c, a, b, down, across};
  meet_warp(&operands, execute_mma);
}

} // namespace standin

using namespace standin;

float *dynamic_shared() { return reinterpret_cast<float *>(shared); }
unsigned shared_address(const void *pointer) { return static_cast<const char *>(pointer) - shared + shared_start; }
BOOKKEEPING void commit_copies() {
  Copies &own = copies[threadIdx.x];
  own.group_ends[own.groups++ % Copies::most_groups] = own.started;
}
