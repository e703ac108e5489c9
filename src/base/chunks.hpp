#pragma once

// A file of any length, for a reader that asks for more as it goes. All throws InputError.

#include <array>
#include <cstdio>
#include <memory>

#include "base/file.hpp"

namespace snugnet {

class ByteChunks {
 public:
  /// `what` is as for read_file().
  ByteChunks(Path path, std::string_view what);

  /// It lasts until the next call, and is empty only at the end.
  std::string_view next();

 protected:
  Path path_;
  std::string_view what_;

 private:
  [[noreturn]] void refuse() const;

  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::array<char, 1 << 16> chunk_;
};

class TextChunks : private ByteChunks {
 public:
  using ByteChunks::ByteChunks;

  /// The same as UTF-8, with any byte-order mark.
  std::string_view next();

 private:
  const char* encoding_ = nullptr;
  std::string undecoded_, text_;
};

}  // namespace snugnet
