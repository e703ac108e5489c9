#include "train/saved_states.hpp"

#include <algorithm>
#include <set>

#include "base/checksum.hpp"
#include "base/output.hpp"
#include "formats/darknet/weights.hpp"

namespace snugnet {
namespace {

constexpr std::string_view waiting_ending = ".state.next";

uint32_t checksum_of_file(const Path& weights) {
  uint32_t checksum = 0;
  read_chunks(weights, "weights file", [&](std::string_view chunk) { checksum = checksum_of(chunk, checksum); });
  return checksum;
}

}  // namespace

// Two files cannot be replaced at once, so the new state waits under a second name until its weights are in place.
void write_checkpoint(const Path& file, const Network& network, const Weights& weights, const TrainingState& state,
                      const RunRecord& record) {
  const Path waiting = Path(file).replace_extension(waiting_ending);
  write_state_file(waiting, network, state, record, darknet_weights_checksum(network, weights));
  write_darknet_weights(file, network, weights);
  rename_file(waiting, state_beside(file));
}

void settle_state(const Path& file) {
  if (!file.native().ends_with(waiting_ending)) return;
  const Path weights = Path(file).replace_extension().replace_extension(".weights");
  if (is_regular_file(weights) && weights_checksum_in(file) == checksum_of_file(weights))
    return rename_file(file, state_beside(weights));
  remove(file);
}

std::vector<Path> states_of(const Path& weights) {
  std::error_code absent;
  if (!is_regular_file(weights, absent)) return {};
  std::vector<Path> states;
  for (const Path& folder : std::set{canonical(absolute(weights).parent_path()), canonical(weights).parent_path()}) {
    const bool is_beside = equivalent(folder, absolute(weights).parent_path());
    for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) {
      const Path& file = entry.path();
      if ((file.extension() == ".state" || file.native().ends_with(waiting_ending)) && entry.is_regular_file(absent))
        states.push_back(is_beside ? weights.parent_path() / file.filename() : file);
    }
  }
  if (states.empty()) return {};
  const uint32_t checksum = checksum_of_file(weights);
  std::erase_if(states, [&](const Path& state) { return weights_checksum_in(state) != checksum; });
  // Of two alike, the file's own is preferred at the small end.
  std::ranges::sort(states, {}, [&](const Path& state) {
    return std::tuple(file_size(state, absent), state != state_beside(weights), state);
  });
  return states;
}

}  // namespace snugnet
