#include "runtime/backend.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "runtime/installed_cards.hpp"
#include "runtime/modules.hpp"

namespace snugnet {

Memory allocate_on_host(Bytes bytes) {
  constexpr Bytes alignment = 64;
  const Bytes size = round_up(std::max<Bytes>(bytes, 1), alignment);
  Memory memory(static_cast<std::byte*>(std::aligned_alloc(alignment, size)), [](std::byte* data) { std::free(data); });
  if (!memory) {
    throw DoesNotFit(fmt::format("the system refused {} of the computer's memory", format_bytes(bytes)),
                     "Close other programs, or raise the limit that `ulimit -v` shows.");
  }
  std::memset(memory.get(), 0, size);  // which also makes the system hand over the pages now
  return memory;
}

std::unique_ptr<Backend> open_backend(const std::string& kind, const BackendSettings& settings) {
  const Path file = module_path(kind);
  if (!std::filesystem::exists(file)) {
    throw NoSuchDevice(fmt::format("this build has no {} backend: {} is missing", kind, file.string()),
                       kind == "cuda" ? "Install the CUDA toolkit and cuDNN 9, then build Snugnet again."
                                      : "Build or install Snugnet again.");
  }
  if (kind == "cuda") ask_for_lazy_loading();
  // Never closed: exceptions and programs made by the module may outlive its backend.
  void* module = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* create = module != nullptr ? dlsym(module, "snugnet_create_backend") : nullptr;
  if (create == nullptr) {
    throw NoSuchDevice(fmt::format("the {} backend cannot be loaded: {}", kind, dlerror()),
                       kind == "cuda" ? "Install cuDNN 9, or add the folder of that library to LD_LIBRARY_PATH. Where "
                                        "pip installed Snugnet, NVIDIA's wheel of cuDNN serves."
                                      : "Install that library, or add its folder to LD_LIBRARY_PATH.");
  }
  return std::unique_ptr<Backend>(reinterpret_cast<decltype(&snugnet_create_backend)>(create)(settings));
}

}  // namespace snugnet
