// What a kernel's source sees when it is compiled for the host. Only what is modelled is declared,
// so a kernel that uses anything else fails to build.
#pragma once
#include <cuda.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#define __global__
#define __device__
#define __forceinline__ inline
#define __grid_constant__
#define __launch_bounds__(...) // enforced from the PTX
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __shared__ static // one block runs at a time

// The ends of all such variables in this library or program: see block_shared.ld.
extern __attribute__((visibility("hidden"))) char block_shared_start[], block_shared_end[];

struct uint3 { unsigned x, y, z; };
struct alignas(16) float4 { float x, y, z, w; }; // UBSan checks the alignment
extern uint3 threadIdx, blockIdx, blockDim, gridDim;
using std::isfinite, std::max, std::min;

template <class T> T __ldg(const T *address) { return *address; }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }

inline void sincospif(float x, float *sine, float *cosine) {
  *sine = std::sin(M_PI * x);
  *cosine = std::cos(M_PI * x);
}

void __syncthreads();

namespace standin {

// An instruction of a whole warp. Once all 32 lanes have brought their operands, `execute` runs once, on those of them
// all.
using WarpInstruction = void (*)(void *const *operands);
void meet_warp(void *operands, WarpInstruction execute);
// Ends the launch with an error, as an exception on a card does.
[[noreturn]] void fault(CUresult, const char *why);

uint64_t shuffle_xor(unsigned mask, uint64_t value, int distance);

struct Parameter {
  size_t size;
  size_t pointee_alignment; // 0 if it is no pointer
  bool is_struct;
};

struct Kernel {
  std::string name;
  std::vector<Parameter> parameters;
  void (*call)(const uint64_t *arguments);
  char *statics_start, *statics_end;
  unsigned max_threads = 1024;
  unsigned static_shared_bytes = 0;     // as nvcc has laid them out
  unsigned max_shared_bytes = 48 << 10; // static and dynamic, until the limit is raised
  mutable unsigned launches = 0;
};

bool add_kernel(Kernel);
CUresult run_grid(const Kernel &, const uint64_t *arguments, uint3 grid, uint3 block, unsigned shared_bytes);

template <class To, class From> To reinterpret(From from) {
  static_assert(sizeof(To) <= 8 && sizeof(From) <= 8, "a shuffle moves 8 bytes at most");
  To to{};
  std::memcpy(&to, &from, std::min(sizeof to, sizeof from));
  return to;
}

// Each argument has a word of 8 bytes. The last may be a struct, and have more.
template <auto function, class... Types, size_t... i>
Kernel describe(const char *name, void (*)(Types...), std::index_sequence<i...>) {
  static_assert(((sizeof(Types) <= 8 || i + 1 == sizeof...(Types)) && ...),
                "package cu can pass a struct only as the last argument");
  static_assert(((sizeof(Types) + 8 * i <= 4096) && ...), "a kernel's parameters have 4 KB at most");
  return {name,
          {Parameter{sizeof(Types), std::is_pointer_v<Types> ? alignof(std::remove_pointer_t<Types>) : 0,
                     std::is_class_v<Types>}...},
          [](const uint64_t *arguments) { function(*reinterpret_cast<const Types *>(arguments + i)...); },
          block_shared_start,
          block_shared_end};
}

template <auto function, class... Types> Kernel describe(const char *name, void (*signature)(Types...)) {
  return describe<function>(name, signature, std::index_sequence_for<Types...>{});
}

} // namespace standin

template <class T> T __shfl_xor_sync(unsigned mask, T value, int distance) {
  return standin::reinterpret<T>(standin::shuffle_xor(mask, standin::reinterpret<uint64_t>(value), distance));
}

bool __any_sync(unsigned mask, bool vote);

#define REGISTER(name) static const bool added_##name = standin::add_kernel(standin::describe<name>(#name, name));

#include "instructions.h"
