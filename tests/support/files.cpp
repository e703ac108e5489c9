#include "support/files.hpp"

#include <cstdlib>
#include <fstream>

namespace snugnet::testing {

ScratchFolder::ScratchFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "snugnet-test-XXXXXX";
  ensure(mkdtemp(pattern.data()) != nullptr, "a scratch folder can be made");
  path_ = pattern;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

Path ScratchFolder::write(const Path& name, std::string_view bytes) const {
  Path file = path_ / name;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << bytes;
  return file;
}

std::string in_utf16(std::string_view ascii) {
  std::string bytes = "\xFF\xFE";
  for (const char letter : ascii) bytes += {letter, '\0'};
  return bytes;
}

Path source_folder() {
  // Test programs may be carried to a machine with a GPU, and are then run from the project's root.
  return std::filesystem::exists(SNUGNET_SOURCE_DIR) ? SNUGNET_SOURCE_DIR : std::filesystem::current_path();
}

Path shared_folder() {
  const char* named = std::getenv("SNUGNET_SHARED");
  return named != nullptr ? std::filesystem::absolute(named) : source_folder().parent_path() / "shared";
}

}  // namespace snugnet::testing
