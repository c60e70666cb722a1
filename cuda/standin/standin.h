// A test-only libcuda.so.1 and libcublas.so, which runs the real kernel sources on the host and is
// stricter than a card. It models neither races between blocks nor speed.
//
// Each thread is a fiber. Fresh memory is NaN, work waits until its stream is synchronised, and the context belongs to
// a thread. mma works on the PTX manual's register fragments and cuts its factors to TF32, and an asynchronous copy
// lands only at its wait. It refuses bad pointers, launches past the limits, shared memory without the opt-in,
// instructions that the card lacks, unpinned asynchronous copies, calls forbidden during a capture and wrong cuBLAS
// arguments. scripts/standin plants such mistakes to show that they are caught. It also counts calls, for the tests
// that a step is one graph launch and a block of steps one wait.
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
// The card of this thread's context.
int current_card();
// The most that a block can have after an opt-in.
int shared_memory_limit();

// Appends {"event": amount} to the file that STANDIN_TRACE names, if any.
void trace(const char *event, size_t amount);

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

// streams.cc: work waits in its stream until that stream is synchronised.
using Work = std::function<CUresult()>;
CUresult enqueue(CUstream, const char *kind, Work);
CUresult synchronise(CUstream);
// Fails while any stream is capturing, and spoils that capture.
CUresult outside_capture(const char *call);
bool is_capturing(CUstream);
void poison(CUresult);
// Events read a clock that each kernel moves on by an amount that follows from its name and STANDIN_LUCK. It is least
// for a name that has STANDIN_FASTEST in it.
void pass_time(const std::string &kernel);

} // namespace standin
