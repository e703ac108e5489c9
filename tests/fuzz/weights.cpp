#include "formats/darknet/weights.hpp"
#include "formats/darknet/weights_origin.hpp"
#include "formats/weights_file.hpp"
#include "fuzz/harness.hpp"
#include "fuzz/small_network.hpp"

namespace snugnet::fuzz::target {

/// A .weights file.
void weights(std::string_view input) {
  static const Network network = small_network();
  static const Weights start = initial_weights(network, 1);
  const Path file = write_scratch("net.weights", input);
  variant_for(file, network);
  find_parting(file, network);

  Weights read = start;
  if (!accepts([&] { read_darknet_weights(file, network, read); })) {
    return require(read == start, "a refused file changes nothing");
  }
  write_darknet_weights(file, network, read);
  Weights again = start;
  require(accepts([&] { read_darknet_weights(file, network, again); }) && again == read,
          "what is written reads back the same");
}

}  // namespace snugnet::fuzz::target
