// Modules and launches. A kernel runs from its host build, but must also be in the fat binary.
#include <map>

#include "device.h"
#include "standin.h"

namespace standin {

static std::map<std::string, Kernel> &kernels() {
  static auto *all = new std::map<std::string, Kernel>;
  return *all;
}

bool add_kernel(Kernel kernel) { return kernels().insert_or_assign(kernel.name, kernel).second; }

// Checks one argument against its parameter, and turns a device pointer into the host's.
static CUresult translate(const Kernel &kernel, size_t i, uint64_t &argument) {
  const Parameter &parameter = kernel.parameters[i];
  const char *name = kernel.name.c_str();
  if (parameter.size == 4 && argument >> 32) return refuse(CUDA_ERROR_INVALID_VALUE, "%s: argument %zu is too wide", name, i);
  if (!parameter.pointee_alignment || !argument) return CUDA_SUCCESS;
  if (argument % parameter.pointee_alignment) return refuse(CUDA_ERROR_MISALIGNED_ADDRESS, "%s: argument %zu is misaligned", name, i);
  argument = reinterpret_cast<uint64_t>(host_address(argument, 1));
  return argument ? CUDA_SUCCESS : refuse(CUDA_ERROR_INVALID_VALUE, "%s: argument %zu is no live device pointer", name, i);
}

// A struct's fields are not known, but no word other than a device pointer has the top byte of one.
static CUresult translate_struct(const Kernel &kernel, uint64_t *words, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (words[i] >> 56 == first_address >> 56 && !(words[i] = reinterpret_cast<uint64_t>(host_address(words[i], 1))))
      return refuse(CUDA_ERROR_INVALID_VALUE, "%s: word %zu of its struct is no live device pointer",
                    kernel.name.c_str(), i);
  return CUDA_SUCCESS;
}

} // namespace standin

using namespace standin;

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  ENTER;
  struct { uint32_t magic; uint16_t version, header_bytes; uint64_t body_bytes; } header;
  std::memcpy(&header, image, sizeof header);
  if (header.magic != 0xba55ed50) return refuse(CUDA_ERROR_INVALID_IMAGE, "the module is no fat binary");
  *module = reinterpret_cast<CUmodule>(new std::string(static_cast<const char *>(image), header.header_bytes + header.body_bytes));
  const std::string &content = *reinterpret_cast<std::string *>(*module);
  for (auto &[name, kernel] : kernels()) {
    const size_t entry = content.find(".entry " + name + "("), limit = content.find(".maxntid", entry);
    if (entry != content.npos)
      kernel.max_threads = limit < content.find('{', entry) ? std::atoi(&content[limit + 8]) : 1024;
    // nor is it machine code alone
    else if (content.find(".text." + name + '\0') == content.npos) kernel.max_threads = 0;
  }
  return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) { return delete reinterpret_cast<std::string *>(module), CUDA_SUCCESS; }

CUresult cuModuleGetFunction(CUfunction *function, CUmodule, const char *name) {
  ENTER;
  auto found = kernels().find(name);
  if (found == kernels().end() || !found->second.max_threads) return refuse(CUDA_ERROR_NOT_FOUND, "the module has no kernel %s", name);
  *function = reinterpret_cast<CUfunction>(&found->second);
  return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  ENTER;
  if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
    return refuse(CUDA_ERROR_NOT_SUPPORTED, "attribute %d is not modelled", attribute);
  if (value > shared_memory_limit())
    return refuse(CUDA_ERROR_INVALID_VALUE, "%d bytes are more shared memory than the card has", value);
  return reinterpret_cast<Kernel *>(function)->max_shared_bytes = value, CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void **given, void **) {
  ENTER;
  const Kernel &kernel = *reinterpret_cast<Kernel *>(function);
  const uint64_t threads = uint64_t{block_x} * block_y * block_z;
  if (!grid_x || !grid_y || !grid_z || grid_x > INT32_MAX || grid_y > 65535 || grid_z > 65535 || !threads ||
      threads > kernel.max_threads || block_z > 64)
    return refuse(CUDA_ERROR_INVALID_VALUE, "%s: the launch is outside the limits", kernel.name.c_str());
  // ptxas enforces the 48 KB of static shared memory.
  if (shared_bytes > kernel.max_shared_bytes)
    return refuse(CUDA_ERROR_INVALID_VALUE, "%s: %u bytes of shared memory need an opt-in", kernel.name.c_str(),
                  shared_bytes);
  std::vector<uint64_t> arguments;
  for (size_t i = 0; i < kernel.parameters.size(); i++) {
    const Parameter &parameter = kernel.parameters[i];
    const size_t words = (parameter.size + 7) / 8;
    arguments.resize(i + words);
    std::memcpy(&arguments[i], given[i], 8 * words);
    if (CUresult error =
            parameter.is_struct ? translate_struct(kernel, &arguments[i], words) : translate(kernel, i, arguments[i]))
      return error;
  }
  return enqueue(stream, "launches", [=, &kernel] {
    pass_time(kernel.name);
    return run_grid(kernel, arguments.data(), {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes);
  });
}
