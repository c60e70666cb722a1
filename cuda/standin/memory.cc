// Device memory and copies. Device addresses fault if the host uses them, and are never used twice.
// Fresh memory is NaN, and ends at a page that faults.
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

#include <cmath>
#include <map>

#include "standin.h"

namespace standin {
namespace {

constexpr size_t page = 4096, guard_bytes = 256 * page;
constexpr size_t blas_workspace = 32 << 20; // which nothing here writes

struct Allocation {
  char *start, *mapping;
  size_t bytes, body;
  int card;
};

std::map<CUdeviceptr, Allocation> allocations;
std::map<const char *, size_t> pinned;
CUdeviceptr next_address = first_address;
std::map<int, size_t> used; // by card

size_t capacity(int card = current_card()) { return setting("MEMORY", 16ll << 30, card); }

bool is_pinned(const void *memory, size_t bytes) {
  const char *start = static_cast<const char *>(memory);
  auto after = pinned.upper_bound(start);
  return after != pinned.begin() && start + bytes <= std::prev(after)->first + std::prev(after)->second;
}

} // namespace

char *host_address(CUdeviceptr address, size_t bytes) {
  auto after = allocations.upper_bound(address);
  if (after == allocations.begin()) return nullptr;
  const auto &[base, allocation] = *std::prev(after);
  const size_t offset = address - base;
  return offset < allocation.bytes && bytes <= allocation.bytes - offset ? allocation.start + offset : nullptr;
}

CUresult run_wrongly(const Work &kernel) {
  std::map<float *, std::vector<float>> before;
  for (const auto &[address, allocation] : allocations) {
    float *values = reinterpret_cast<float *>(allocation.start);
    if (allocation.bytes != blas_workspace) before[values].assign(values, values + allocation.bytes / 4);
  }
  const CUresult result = kernel();
  for (const auto &[values, old] : before)
    for (size_t i = 0; i < old.size(); i++) // small integers are no normal floats, so they stay
      if (std::isnormal(values[i]) && values[i] != old[i]) values[i] *= 1.001f;
  return result;
}

} // namespace standin

using namespace standin;

#define RESOLVE(name, address, bytes) \
  char *name = host_address(address, bytes); \
  if (!name) return refuse(CUDA_ERROR_INVALID_VALUE, "%s: the range is not within one allocation", __func__)
#define NEED_PINNED(memory, bytes) \
  if (!is_pinned(memory, bytes)) return refuse(CUDA_ERROR_INVALID_VALUE, "%s: the host memory is not pinned", __func__)
#define NEED_NO_CAPTURE if (CUresult error = outside_capture(__func__)) return error

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice card) { return *bytes = capacity(card), CUDA_SUCCESS; }

CUresult cuMemGetInfo(size_t *free, size_t *total) {
  ENTER;
  *total = capacity();
  *free = *total - std::min(*total, used[current_card()]);
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
  ENTER;
  NEED_NO_CAPTURE;
  trace("allocations", 1);
  if (bytes == 0) return refuse(CUDA_ERROR_INVALID_VALUE, "an allocation of 0 bytes");
  if (used[current_card()] + bytes > capacity()) return CUDA_ERROR_OUT_OF_MEMORY;
  const size_t body = (bytes + page - 1) / page * page;
  char *mapping = static_cast<char *>(mmap(nullptr, body + 2 * guard_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (mapping == MAP_FAILED || mprotect(mapping + guard_bytes, body, PROT_READ | PROT_WRITE)) return CUDA_ERROR_OUT_OF_MEMORY;
  std::memset(mapping + guard_bytes, 0xff, body);
  size_t lead = (body - bytes) / 16 * 16; // aligned for the widest loads
#ifdef __SANITIZE_ADDRESS__ // ASan watches both ends, so the start can be aligned as on a card
  lead = lead / 256 * 256;
#endif
  ASAN_POISON_MEMORY_REGION(mapping + guard_bytes, body);
  ASAN_UNPOISON_MEMORY_REGION(mapping + guard_bytes + lead, bytes);
  allocations[*address = next_address] = {mapping + guard_bytes + lead, mapping, bytes, body, current_card()};
  next_address += body + guard_bytes;
  used[current_card()] += bytes;
  return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) {
  ENTER;
  NEED_NO_CAPTURE;
  auto found = allocations.find(address);
  if (found == allocations.end()) return refuse(CUDA_ERROR_INVALID_VALUE, "freeing what is no allocation");
  const Allocation &allocation = found->second;
  // The pages stay reserved, so that work which still points here faults.
  mmap(allocation.mapping + guard_bytes, allocation.body, PROT_NONE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  used[allocation.card] -= allocation.bytes;
  allocations.erase(found);
  return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void **memory, size_t bytes, unsigned) {
  ENTER;
  NEED_NO_CAPTURE;
  char *start = new char[bytes];
  std::memset(start, 0xff, bytes);
  pinned[start] = bytes;
  *memory = start;
  return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *memory) {
  ENTER;
  if (!pinned.erase(static_cast<char *>(memory))) return refuse(CUDA_ERROR_INVALID_VALUE, "freeing what is not pinned");
  delete[] static_cast<char *>(memory);
  return CUDA_SUCCESS;
}

// As on a card, a copy from pageable memory returns once it is staged, and arrives in the default stream.
CUresult cuMemcpyHtoD(CUdeviceptr address, const void *from, size_t bytes) {
  ENTER;
  NEED_NO_CAPTURE;
  RESOLVE(to, address, bytes);
  trace("bytes in", bytes);
  return enqueue(nullptr, "copies in", [to, staged = std::string(static_cast<const char *>(from), bytes)] {
    return staged.copy(to, staged.size()), CUDA_SUCCESS;
  });
}

// It waits for the default stream alone, not for a non-blocking one.
CUresult cuMemcpyDtoH(void *to, CUdeviceptr address, size_t bytes) {
  ENTER;
  NEED_NO_CAPTURE;
  RESOLVE(from, address, bytes);
  trace("bytes out", bytes);
  enqueue(nullptr, "copies out", [=] { return std::memcpy(to, from, bytes), CUDA_SUCCESS; });
  return synchronise(nullptr);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr address, const void *from, size_t bytes, CUstream stream) {
  ENTER;
  RESOLVE(to, address, bytes);
  NEED_PINNED(from, bytes);
  trace("bytes in", bytes);
  return enqueue(stream, "copies in", [=] { return std::memcpy(to, from, bytes), CUDA_SUCCESS; });
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr address, size_t bytes, CUstream stream) {
  ENTER;
  RESOLVE(from, address, bytes);
  NEED_PINNED(to, bytes);
  trace("bytes out", bytes);
  return enqueue(stream, "copies out", [=] { return std::memcpy(to, from, bytes), CUDA_SUCCESS; });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr target, CUdeviceptr source, size_t bytes, CUstream stream) {
  ENTER;
  RESOLVE(to, target, bytes);
  RESOLVE(from, source, bytes);
  return enqueue(stream, "copies within", [=] { return std::memcpy(to, from, bytes), CUDA_SUCCESS; });
}

CUresult cuMemsetD32Async(CUdeviceptr address, unsigned value, size_t count, CUstream stream) {
  ENTER;
  RESOLVE(to, address, 4 * count);
  if (address % 4) return refuse(CUDA_ERROR_INVALID_VALUE, "a misaligned memset");
  return enqueue(stream, "memsets", [=] { return std::fill_n(reinterpret_cast<unsigned *>(to), count, value), CUDA_SUCCESS; });
}
