#include "runtime/backend.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include "base/file.hpp"

namespace snugnet {

std::unique_ptr<Backend> open_backend(const std::string& kind, const BackendSettings& settings) {
  const Path file = std::filesystem::read_symlink("/proc/self/exe").replace_filename("snugnet-" + kind + ".so");
  if (!std::filesystem::exists(file)) {
    throw NoSuchDevice(
        fmt::format("this build has no {} backend: {} is missing", kind, file.string()),
        kind == "cuda" ? "Install the CUDA toolkit and cuDNN 9, then run make again." : "Run make again.");
  }
  // Never closed: exceptions and programs made by the module may outlive its backend.
  void* module = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* create = module != nullptr ? dlsym(module, "snugnet_create_backend") : nullptr;
  if (create == nullptr) {
    throw NoSuchDevice(fmt::format("the {} backend cannot be loaded: {}", kind, dlerror()),
                       "Install that library, or add its folder to LD_LIBRARY_PATH.");
  }
  return std::unique_ptr<Backend>(reinterpret_cast<decltype(&snugnet_create_backend)>(create)(settings));
}

}  // namespace snugnet
