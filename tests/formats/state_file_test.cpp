#include "formats/state_file.hpp"

#include <rapidcheck.h>

#include "formats/darknet/cfg.hpp"
#include "formats/random_cfg.hpp"
#include "support/files.hpp"

namespace snugnet::testing {
namespace {

/// Random values for all that is trained.
ParameterValues drawn_vector(const Network& network, uint64_t seed) {
  ParameterValues values = random_weights(network, seed).values;
  for (size_t id = 0; id < values.size(); ++id) {
    if (network.parameters[id].trains_from == never) values[id].clear();
  }
  return values;
}

TEST(StateFile, WhatIsWrittenReadsBackTheSame) {
  const ScratchFolder folder;
  EXPECT_TRUE(rc::check([&](uint64_t seed, uint32_t checksum, uint16_t updates, bool adam) {
    const auto is_frozen = [&](const Parameter& own) { return seed % 3 == 0 && own.kind == Parameter::Kind::scale; };
    const Network network = with_frozen(model_in(random_cfg(seed)).network, is_frozen);
    const TrainingState written = {
        .method = adam ? Method::adamw : Method::sgd,
        .seed = seed,
        .updates = updates,
        .loss_scale = {0.5F + static_cast<float>(updates), 0, updates / 2, updates / 3},
        .velocity = drawn_vector(network, seed),
        .squares = adam ? drawn_vector(network, seed + 1) : ParameterValues(network.parameters.size()),
        .average = drawn_vector(network, seed + 2)};
    const RunRecord record = {{"a b.cfg", random_cfg(seed), {{"momentum", "0.5"}}},
                              {"\"cat\"", "\xE7\x8A\xAC"},
                              updates,
                              6,
                              3,
                              {seed, ~seed}};
    write_state_file(folder / "a.state", network, written, record, checksum);

    const TrainingState found = read_state_file(folder / "a.state", network);
    const auto fields = [](const TrainingState& it) {
      return std::tie(it.method, it.seed, it.updates, it.loss_scale.scale, it.loss_scale.calm_steps,
                      it.loss_scale.skipped, it.velocity, it.squares, it.average);
    };
    const bool same = fields(found) == fields(written);
    RC_ASSERT(same);
    const bool same_record =
        read_run_record(folder / "a.state") == record && weights_checksum_in(folder / "a.state") == checksum;
    RC_ASSERT(same_record);
  }));
}

}  // namespace
}  // namespace snugnet::testing
