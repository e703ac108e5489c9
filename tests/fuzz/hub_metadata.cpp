#include "fuzz/harness.hpp"
#include "hub/metadata.hpp"

namespace snugnet::fuzz::target {

/// What a server sends: as headers, as a model's card, and as its config.
void hub_metadata(std::string_view input) {
  const auto [sha256, bytes] = hub::parse_headers(input);
  require((sha256.empty() || sha256.size() == 64) && bytes >= 0, "headers give a checksum and a size, or none");
  require(hub::licence_in(input).find('\n') == std::string::npos, "a licence is one line");
  hub::parse_config(input, {"config.json"});
}

}  // namespace snugnet::fuzz::target
