#include "runtime/modules.hpp"

#include <dlfcn.h>
#include <link.h>

namespace snugnet {
namespace {

/// The folder of the file that holds this code: a program, the shared library or the Python extension.
Path own_folder() {
  static const char marker = 0;
  Dl_info symbol = {};
  link_map* file = nullptr;
  const bool in_library =
      dladdr1(&marker, &symbol, reinterpret_cast<void**>(&file), RTLD_DL_LINKMAP) != 0 && *file->l_name != '\0';
  // Both follow symbolic links, and bear with a file that was removed while it runs.
  return (in_library ? weakly_canonical(Path(file->l_name)) : read_symlink(Path("/proc/self/exe"))).parent_path();
}

}  // namespace

Path module_path(const std::string& name) {
  static const Path here = own_folder();
  const std::string file = "snugnet-" + name + ".so";
  // As in a build or a wheel; from an installed library; from an installed program.
  for (const Path& folder : {here, here / "snugnet", here / SNUGNET_MODULES_FROM_PROGRAMS}) {
    if (std::error_code absent; exists(folder / file, absent)) return (folder / file).lexically_normal();
  }
  return here / file;
}

}  // namespace snugnet
