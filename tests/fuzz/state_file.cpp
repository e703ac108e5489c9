#include "formats/state_file.hpp"

#include "base/checksum.hpp"
#include "fuzz/harness.hpp"
#include "fuzz/small_network.hpp"

namespace snugnet::fuzz::target {

/// A .state file. It is read as it is, and with the checksum that it lacks.
void state_file(std::string_view input) {
  static const Network network = small_network();
  accepts([&] { read_state_file(write_scratch("net.state", input), network); });

  const uint32_t checksum = checksum_of(input);
  const Path file = write_scratch("net.state", std::string(input).append(bytes_of_one(checksum)));
  const std::optional<RunRecord> record = read_run_record(file);
  const TrainingState state = read_state_file(file, network);
  if (!record) return;
  write_state_file(file, network, state, *record, 1);
  require(accepts([&] { read_state_file(file, network); }) && read_run_record(file) == record,
          "what is written reads back");
}

}  // namespace snugnet::fuzz::target
