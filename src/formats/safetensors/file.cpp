#include "formats/safetensors/file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <nlohmann/json.hpp>

#include "base/checksum.hpp"
#include "base/data_type.hpp"
#include "base/output.hpp"
#include "base/text.hpp"

namespace snugnet {
namespace {

constexpr Bytes length_bytes = sizeof(uint64_t);
constexpr Bytes most_header_bytes = 100'000'000;  // the format's own limit
constexpr std::string_view metadata_key = "__metadata__";

/// The length of the header, if the file starts with one.
std::optional<uint64_t> header_length(std::istream& file) {
  uint64_t length = 0;
  file.read(reinterpret_cast<char*>(&length), sizeof length);
  return file.peek() == '{' && length <= most_header_bytes ? std::optional(length) : std::nullopt;
}

/// Negative unless the JSON is a whole number that a size may be.
int64_t size_in(const nlohmann::json& json) {
  return json.is_number_unsigned() && json <= INT64_MAX ? json.get<int64_t>() : -1;
}

/// Whether the shape has this many elements, however large its lengths are.
bool has_elements(const std::vector<int64_t>& shape, int64_t count) {
  for (const int64_t length : shape) {
    if (length == 0) return count == 0;
    if (count % length != 0) return false;
    count /= length;
  }
  return count == 1;
}

}  // namespace

bool is_safetensors(const Path& path) {
  if (lower_case(path.extension().string()) == ".safetensors") return true;
  std::error_code absent;
  if (!is_regular_file(path, absent)) return false;
  std::ifstream file(path, std::ios::binary);
  return header_length(file).has_value();
}

SafetensorsFile::SafetensorsFile(const Path& path) : where_{path.string()} {
  std::error_code error;
  const auto size = static_cast<Bytes>(file_size(path, error));
  if (!error) file_.open(path, std::ios::binary);
  if (!error && !file_) error.assign(errno, std::generic_category());
  if (error) {
    throw InputError(where_, fmt::format("cannot read the weights file: {}", error.message()),
                     error == std::errc::permission_denied ? "Check the file's permissions." : "Check the path.");
  }
  const std::optional<uint64_t> length = header_length(file_);
  if (!length) {
    throw InputError(
        where_,
        fmt::format("this is no safetensors file: its {} bytes do not start with a header", with_thousands(size)),
        "A download may have saved a web page or a Git LFS pointer in its place. Fetch it again.");
  }
  data_start_ = length_bytes + static_cast<Bytes>(*length);
  if (data_start_ > size) throw damaged("it ends inside its header");
  std::string json(*length, '\0');
  file_.read(json.data(), std::ssize(json));
  try {
    parse_header(json, size - data_start_);
  } catch (const nlohmann::json::exception&) {
    throw damaged("its header is not valid");
  }
}

void SafetensorsFile::parse_header(const std::string& json, Bytes data_bytes) {
  const auto header = nlohmann::json::parse(json);
  for (const auto& [name, fields] : header.items()) {
    if (name == metadata_key) {
      if (!fields.is_null()) fields.get_to(metadata_);
      continue;
    }
    const nlohmann::json& offsets = fields.at("data_offsets");
    Entry entry = {fields.at("dtype"), {}, size_in(offsets.at(0)), size_in(offsets.at(1))};
    for (const nlohmann::json& length : fields.at("shape")) entry.shape.push_back(size_in(length));
    if (entry.first < 0 || entry.end < entry.first || std::ranges::count(entry.shape, -1) > 0)
      throw damaged(fmt::format("its header is not valid for {}", excerpt(name)));
    if (entry.end > data_bytes) throw damaged(fmt::format("it ends before the end of {}", excerpt(name)));
    entries_[name] = std::move(entry);
  }
}

std::vector<float> SafetensorsFile::read(const std::string& name) {
  const Entry& entry = entries_.at(name);
  const auto stored = [&]<class Element>(Element) {
    const Bytes bytes = entry.end - entry.first;
    if (bytes % sizeof(Element) != 0 || !has_elements(entry.shape, bytes / Bytes{sizeof(Element)}))
      throw damaged(fmt::format("the size of {} does not match its shape", excerpt(name)));
    std::vector<Element> values(bytes / sizeof(Element));
    if (!file_.seekg(data_start_ + entry.first).read(reinterpret_cast<char*>(values.data()), bytes))
      throw damaged("it could not be read to its end");
    return values;
  };
  if (entry.type == "F32") return stored(float{});
  if (entry.type == "F64") {
    const std::vector<double> values = stored(double{});
    return {values.begin(), values.end()};
  }
  if (entry.type != "F16" && entry.type != "BF16") {
    throw InputError(where_, fmt::format("{} has the type {}", excerpt(name), excerpt(entry.type)),
                     "Save it as F32, F16, BF16 or F64.");
  }
  const std::vector<uint16_t> halves = stored(uint16_t{});
  std::vector<float> values(halves.size());
  widen(halves.data(), entry.type == "F16" ? DataType::fp16 : DataType::bf16, values.data(), std::ssize(values));
  return values;
}

InputError SafetensorsFile::damaged(std::string_view fault) const {
  return {where_, fmt::format("the safetensors file is damaged: {}", fault), "Download or copy it again."};
}

void write_safetensors(const Path& path, std::span<const NamedTensor> tensors,
                       const SafetensorsFile::Metadata& metadata) {
  nlohmann::json header = {{metadata_key, metadata}};
  std::vector<std::string_view> pieces(2);
  size_t filled = 0;
  for (const auto& [name, shape, values] : tensors) {
    header[name] = {{"dtype", "F32"}, {"shape", shape}, {"data_offsets", {filled, filled + values.size_bytes()}}};
    filled += pieces.emplace_back(bytes_of(values)).size();
  }
  std::string json = header.dump();
  json.resize(round_up(std::ssize(json), length_bytes), ' ');  // readers that map the file want its tensors aligned
  const uint64_t length = json.size();
  pieces[0] = bytes_of_one(length);
  pieces[1] = json;
  write_file(path, pieces);
}

}  // namespace snugnet
