// Runs a grid block by block, with a fiber for each thread. A fiber runs until it ends or waits.
#include <sys/mman.h>

#include "device.h"
#include "standin.h"

uint3 threadIdx, blockIdx, blockDim, gridDim;

// Saves the callee-saved registers on the current stack, stores its top in *from, and resumes `to`.
// swapcontext would make a system call each time.
extern "C" void switch_stack(void **from, void *to);
asm(R"(
  .pushsection .text
  .globl switch_stack
  .hidden switch_stack
switch_stack:
  .irp register, rbx, rbp, r12, r13, r14, r15
    push %\register
  .endr
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  .irp register, r15, r14, r13, r12, rbp, rbx
    pop %\register
  .endr
  pop %rax
  jmp *%rax
  .popsection
)");

// The scheduler touches none of a kernel's memory, and would take a fifth of a sanitized test's time.
#define SCHEDULER __attribute__((no_sanitize("address", "undefined"), optimize("O2")))

namespace standin {
namespace {

enum State { ready, at_barrier, at_warp_instruction, ended };

struct Fiber {
  void *top;
  State state;
  uint3 index;
  void *operands;
  WarpInstruction instruction;
};

constexpr int warp = 32;
Fiber fibers[1024], *running;
void *scheduler;
const Kernel *kernel;
const uint64_t *arguments;
CUresult failure;
// The instruction that a warp has met at. The first lane to go on executes it.
WarpInstruction warp_instruction;
void *warp_operands[warp];

SCHEDULER void wait(State state) {
  running->state = state;
  switch_stack(&running->top, scheduler);
}

[[noreturn]] void fiber_main() {
  for (;;) {
    kernel->call(arguments);
    wait(ended);
  }
}

void *new_stack(int number) {
  constexpr size_t page = 4096, bytes = 17 * page;
  char *memory = static_cast<char *>(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(memory, page, PROT_NONE);
  // Six registers, the entry point and a return address; staggered over the cache's sets.
  void **top = reinterpret_cast<void **>(memory + bytes - number % 32 * 128) - 8;
  top[6] = reinterpret_cast<void *>(fiber_main);
  return top;
}

SCHEDULER void resume(Fiber &fiber) {
  running = &fiber;
  threadIdx = fiber.index;
  switch_stack(&scheduler, fiber.top);
}

// Runs one warp as far as it can go without the others, so that it gets well ahead of them.
SCHEDULER void run_warp(Fiber *lanes, int count, bool backward) {
  for (;;) {
    for (int i = 0; i < count && !failure; i++)
      if (Fiber &fiber = lanes[backward ? count - 1 - i : i]; fiber.state == ready) resume(fiber);
    if (count < warp || failure) return;
    for (int lane = 0; lane < warp; lane++)
      if (lanes[lane].state != at_warp_instruction || lanes[lane].instruction != lanes[0].instruction) return;
    for (int lane = 0; lane < warp; lane++) warp_operands[lane] = lanes[lane].operands, lanes[lane].state = ready;
    warp_instruction = lanes[0].instruction;
  }
}

SCHEDULER CUresult run_block(int threads, bool backward) {
  const int warps = (threads + warp - 1) / warp;
  start_block(*kernel, threads);
  for (failure = CUDA_SUCCESS;;) {
    for (int i = 0; i < threads; i++) fibers[i].state = ready;
    for (int i = 0; i < warps; i++) {
      const int first = (backward ? warps - 1 - i : i) * warp;
      run_warp(fibers + first, min(warp, threads - first), backward);
    }
    bool alike = !failure;
    for (int i = 1; i < threads; i++) alike &= fibers[i].state == fibers[0].state;
    if (alike && fibers[0].state == ended) return CUDA_SUCCESS;
    if (alike && fibers[0].state == at_barrier) continue;
    for (Fiber &fiber : fibers) fiber.top = nullptr; // they are stuck inside the kernel
    return failure ? failure
                   : refuse(CUDA_ERROR_LAUNCH_FAILED, "%s: threads diverge at a barrier or a warp's instruction",
                            kernel->name.c_str());
  }
}

struct Shuffle {
  uint64_t offered, received;
  int distance;
};

SCHEDULER void execute_shuffle(void *const *operands) {
  for (int lane = 0; lane < warp; lane++) {
    Shuffle &own = *static_cast<Shuffle *>(operands[lane]);
    own.received = static_cast<Shuffle *>(operands[(lane ^ own.distance) % warp])->offered;
  }
}

} // namespace

SCHEDULER void meet_warp(void *operands, WarpInstruction execute) {
  running->operands = operands, running->instruction = execute;
  wait(at_warp_instruction);
  if (warp_instruction) std::exchange(warp_instruction, nullptr)(warp_operands);
}

void fault(CUresult error, const char *why) {
  failure = refuse(error, "%s: %s", kernel->name.c_str(), why);
  for (;;) wait(ended);
}

SCHEDULER uint64_t shuffle_xor(unsigned mask, uint64_t value, int distance) {
  if (mask != 0xffffffff) std::abort(); // only whole warps are modelled
  Shuffle own = {value, 0, distance};
  meet_warp(&own, execute_shuffle);
  return own.received;
}

CUresult run_grid(const Kernel &launched, const uint64_t *given, uint3 grid, uint3 block, unsigned shared_bytes) {
  kernel = &launched, arguments = given, gridDim = grid, blockDim = block;
  start_launch(shared_bytes);
  const unsigned threads = block.x * block.y * block.z;
  for (unsigned i = 0; i < threads; i++) {
    if (!fibers[i].top) fibers[i].top = new_stack(i);
    fibers[i].index = {i % block.x, i / block.x % block.y, i / (block.x * block.y)};
  }
  // Both orders alternate, so that a missing barrier, or a block that counts on another, gives a wrong result in one.
  static bool threads_backward;
  const bool blocks_backward = launched.launches++ % 2;
  const uint64_t blocks = uint64_t{grid.x} * grid.y * grid.z;
  for (uint64_t i = 0; i < blocks; i++) {
    const uint64_t at = blocks_backward ? blocks - 1 - i : i;
    blockIdx = {unsigned(at % grid.x), unsigned(at / grid.x % grid.y), unsigned(at / grid.x / grid.y)};
    if (CUresult error = run_block(threads, threads_backward = !threads_backward)) return error;
  }
  return CUDA_SUCCESS;
}

} // namespace standin

void __syncthreads() { standin::wait(standin::at_barrier); }

bool __any_sync(unsigned mask, bool vote) {
  if (mask != 0xffffffff) std::abort();
  standin::meet_warp(&vote, [](void *const *votes) {
    const bool any = std::any_of(votes, votes + standin::warp, [](void *own) { return *static_cast<bool *>(own); });
    for (int lane = 0; lane < standin::warp; lane++) *static_cast<bool *>(votes[lane]) = any;
  });
  return vote;
}
