#pragma once

#include <dlfcn.h>

namespace snugnet {

/// Calls a function of one of the NVIDIA driver's libraries, and returns whether it is there and succeeded. They do not
/// come with the toolkit, so they are found at run time, and callers declare the little that they use.
template <class... Arguments>
bool call_driver(const char* library, const char* name, Arguments... arguments) {
  void* loaded = dlopen(library, RTLD_NOW | RTLD_LOCAL);  // never closed
  void* function = loaded != nullptr ? dlsym(loaded, name) : nullptr;
  return function != nullptr && reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) == 0;
}

}  // namespace snugnet
