#include "formats/state_file.hpp"

#include "formats/checksum.hpp"
#include "fuzz/harness.hpp"
#include "fuzz/small_network.hpp"

namespace snugnet::fuzz::target {

/// A .state file for weights whose checksum is 1. It is read as it is, and with the checksum that it lacks.
void state_file(std::string_view input) {
  static const Network network = small_network();
  accepts([&] { read_state_file(write_scratch("net.state", input), network, 1); });

  const uint32_t checksum = checksum_of({&input, 1});
  const Path file = write_scratch("net.state", std::string(input).append(bytes_of_one(checksum)));
  const std::optional<TrainingState> state = read_state_file(file, network, 1);
  if (!state) return;
  write_state_file(file, *state, 1);
  require(accepts([&] { read_state_file(file, network, 1).value(); }), "what is written reads back");
}

}  // namespace snugnet::fuzz::target
