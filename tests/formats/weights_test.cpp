#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <bit>
#include <cmath>

#include "formats/darknet/cfg.hpp"
#include "formats/darknet/weights.hpp"
#include "formats/random_cfg.hpp"
#include "support/files.hpp"

namespace snugnet::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

template <class Value>
std::string bytes_of(const std::vector<Value>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Value)};
}

/// A network of 10 + 3 values, and the blocks of a file that counts them from 1.
class WeightsFile : public ::testing::Test {
 protected:
  int read(const std::string& bytes) {
    return read_darknet_weights(folder.write("a.weights", bytes), network, weights);
  }

  std::string refusal(const std::string& bytes) {
    const Weights before = weights;
    std::string message = message_of([&] { read(bytes); });
    EXPECT_EQ(weights, before) << message;
    return message;
  }

  ScratchFolder folder;
  Network network = network_of(
      {1, 4, 4}, {{{convolution(2, 1, 1, false), BatchNorm{}}}, {{Upsample{}}}, {{Convolution{}}}, {{Upsample{}}}});
  Weights weights = initial_weights(network, 1);
  std::string header = bytes_of<int32_t>({0, 2, 5, 7, 1});
  std::string first = bytes_of<float>({1, 2, 3, 4, 5, 6, 7, 8, 9, 10});
  std::string second = bytes_of<float>({11, 12, 13});
};

TEST_F(WeightsFile, AConnectedLayersMatrixComesBeforeItsBatchNormAndWasOnceTransposed) {
  network = network_of({3, 1, 1}, {{{Linear{2, false}, BatchNorm{}}}});
  weights = initial_weights(network, 1);
  const std::string blocks = bytes_of<float>({1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14});
  read(header + blocks);
  EXPECT_EQ(weights.values, (ParameterValues{{3, 4, 5, 6, 7, 8}, {1, 2}, {9, 10}, {11, 12}, {13, 14}}));
  read(bytes_of<int32_t>({5000, 0, 0, 0}) + blocks);
  EXPECT_EQ(weights.values[0], (std::vector<float>{3, 5, 7, 4, 6, 8}));
}

TEST_F(WeightsFile, BlocksStandInDarknetsOrder) {
  EXPECT_EQ(read(header + first + second), 4);
  const Weights expected = {{{9, 10}, {1, 2}, {3, 4}, {5, 6}, {7, 8}, {12, 13}, {11}}, (uint64_t{1} << 32U) + 7};
  EXPECT_EQ(weights, expected);
  write_darknet_weights(folder / "b.weights", network, expected);
  EXPECT_EQ(read_file(folder / "b.weights", "weights"), header + first + second);
}

TEST_F(WeightsFile, EveryVersionOfTheHeaderIsRead) {
  const auto rate = std::bit_cast<int32_t>(0.001F);
  const std::vector<int32_t> headers[] = {
      {0, 1, 0, 64}, {0, 2, 0, 64, 0}, {1, 0, 0, 64, 0}, {1001, 0, 0, 64, 0}, {rate, rate, rate, 64}};
  for (const std::vector<int32_t>& fields : headers) {
    weights = initial_weights(network, 1);
    weights.images_seen = ~uint64_t{0};
    EXPECT_EQ(read(bytes_of(fields) + first + second), 4);
    EXPECT_EQ(weights.images_seen, 64);
    EXPECT_EQ(weights.values[id_of(network, "layers.2.weight")][1], 13);
  }
}

TEST_F(WeightsFile, APartialFileLeavesTheLaterLayers) {
  const ParameterValues later = layer_values(network, weights, 2);
  EXPECT_EQ(read(header + first), 1);
  EXPECT_EQ(weights.values[0][1], 10);
  EXPECT_EQ(layer_values(network, weights, 2), later);

  write_partial_darknet_weights(folder / "a.conv.2", network, weights, 2);
  EXPECT_EQ(read_file(folder / "a.conv.2", "weights"), bytes_of<int32_t>({0, 2, 5, 0, 0}) + first);
  EXPECT_THAT(message_of([&] { write_partial_darknet_weights(folder / "b", network, weights, 5); }),
              HasSubstr("from 1 to 4"));
}

TEST_F(WeightsFile, RefusalsGiveTheCauseAndBothSizes) {
  const std::pair<std::string, std::string> cases[] = {
      {header + first + second.substr(0, 5), "ends inside layer 2 (convolution)"},
      {header + second, "ends inside layer 0 (convolution)"},
      {header + first + second + second, "weights of another model"},
      {header, "holds no layer"},
      {header.substr(0, 18), "holds no layer"},
      {"", "an empty file"},
      {"\n<!DOCTYPE html>" + std::string(56, ' '), "a web page"},  // of just the right size
      {"version https://git-lfs.example/spec/v1\n", "Git LFS pointer"},
      {"[net]\nbatch=64\nsubdivisions=8\n", "this is text"},
      {"PK\3\4" + first + second, "PyTorch"},
      {"\xFF\xD8\xFF\xE0" + first, "some other kind of file"}};
  for (const auto& [bytes, cause] : cases) {
    const std::string sizes = "it has " + std::to_string(bytes.size()) + " bytes, and this model's weights take 72";
    EXPECT_THAT(refusal(bytes), AllOf(HasSubstr("a.weights: "), HasSubstr(cause), HasSubstr(sizes)));
  }
}

TEST_F(WeightsFile, ImpossibleValuesAreRefusedByLayer) {
  for (const float value : {NAN, -INFINITY}) {
    EXPECT_THAT(refusal(header + first + bytes_of<float>({1, value, 1})), HasSubstr("layer 2 (convolution) holds"));
  }
  EXPECT_THAT(refusal(header + bytes_of<float>({1, 2, 3, 4, 5, 6, -7, 8, 9, 10})), HasSubstr("negative variance"));
}

TEST_F(WeightsFile, AMissingFileIsRefused) {
  for (const Path& path : {folder / "absent.weights", folder.path()}) {
    EXPECT_THAT(message_of([&] { read_darknet_weights(path, network, weights); }),
                HasSubstr("cannot read the weights"));
  }
}

TEST_F(WeightsFile, WhatIsWrittenReadsBackTheSame) {
  EXPECT_TRUE(rc::check([&](uint64_t seed, uint64_t images_seen) {
    const Network drawn = model_in(random_cfg(seed)).network;
    Weights written = random_weights(drawn, seed);
    written.images_seen = images_seen;
    write_darknet_weights(folder / "whole", drawn, written);
    Weights found = initial_weights(drawn, seed + 1);
    RC_ASSERT(read_darknet_weights(folder / "whole", drawn, found) == drawn.layer_count());
    RC_ASSERT(found == written);
  }));
}

Network network_in(const Path& cfg) {
  return read_darknet_cfg(cfg, {}, [](const std::string&) {}).network;
}

TEST(StockWeights, HaveThePublishedSizes) {
  SKIP_WITHOUT_SHARED("cfg");
  const auto size = [](const std::string& name, size_t layers = SIZE_MAX) {
    const std::vector<Bytes> boundaries =
        layer_boundaries(network_in(shared_folder() / "cfg/alexeyab" / (name + ".cfg")));
    return 20 + boundaries[std::min(layers, boundaries.size() - 1)];
  };
  EXPECT_EQ(size("yolov3"), 248'007'048);
  EXPECT_EQ(size("yolov4"), 257'717'640);
  EXPECT_EQ(size("yolov4-tiny"), 24'251'276);
  EXPECT_EQ(size("yolov4", 137), 170'038'676);
  EXPECT_EQ(size("yolov4-tiny", 29), 19'789'716);
  EXPECT_EQ(size("yolov3", 74), 162'482'580);
}

/// Reads each weights file of a folder with the folder's model file, and writes it again. Returns how many there were.
int rewrite_weights_in(const Path& source) {
  const ScratchFolder folder;
  Network network;
  std::vector<Path> files;
  for (const auto& file : std::filesystem::directory_iterator(source)) {
    if (file.path().extension() == ".cfg") network = network_in(file.path());
    if (file.path().extension() == ".weights") files.push_back(file.path());
  }
  for (const Path& file : files) {
    Weights weights = initial_weights(network, 1);
    EXPECT_EQ(read_darknet_weights(file, network, weights), network.layer_count()) << file;
    write_darknet_weights(folder / "again", network, weights);
    constexpr size_t version = 12;
    EXPECT_TRUE(read_file(folder / "again", "weights").substr(version) == read_file(file, "weights").substr(version))
        << file;
  }
  return static_cast<int>(files.size());
}

TEST(StockWeights, WrittenByDarknetComeBackByteForByte) {
  SKIP_WITHOUT_SHARED("weights");
  SKIP_WITHOUT_SHARED("steps");
  for (const char* name :
       {"weights/yolo-fastest-1.1", "weights/yolo-fastest-1.1-body", "weights/mobilenetv2-yolov3-nano-voc",
        "steps/batchnorm-ciou", "steps/batchnorm-mse", "steps/yolo-ciou", "steps/yolo-mse", "steps/yolo-new-coords"}) {
    EXPECT_GT(rewrite_weights_in(shared_folder() / name), 0) << name;
  }
}

}  // namespace
}  // namespace snugnet::testing
