#include "train/protected_files.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include "tasks/detection/labels.hpp"
#include "train/run_folder.hpp"

namespace snugnet {

ProtectedFiles::ProtectedFiles(std::initializer_list<std::optional<Path>> inputs) {
  for (const std::optional<Path>& input : inputs) add(input);
}

std::optional<ProtectedFiles::Inode> ProtectedFiles::inode_of(const Path& file) {
  struct stat status = {};
  if (stat(file.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return Inode(status.st_dev, status.st_ino);
}

void ProtectedFiles::add(const std::optional<Path>& input) {
  if (const std::optional<Inode> inode = input ? inode_of(*input) : std::nullopt) inputs_.insert(*inode);
}

void ProtectedFiles::add_data(const DataFile& data) {
  for (const auto& file : {std::optional(data.path), data.train, data.valid, data.names_file, data.labels_file})
    add(file);
}

void ProtectedFiles::add_data(const std::optional<Path>& data_file) {
  if (!data_file || !inode_of(*data_file)) return;  // a pipe can be read only once
  try {
    add_data(read_data_file(*data_file, 0, Warn([](const std::string&) {})));
  } catch (const InputError&) {
    add(data_file);  // the job says what is wrong with it
  }
}

void ProtectedFiles::check(const Path& out, std::string_view writer) const {
  const std::optional<Inode> inode = inode_of(out);
  if (!inode) return;
  const bool is_input = inputs_.contains(*inode);
  if (!is_input && !RunFolder::is_run_file(out)) return;
  throw InputError(
      {out.string()},
      fmt::format("{} would replace {}", writer, is_input ? "the file that is being read" : "a file of a training run"),
      "Name a new file, or another folder.");
}

void ProtectedFiles::check_text(const Path& out, std::string_view writer) const {
  check(out, writer);
  if (!inode_of(out) || !is_image_or_its_labels(canonical(out))) return;
  throw InputError({out.string()}, fmt::format("{} would replace an image or its labels", writer), "Name a new file.");
}

}  // namespace snugnet
