#include "base/chunks.hpp"

#include <fmt/core.h>

#include <cerrno>

#include "base/encoding.hpp"

namespace snugnet {

ByteChunks::ByteChunks(Path path, std::string_view what)
    : path_(std::move(path)), what_(what), file_(std::fopen(path_.c_str(), "rb"), &std::fclose) {
  if (!file_) refuse();
}

std::string_view ByteChunks::next() {
  const size_t count = std::fread(chunk_.data(), 1, chunk_.size(), file_.get());
  if (std::ferror(file_.get()) != 0) refuse();
  return {chunk_.data(), count};
}

void ByteChunks::refuse() const {
  const int error = errno;
  throw InputError({path_.string()},
                   fmt::format("cannot read the {}: {}", what_, std::generic_category().message(error)),
                   error == EACCES   ? "Check the file's permissions."
                   : error == EISDIR ? "Check the path, and the order of the arguments."
                                     : "Check the path.");
}

std::string_view TextChunks::next() {
  constexpr size_t longest_character = 4;
  const std::string_view chunk = ByteChunks::next();
  if (encoding_ == nullptr) encoding_ = declared_encoding(chunk);
  std::string_view rest = undecoded_ += chunk;
  text_ = recode(rest, encoding_, utf8);
  if (rest.size() >= (text_.empty() ? 1 : longest_character) || text_.find('\0') != std::string::npos) {
    throw InputError({path_.string()}, fmt::format("this is not text, so it cannot be the {}", what_),
                     "Check the path, and the order of the arguments. If an editor shows text, save it as UTF-8.");
  }
  undecoded_ = std::string(rest);
  return text_;
}

}  // namespace snugnet
