// A test-only libcuda.so.1 and libcublas.so, which runs the real kernel sources on the host and is
// stricter than a card. It models neither races between blocks nor speed.
//
// It has only the symbols of a CUDA 12.0 driver: see exports.map. Each thread is a fiber, and threads, warps and blocks
// run forward and backward in turns. Fresh memory is NaN, shared memory too. Work waits until its stream is
// synchronised, and the context belongs to a thread.
//
// mma works on the PTX manual's register fragments and cuts its factors to TF32, and an asynchronous copy lands only at
// its wait. It refuses bad pointers, launches past the limits, shared memory without the opt-in, instructions that the
// card lacks, unpinned asynchronous copies, calls forbidden during a capture and wrong cuBLAS arguments.
// scripts/standin plants such mistakes to show that they are caught. It also counts calls, for the tests that a step is
// one graph launch and a block of steps one wait.
#pragma once
#include <cuda.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace standin {

// Prints why a call is refused, and returns its code.
CUresult refuse(CUresult code, const char *format, ...) __attribute__((format(printf, 2, 3)));

// The environment variable STANDIN_<name>, by which a test describes the cards, or STANDIN_<name>_<card> for one of
// them.
long long setting(const char *name, long long otherwise, int card = -1);
const char *text_setting(const char *name, int card = -1);
// The card of this thread's context.
int current_card();
// The most that a block can have after an opt-in.
int shared_memory_limit();

// Appends {"event": amount} to the file that STANDIN_TRACE names, if any.
void trace(const char *event, size_t amount);

// Appends "verb kernel" to the file that STANDIN_KERNEL_LOG names, if any, once in a process.
void log_kernel(const char *verb, const std::string &kernel);

// Every call holds this lock.
extern std::recursive_mutex lock;

// Fails without a current context on this thread, and for good after a kernel has failed.
CUresult usable();

#define ENTER \
  std::lock_guard guard(standin::lock); \
  if (CUresult unusable = standin::usable()) return unusable

constexpr CUdeviceptr first_address = 0x5a00000000000000; // not canonical on x86-64

// memory.cc: the host address of a range that lies within one allocation, or null.
char *host_address(CUdeviceptr address, size_t bytes);

using Work = std::function<CUresult()>;

// memory.cc: runs a kernel, and then makes each float that it has changed a thousandth larger.
CUresult run_wrongly(const Work &kernel);

// streams.cc: work waits in its stream until that stream is synchronised. Each card has a default stream.
CUresult enqueue(CUstream, const char *kind, Work);
// A kernel runs wrongly if its name matches STANDIN_WRONG_KERNEL, which may have wildcards.
CUresult enqueue_kernel(CUstream, const std::string &name, Work);
CUresult synchronise(CUstream);
// Fails while any stream of this card is capturing, and spoils that capture.
CUresult outside_capture(const char *call);
bool is_capturing(CUstream);
void poison(CUresult);

} // namespace standin
