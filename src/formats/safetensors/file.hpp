#pragma once

// The safetensors container: the length of a JSON header, that header, and the bytes of the tensors that it lists.

#include <fstream>
#include <map>
#include <span>
#include <vector>

#include "base/error.hpp"
#include "base/file.hpp"

namespace snugnet {

/// Whether the file is meant as one, by its name or by how it starts.
bool is_safetensors(const Path& path);

class SafetensorsFile {
 public:
  using Metadata = std::map<std::string, std::string>;

  struct Entry {
    std::string type;  // such as F32
    std::vector<int64_t> shape;
    Bytes first = 0;  // after the header
    Bytes end = 0;
  };

  /// Reads and checks the header alone. Throws InputError.
  explicit SafetensorsFile(const Path& path);

  const Metadata& metadata() const { return metadata_; }
  const std::map<std::string, Entry>& entries() const { return entries_; }

  /// Throws InputError unless the tensor is of F16, BF16, F32 or F64.
  std::vector<float> read(const std::string& name);

 private:
  void parse_header(const std::string& json, Bytes data_bytes);
  InputError damaged(std::string_view fault) const;

  Location where_;
  std::ifstream file_;
  Bytes data_start_ = 0;
  Metadata metadata_;
  std::map<std::string, Entry> entries_;
};

struct NamedTensor {
  std::string name;
  std::vector<int64_t> shape;
  std::span<const float> values;
};

void write_safetensors(const Path& path, std::span<const NamedTensor> tensors,
                       const SafetensorsFile::Metadata& metadata);

}  // namespace snugnet
