#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <cmath>

#include "base/checksum.hpp"
#include "formats/random_cfg.hpp"
#include "formats/safetensors/weights.hpp"
#include "formats/weights_file.hpp"
#include "support/files.hpp"

namespace snugnet::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string container(const std::string& header, std::string_view data) {
  const uint64_t length = header.size();
  return fmt::format("{}{}{}", bytes_of_one(length), header, data);
}

std::string tensor_entry(std::string_view name, std::string_view type, std::string_view shape, int first, int end) {
  return fmt::format(R"("{}":{{"dtype":"{}","shape":[{}],"data_offsets":[{},{}]}})", name, type, shape, first, end);
}

/// Two layers, each with a weight of two values.
class Safetensors : public ::testing::Test {
 protected:
  int read(const std::string& entries, std::string_view data) {
    return read_weights(folder.write("no ending", container("{" + entries + "}", data)), network, weights);
  }

  std::string refusal(const std::string& entries, std::string_view data) {
    const Weights before = weights;
    std::string message = message_of([&] { read(entries, data); });
    EXPECT_EQ(weights, before) << message;
    return message;
  }

  ScratchFolder folder;
  Network network = network_of({1, 1, 1}, {{{convolution(2, 1, 1, false)}}, {{Linear{1, false}}}, {{Output{}}}});
  Weights weights = initial_weights(network, 1);
  std::string first = tensor_entry("layers.0.weight", "F32", "2,1,1,1", 0, 8);
  std::string second = tensor_entry("layers.1.weight", "F32", "1,2", 8, 16);
  std::string floats{bytes_of(std::vector<float>{1, 2, 3, 4})};
};

TEST_F(Safetensors, TensorsGoByNameWhateverTheirOrderAndType) {
  const std::string halves(bytes_of(std::vector<uint16_t>{0x3C00, 0xC000, 0x3F80, 0x4040, 0, 0, 0, 0}));
  EXPECT_EQ(read(tensor_entry("layers.1.weight", "F16", "1,2", 0, 4) + "," +
                     tensor_entry("layers.0.weight", "BF16", "2,1,1,1", 4, 8) + "," +
                     tensor_entry("layers.0.num_batches_tracked", "I64", "", 8, 16),
                 halves),
            3);
  EXPECT_EQ(weights.values, (ParameterValues{{1, 3}, {1, -2}}));
  read(tensor_entry("layers.0.weight", "F64", "2,1,1,1", 0, 16), bytes_of(std::vector<double>{0.5, 8}));
  EXPECT_THAT(weights.values[0], ElementsAre(0.5F, 8));
}

TEST_F(Safetensors, APartialFileLeavesTheLaterLayers) {
  const std::vector<float> later = weights.values[1];
  EXPECT_EQ(read(first, floats.substr(0, 8)), 1);
  EXPECT_EQ(weights.values, (ParameterValues{{1, 2}, later}));
}

TEST_F(Safetensors, RefusalsNameTheTensorAndTheCause) {
  const auto with_second = [&](std::string_view type, std::string_view shape, int start, int end) {
    return first + "," + tensor_entry("layers.1.weight", type, shape, start, end);
  };
  const std::pair<std::string, std::string> cases[] = {
      {second, "has no layers.0.weight"},
      {"", "holds no layer"},
      {first + "," + tensor_entry("fc.weight", "F32", "1,2", 8, 16), "this one has no 'fc.weight'"},
      {with_second("F32", "2,1", 8, 16), "layers.1.weight has the shape [2, 1], and this model's [1, 2]"},
      {with_second("I32", "1,2", 8, 16), "has the type 'I32'"},
      {with_second("F32", "1,2", 8, 12), "does not match its shape"},
      {with_second("F32", "1,2", 12, 20), "ends before the end of 'layers.1.weight'"},
      {with_second("F32", "1,-2", 8, 16), "not valid for 'layers.1.weight'"},
      {first + ",", "its header is not valid"}};
  for (const auto& [entries, cause] : cases)
    EXPECT_THAT(refusal(entries, floats), AllOf(HasSubstr("no ending: "), HasSubstr(cause)));
  EXPECT_THAT(refusal(first, bytes_of(std::vector<float>{1, NAN})),
              HasSubstr("layers.0.weight holds values that are NaN"));
  EXPECT_THAT(message_of([&] { read_weights(folder.write("a.safetensors", "<!DOCTYPE html>"), network, weights); }),
              HasSubstr("this is no safetensors file"));
}

TEST_F(Safetensors, ShowWhichVariantTheyAreFor) {
  const Network detector = model_in(random_cfg(1)).network;
  const Network other = with_classes(with_input_channels(detector, 4 - detector.input.channels).value(), 77).value();
  write_safetensors_weights(folder / "a.safetensors", other, initial_weights(other, 1));
  EXPECT_TRUE(are_alike(variant_for(folder / "a.safetensors", detector).value(), other));
}

TEST_F(Safetensors, WhatIsWrittenReadsBackTheSame) {
  EXPECT_TRUE(rc::check([&](uint64_t seed) {
    const RunRecord record = {{"net.cfg", random_cfg(seed)}, {"\"cat\"", "\xE7\x8A\xAC"}};
    const Network drawn = model_in(record.model.text).network;
    const Weights written = random_weights(drawn, seed);
    write_safetensors_weights(folder / "a.safetensors", drawn, written, record);
    Weights found = initial_weights(drawn, seed);
    RC_ASSERT(read_weights(folder / "a.safetensors", drawn, found) == drawn.layer_count());
    const bool same = found == written && safetensors_run_record(folder / "a.safetensors", {}) == record;
    RC_ASSERT(same);
  }));
}

}  // namespace
}  // namespace snugnet::testing
