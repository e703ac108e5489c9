#include "formats/safetensors/weights.hpp"
#include "formats/weights_file.hpp"
#include "fuzz/harness.hpp"
#include "fuzz/small_network.hpp"

namespace snugnet::fuzz::target {

/// A .safetensors file.
void safetensors(std::string_view input) {
  static const Network network = small_network();
  static const Weights start = initial_weights(network, 1);
  const Path file = write_scratch("net.safetensors", input);
  variant_for(file, network);
  safetensors_run_record(file, [](const std::string&) {});
  SafetensorsFile tensors(file);
  for (const auto& entry : tensors.entries()) accepts([&] { tensors.read(entry.first); });

  Weights read = start;
  if (!accepts([&] { read_weights(file, network, read); }))
    return require(read == start, "a refused file changes nothing");
  write_safetensors_weights(file, network, read);
  Weights again = start;
  require(accepts([&] { read_weights(file, network, again); }) && again == read, "what is written reads back the same");
}

}  // namespace snugnet::fuzz::target
