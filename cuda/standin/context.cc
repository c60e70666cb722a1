// The card and its primary context.
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <set>

#include "standin.h"

namespace standin {

std::recursive_mutex lock;
static thread_local CUcontext current;
static CUresult sticky;

CUresult refuse(CUresult code, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  std::fputs("stand-in driver: ", stderr);
  std::vfprintf(stderr, format, arguments);
  std::fputc('\n', stderr);
  va_end(arguments);
  return code;
}

const char *text_setting(const char *name, int card) {
  const std::string variable = std::string("STANDIN_") + name;
  const char *own = std::getenv((variable + "_" + std::to_string(card)).c_str());
  return own ? own : std::getenv(variable.c_str());
}

long long setting(const char *name, long long otherwise, int card) {
  const char *text = text_setting(name, card);
  return text ? std::atoll(text) : otherwise;
}

int current_card() { return reinterpret_cast<uintptr_t>(current) - 1; }

int shared_memory_limit() {
  switch (setting("CAPABILITY", 90)) {
  case 70: return 96 << 10;
  case 75: return 64 << 10;
  case 80: return 163 << 10;
  case 90: case 100: return 227 << 10;
  default: return 99 << 10;
  }
}

void trace(const char *event, size_t amount) {
  const char *path = std::getenv("STANDIN_TRACE");
  if (std::FILE *file = path ? std::fopen(path, "a") : nullptr) {
    std::fprintf(file, "{\"%s\": %zu}\n", event, amount);
    std::fclose(file);
  }
}

void log_kernel(const char *verb, const std::string &kernel) {
  static auto *logged = new std::set<std::string>;
  const char *path = text_setting("KERNEL_LOG");
  if (!path || !logged->insert(std::string(path) + verb + kernel).second) return;
  if (std::FILE *file = std::fopen(path, "a")) {
    std::fprintf(file, "%s %s\n", verb, kernel.c_str());
    std::fclose(file);
  }
}

CUresult usable() {
  return current ? sticky : refuse(CUDA_ERROR_INVALID_CONTEXT, "this thread has no context");
}

void poison(CUresult error) { sticky = error; }

} // namespace standin

using namespace standin;

CUresult cuInit(unsigned) {
  return setting("STUB", 0) ? CUDA_ERROR_STUB_LIBRARY : setting("CARDS", 1) ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}
CUresult cuDriverGetVersion(int *version) { return *version = setting("DRIVER", 12090), CUDA_SUCCESS; }
CUresult cuDeviceGetCount(int *count) { return *count = setting("CARDS", 1), CUDA_SUCCESS; }

// With STANDIN_STUB it is the toolkit's stub library, which fails even here.
CUresult cuGetErrorString(CUresult, const char **text) {
  return setting("STUB", 0) ? CUDA_ERROR_STUB_LIBRARY : (*text = "refused by the stand-in", CUDA_SUCCESS);
}

CUresult cuGetErrorName(CUresult error, const char **name) {
  if (setting("STUB", 0)) return CUDA_ERROR_STUB_LIBRARY;
  *name = error == CUDA_ERROR_DEVICE_UNAVAILABLE ? "CUDA_ERROR_DEVICE_UNAVAILABLE"
          : error == CUDA_ERROR_OUT_OF_MEMORY    ? "CUDA_ERROR_OUT_OF_MEMORY"
                                                 : "CUDA_ERROR";
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  *device = ordinal;
  return ordinal >= 0 && ordinal < setting("CARDS", 1) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice) {
  std::snprintf(name, size, "stand-in driver, not a GPU");
  return CUDA_SUCCESS;
}

// CUDA 13's header asks for the second of these.
#undef cuDeviceGetUuid
extern "C" CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice card) { return *uuid = {{char(card + 1)}}, CUDA_SUCCESS; }
extern "C" CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice card) { return cuDeviceGetUuid(uuid, card); }

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice) {
  switch (attribute) {
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return *value = setting("CAPABILITY", 90) / 10, CUDA_SUCCESS;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return *value = setting("CAPABILITY", 90) % 10, CUDA_SUCCESS;
  case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return *value = setting("MULTIPROCESSORS", 132), CUDA_SUCCESS;
  case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return *value = shared_memory_limit(), CUDA_SUCCESS;
  default: return refuse(CUDA_ERROR_NOT_SUPPORTED, "attribute %d is not modelled", attribute);
  }
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice card) {
  if (setting("BUSY", 0, card)) return CUDA_ERROR_DEVICE_UNAVAILABLE;
  if (!setting("MEMORY", 1, card)) return CUDA_ERROR_OUT_OF_MEMORY;
  return *context = reinterpret_cast<CUcontext>(uintptr_t(card) + 1), CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) { return current = context, CUDA_SUCCESS; }
