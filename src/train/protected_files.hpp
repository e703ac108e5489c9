#pragma once

#include <set>

#include "data/data_file.hpp"

namespace snugnet {

/// What no output of a command may replace: the command's inputs, by whatever path or link, and the files of any run.
class ProtectedFiles {
 public:
  ProtectedFiles(std::initializer_list<std::optional<Path>> inputs = {});

  void add(const std::optional<Path>& input);
  /// With the lists and the names that it points to.
  void add_data(const DataFile& data);
  /// The same, as far as the file can be read.
  void add_data(const std::optional<Path>& data_file);

  /// Throws InputError if writing `out` would replace one. `writer` is an option or a phrase, for the message.
  void check(const Path& out, std::string_view writer) const;
  /// For a log or the like, which must not replace an image or its labels either, be they read or not.
  void check_text(const Path& out, std::string_view writer) const;

 private:
  using Inode = std::pair<uint64_t, uint64_t>;

  /// Nothing unless it is a plain file: a terminal may well be both input and output.
  static std::optional<Inode> inode_of(const Path& file);

  std::set<Inode> inputs_;
};

}  // namespace snugnet
