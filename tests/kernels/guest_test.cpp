// A network on a caller's tensors. tests/torch holds whole models against PyTorch.

#include "job/guest.hpp"

#include <numeric>

#include "support/devices.hpp"
#include "support/networks.hpp"

namespace snugnet::testing {
namespace {

class Guests : public OnEachDevice {};
RUN_ON_EACH_DEVICE(Guests);

/// A 1x1 convolution from 3 channels to 2, whose weight is twice an input. A second output is noise.
Network guest_network() {
  NetworkBuilder net({1, 1, 1});
  const Form weight = {2, {3, 1, 1}, true};
  const TensorId x = net.add(Input{{2, {3, 1, 5}}, true}, {});
  const TensorId half = net.add(Input{weight, true}, {});
  const Loop doubling = {{Function::line, 2}, {6}, {{0, {1}}}, {0, {1}}};
  net.add(Supply{"conv.weight"}, {net.add(Strided{weight, {doubling}}, {half})});
  net.add(Output{}, {net.add(convolution(2), {x}, "conv")});
  net.add(Output{}, {net.add(Uniform{{1, {30, 1, 1}, true}}, {})});
  return net.finish();
}

TEST_P(Guests, ReadAndWriteTheCallersTensorsInTheirOwnLayoutsWhateverTheArenaHeld) {
  constexpr int64_t room = 32;  // for each of the caller's tensors
  enum Place : uint8_t { x, half, bias, y, noise, dy, dx, dhalf, dbias, count };
  const Memory memory = backend().allocate_pinned(count * room * sizeof(float));
  const auto at = [&](Place place) { return reinterpret_cast<float*>(memory.get()) + place * room; };
  for (int index = 0; index < count * room; ++index) at(x)[index] = static_cast<float>(index % 7 - 3);

  for (const DataType precision : {DataType::fp32, DataType::fp16}) {
    Guest guest(open_guest_device({.device = GetParam()}), guest_network(), precision);
    const Bytes bytes = guest.plan(INT64_MAX / 2).allocated_bytes;
    const Memory arena = backend().allocate_arena(bytes);
    const std::vector<uint8_t> poison(bytes, 0xFF);
    const std::unique_ptr<Fence> fence = backend().make_fence();
    backend().copy(arena.get(), poison.data(), bytes);
    fence->record();
    fence->wait();
    guest.start(arena.get());

    // The caller's images are planar.
    const auto cross = [&](const std::string& port, bool inward, Place place, const Crossing::Lengths& lengths) {
      Crossing crossing = guest.port(port, lengths);
      crossing.inward = inward;
      crossing.theirs = reinterpret_cast<std::byte*>(at(place));
      crossing.strides = {lengths[2] * lengths[3], 0, 1, lengths[2]};
      guest.cross({&crossing, 1}, nullptr);
    };
    cross("0", true, x, {2, 1, 5, 3});
    cross("1", true, half, {2, 1, 1, 3});
    cross("conv.bias", true, bias, {1, 1, 1, 2});
    guest.forward(1, nullptr);
    cross("5", false, y, {2, 1, 5, 2});
    cross("7", false, noise, {1, 1, 1, 30});
    cross("5.grad", true, dy, {2, 1, 5, 2});
    guest.backward(nullptr);
    cross("0.grad", false, dx, {2, 1, 5, 3});
    cross("1.grad", false, dhalf, {2, 1, 1, 3});
    cross("conv.bias.grad", false, dbias, {1, 1, 1, 2});
    backend().in_stream(nullptr, [&] { fence->record(); });
    fence->wait();

    std::array<std::array<float, room>, count> expected = {};
    for (int pixel = 0; pixel < 10; ++pixel) {
      for (int filter = 0; filter < 2; ++filter) {
        const int output = (pixel / 5 * 2 + filter) * 5 + pixel % 5;
        expected[y][output] = at(bias)[filter];
        expected[dbias][filter] += at(dy)[output];
        for (int channel = 0; channel < 3; ++channel) {
          const int input = (pixel / 5 * 3 + channel) * 5 + pixel % 5;
          expected[y][output] += 2 * at(half)[3 * filter + channel] * at(x)[input];
          expected[dx][input] += 2 * at(half)[3 * filter + channel] * at(dy)[output];
          expected[dhalf][3 * filter + channel] += 2 * at(x)[input] * at(dy)[output];
        }
      }
    }
    for (const auto& [place, length] : {std::pair(y, 20), {dx, 30}, {dhalf, 6}, {dbias, 2}}) {
      for (int index = 0; index < length; ++index) EXPECT_EQ(at(place)[index], expected[place][index]) << int{place};
    }
    EXPECT_NEAR(std::accumulate(at(noise), at(noise) + 30, 0.0) / 30, 0.5, 0.2);
  }
}

}  // namespace
}  // namespace snugnet::testing
