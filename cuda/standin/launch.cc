// Modules and launches. A kernel runs from its host build, but must also be in the fat binary.
#include <elf.h>

#include <map>
#include <set>
#include <string_view>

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

static Kernel *find_kernel(std::string_view name) {
  const auto found = kernels().find(std::string(name));
  return found == kernels().end() ? nullptr : &found->second;
}

// The PTX has a kernel as ".entry name(parameters) .maxntid threads, 1, 1 {".
static void read_thread_limits(std::string_view module) {
  for (size_t at = 0; (at = module.find(".entry ", at)) != module.npos;) {
    at += std::strlen(".entry ");
    const std::string_view head = module.substr(at, module.find('{', at) - at);
    const size_t limit = head.find(".maxntid");
    if (Kernel *kernel = find_kernel(head.substr(0, head.find('('))))
      kernel->max_threads = limit == head.npos ? 1024 : std::atoi(&head[limit + std::strlen(".maxntid")]);
  }
}

template <class T> static T read_at(std::string_view module, size_t at) {
  T value{};
  module.copy(reinterpret_cast<char *>(&value), sizeof value, at);
  return value;
}

// The machine code is an ELF file for each architecture, with a section ".nv.shared.name" for a kernel's static shared
// memory. From sm_90 on that includes the kilobyte which the card keeps for itself, so the least is the kernel's own.
static void read_static_shared(std::string_view module) {
  constexpr std::string_view prefix = ".nv.shared.";
  std::set<Kernel *> seen;
  for (size_t at = 0; (at = module.find(ELFMAG, at)) != module.npos; at++) {
    const auto file = read_at<Elf64_Ehdr>(module, at);
    const auto section = [&](int i) { return read_at<Elf64_Shdr>(module, at + file.e_shoff + i * sizeof(Elf64_Shdr)); };
    for (int i = 0; file.e_machine == EM_CUDA && i < file.e_shnum; i++) {
      const std::string_view name = &module[at + section(file.e_shstrndx).sh_offset + section(i).sh_name];
      Kernel *kernel = name.substr(0, prefix.size()) == prefix ? find_kernel(name.substr(prefix.size())) : nullptr;
      if (kernel && (seen.insert(kernel).second || section(i).sh_size < kernel->static_shared_bytes))
        kernel->static_shared_bytes = section(i).sh_size;
    }
  }
}

} // namespace standin

using namespace standin;

// The kernels stay known, so a module needs no state.
CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  ENTER;
  struct { uint32_t magic; uint16_t version, header_bytes; uint64_t body_bytes; } header;
  std::memcpy(&header, image, sizeof header);
  if (header.magic != 0xba55ed50) return refuse(CUDA_ERROR_INVALID_IMAGE, "the module is no fat binary");
  const std::string_view content(static_cast<const char *>(image), header.header_bytes + header.body_bytes);
  for (auto &[name, kernel] : kernels()) kernel.max_threads = 0, log_kernel("has", name);
  read_thread_limits(content);
  read_static_shared(content);
  return *module = reinterpret_cast<CUmodule>(&kernels()), CUDA_SUCCESS;
}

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
  Kernel &kernel = *reinterpret_cast<Kernel *>(function);
  if (value + int(kernel.static_shared_bytes) > shared_memory_limit())
    return refuse(CUDA_ERROR_INVALID_VALUE, "%d bytes are more shared memory than the card has", value);
  return kernel.max_shared_bytes = value + kernel.static_shared_bytes, CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void **given, void **) {
  ENTER;
  const Kernel &kernel = *reinterpret_cast<Kernel *>(function);
  const uint64_t threads = uint64_t{block_x} * block_y * block_z;
  if (!grid_x || !grid_y || !grid_z || grid_x > INT32_MAX || grid_y > 65535 || grid_z > 65535 || !threads ||
      threads > kernel.max_threads || block_z > 64)
    return refuse(CUDA_ERROR_INVALID_VALUE, "%s: the launch is outside the limits", kernel.name.c_str());
  if (kernel.static_shared_bytes + shared_bytes > kernel.max_shared_bytes)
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
  return enqueue_kernel(stream, kernel.name, [=, &kernel] {
    return run_grid(kernel, arguments.data(), {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes);
  });
}
