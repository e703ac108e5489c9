#include "formats/state_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>

#include "base/checksum.hpp"
#include "base/output.hpp"

namespace snugnet {
namespace {

using Magic = std::array<char, 8>;
constexpr Magic magic = {'S', 'N', 'U', 'G', 'S', 'T', 'A', 'T'};
constexpr uint32_t version = 2;

// The file numbers these by their places here.
constexpr std::array methods = {Method::sgd, Method::adam, Method::adagrad, Method::adamw};
constexpr std::array vectors = {&TrainingState::velocity, &TrainingState::squares, &TrainingState::average};

struct Opening {
  Magic magic;
  uint32_t version;
};

struct Header {
  uint32_t weights_checksum;
  uint32_t method;
  uint64_t seed;
  int64_t updates;
  float loss_scale;
  int32_t calm_steps;
  int32_t skipped;
  uint32_t blocks;
};

struct BlockHeader {
  uint32_t layer;
  uint32_t vector;
  int64_t values;
};

static_assert(sizeof(Opening) == 12 && sizeof(Header) == 40 && sizeof(BlockHeader) == 16, "no padding");

int64_t elements_of(const Network& network, std::span<const ParameterId> ids) {
  int64_t total = 0;
  for (const ParameterId id : ids) total += network.parameters[id].elements();
  return total;
}

/// Those whose vectors make up a block: all of the layer's that have a gradient, unless it is partly frozen.
std::vector<ParameterId> parameters_in(const BlockHeader& block, const Network& network) {
  std::vector<ParameterId> ids = network.parameters_of_layer(static_cast<int>(block.layer));
  std::erase_if(ids, [&](ParameterId id) { return network.parameters[id].is_statistic(); });
  if (elements_of(network, ids) != block.values)
    std::erase_if(ids, [&](ParameterId id) { return network.parameters[id].trains_from == never; });
  return ids;
}

/// Reads a file in order, and keeps its checksum.
class Reader {
 public:
  explicit Reader(const Path& path)
      : where_{path.string()}, file_(path, std::ios::binary | std::ios::ate), size_(file_.tellg()) {
    if (!file_.seekg(0)) throw InputError(where_, "cannot read the training state", "Check the file's permissions.");
  }

  template <class Value>
  Value take() {
    Value value;
    fill(std::span(&value, 1));
    return value;
  }

  /// The opening and the header, and then the record's text, of which version 1 has none.
  std::pair<Header, std::optional<std::string>> take_front() {
    const auto opening = take<Opening>();
    require(opening.magic == magic && opening.version > 0, "it does not start as one");
    if (opening.version > version) {
      throw InputError(
          where_,
          fmt::format("this training state has version {}, and this release reads up to {}", opening.version, version),
          "Upgrade Snugnet, or move the file away to go on from the weights alone.");
    }
    const auto header = take<Header>();
    if (opening.version == 1) return {header, std::nullopt};
    const auto length = take<uint32_t>();
    require(length <= size_, "it ends too soon");
    std::string record(length, '\0');
    fill(std::span(record));
    return {header, std::move(record)};
  }

  std::vector<float> take_floats(int64_t count) {
    std::vector<float> values(count);
    fill(std::span(values));
    return values;
  }

  void skip_to_checksum() {
    const auto left = [&] { return size_ - file_.tellg() - int64_t{sizeof checksum_}; };
    for (std::vector<char> chunk(1 << 16); left() > 0;)
      fill(std::span(chunk).first(std::min(left(), std::ssize(chunk))));
  }

  void check_end() {
    const uint32_t expected = checksum_;
    require(take<uint32_t>() == expected && file_.peek() == EOF, "it ends too soon, or its checksum is wrong");
  }

  void require(bool holds, std::string_view fault) const {
    if (holds) return;
    throw InputError(where_, fmt::format("the training state is damaged: {}", fault),
                     "Copy it again, or delete it to go on from the weights alone.");
  }

 private:
  template <class Value>
  void fill(std::span<Value> values) {
    file_.read(reinterpret_cast<char*>(values.data()), static_cast<std::streamsize>(values.size_bytes()));
    require(file_.good(), "it ends too soon");
    checksum_ = checksum_of(std::array{bytes_of(values)}, checksum_);
  }

  Location where_;
  std::ifstream file_;
  int64_t size_;
  uint32_t checksum_ = 0;
};

}  // namespace

void write_state_file(const Path& path, const Network& network, const TrainingState& state, const RunRecord& record,
                      uint32_t weights_checksum) {
  std::vector<BlockHeader> blocks;
  for (uint32_t vector = 0; vector < vectors.size(); ++vector) {
    const ParameterValues& kept = state.*vectors[vector];
    for (uint32_t layer = 0; !kept.empty() && layer < network.layers.size(); ++layer) {
      int64_t values = 0;
      for (const ParameterId id : network.parameters_of_layer(static_cast<int>(layer))) values += std::ssize(kept[id]);
      if (values > 0) blocks.push_back({layer, vector, values});
    }
  }
  const Opening opening = {magic, version};
  const Header header = {.weights_checksum = weights_checksum,
                         .method = static_cast<uint32_t>(std::ranges::find(methods, state.method) - methods.begin()),
                         .seed = state.seed,
                         .updates = state.updates,
                         .loss_scale = state.loss_scale.scale,
                         .calm_steps = state.loss_scale.calm_steps,
                         .skipped = state.loss_scale.skipped,
                         .blocks = static_cast<uint32_t>(blocks.size())};
  const std::string json = to_json(record);
  const auto length = static_cast<uint32_t>(json.size());
  std::vector<std::string_view> pieces = {bytes_of_one(opening), bytes_of_one(header), bytes_of_one(length), json};
  for (const BlockHeader& block : blocks) {
    pieces.push_back(bytes_of_one(block));
    for (const ParameterId id : network.parameters_of_layer(static_cast<int>(block.layer)))
      pieces.push_back(bytes_of((state.*vectors[block.vector])[id]));
  }
  const uint32_t checksum = checksum_of(pieces);
  pieces.push_back(bytes_of_one(checksum));
  write_file(path, pieces);
}

std::optional<uint32_t> weights_checksum_in(const Path& path) {
  struct {
    Opening opening;
    uint32_t weights_checksum;
  } front = {};
  std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(&front), sizeof front);
  return front.opening.magic == magic ? std::optional(front.weights_checksum) : std::nullopt;
}

std::optional<RunRecord> read_run_record(const Path& path) {
  Reader file(path);
  const std::optional<std::string> json = file.take_front().second;
  file.skip_to_checksum();
  file.check_end();
  if (!json) return std::nullopt;
  std::optional<RunRecord> record = parse_run_record(*json);
  file.require(record.has_value(), "its record of the run is not valid");
  return record;
}

TrainingState read_state_file(const Path& path, const Network& network) {
  Reader file(path);
  const Header header = file.take_front().first;
  file.require(header.method < methods.size() && header.updates >= 0 && header.updates <= INT32_MAX &&
                   std::isnormal(header.loss_scale),
               "its header is not valid");

  TrainingState state = {.method = methods[header.method],
                         .seed = header.seed,
                         .updates = header.updates,
                         .loss_scale = {header.loss_scale, 0, header.calm_steps, header.skipped}};
  for (const auto vector : vectors) (state.*vector).resize(network.parameters.size());
  for (uint32_t index = 0; index < header.blocks; ++index) {
    constexpr std::string_view misfit = "it does not fit the model's layers";
    const auto block = file.take<BlockHeader>();
    file.require(block.vector < vectors.size() && block.layer < network.layers.size(), misfit);
    const std::vector<ParameterId> ids = parameters_in(block, network);
    file.require(elements_of(network, ids) == block.values, misfit);
    for (const ParameterId id : ids)
      (state.*vectors[block.vector])[id] = file.take_floats(network.parameters[id].elements());
  }
  file.check_end();
  return state;
}

}  // namespace snugnet
