#pragma once

#include <array>
#include <bit>
#include <functional>
#include <vector>

#include "step/step.hpp"

// Naive float64 versions of everything that the backends compute. They share no formula with the product.
namespace snugnet::reference {

/// A step's buffers with a double for each element, whatever its type.
class Memory {
 public:
  View add(DataType type, int64_t images, const Shape& shape) {
    const View view = step.add_tensor({}, type, images, shape);
    buffers.emplace_back(view.elements());
    return view;
  }

  View add_vector(const std::vector<double>& values, DataType type = DataType::fp32) {
    const View view = add(type, 1, {std::ssize(values), 1, 1});
    buffers.back() = values;
    return view;
  }

  /// With room for any backend's.
  kernel::PartialSums add_partial_sums(const View& x, int shares = 1) {
    return {add(DataType::uint8, 1, {round_up(x.shape.channels, 4) * shares * 16, 1, 1}), shares, x.pixels()};
  }

  /// Element `index` of the view, counted as if it were packed.
  double& at(const View& view, int64_t index) { return buffers[index_of(view.buffer)].at(place(view, index)); }

  double& at(const View& view, int64_t image, int64_t row, int64_t column, int64_t channel) {
    const auto [channels, height, width] = view.shape;
    return at(view, ((image * height + row) * width + column) * channels + channel);
  }

  /// An image's values by channel, row and column.
  double& planar(const View& view, int64_t image, int64_t index) {
    const auto [channels, height, width] = view.shape;
    return at(view, image, index / width % height, index % width, index / width / height);
  }
  double value_or(const View& view, int64_t index, double absent) { return view ? at(view, index) : absent; }

  static int64_t place(const View& view, int64_t index) {
    return view.offset / size_of(view.type) + index / view.shape.channels * view.pitch + index % view.shape.channels;
  }

  // Structures lie in views of bytes.

  template <class Structure>
  Structure load(const View& view, int64_t index = 0) {
    std::array<uint8_t, sizeof(Structure)> bytes;
    for (size_t byte = 0; byte < bytes.size(); ++byte)
      bytes[byte] = static_cast<uint8_t>(at(view, index * bytes.size() + byte));
    return std::bit_cast<Structure>(bytes);
  }

  template <class Structure>
  void store(const View& view, const Structure& value, int64_t index = 0) {
    const auto* bytes = reinterpret_cast<const uint8_t*>(&value);
    for (size_t byte = 0; byte < sizeof(value); ++byte) at(view, index * sizeof(value) + byte) = bytes[byte];
  }

  template <class Structure>
  View add_structure(const Structure& value) {
    const View view = add(DataType::uint8, 1, {sizeof(value), 1, 1});
    store(view, value);
    return view;
  }

  Step step;
  std::vector<std::vector<double>> buffers;
};

void fill(Memory& memory, const View& view, const std::function<double(int64_t)>& value);
void clear(Memory& memory, const View& view);
/// Adds a tensor that holds it.
View written_out(Memory& memory, const kernel::Activated& tensor);
/// Calls tie(large index, small index, position) for each cell of each window of `large`, in every channel.
void for_each_tie(const WindowWalk& walk, const View& large, const View& small,
                  const std::function<void(int64_t, int64_t, int)>& tie);

void run_kernel(const Kernel& kernel, Memory& memory);

// The parts of it that have files of their own.
void run(const kernel::YoloLoss& call, Memory& memory);
void run(const kernel::YoloDecode& call, Memory& memory);
void run(const kernel::RegionLoss& call, Memory& memory);
void run(const kernel::RegionDecode& call, Memory& memory);
void run(const kernel::AnchorFreeLoss& call, Memory& memory);
void run(const kernel::AnchorFreeDecode& call, Memory& memory);
void run(const kernel::ClassLoss& call, Memory& memory);
void run(const kernel::ClassDecode& call, Memory& memory);
void run(const kernel::JointLoss& call, Memory& memory);
void run(const kernel::JointDecode& call, Memory& memory);
void run(const kernel::ImageMoments& call, Memory& memory);
void run(const kernel::LoadScaled& call, Memory& memory);
void run(const kernel::Cut& call, Memory& memory);
void run(const kernel::Average& call, Memory& memory);
void run(const kernel::AverageBackward& call, Memory& memory);
void run(const kernel::SumPixels& call, Memory& memory);
void run(const kernel::Lrn& call, Memory& memory);
void run(const kernel::LrnBackward& call, Memory& memory);
void run(const kernel::NormaliseChannels& call, Memory& memory);
void run(const kernel::NormaliseChannelsBackward& call, Memory& memory);
void run(const kernel::SpaceToDepth& call, Memory& memory);
void run(const kernel::Multiply& call, Memory& memory);
void run(const kernel::Overlay& call, Memory& memory);
void run(const kernel::LocallyConnected& call, Memory& memory);
void run(const kernel::AdamStep& call, Memory& memory);
void run(const kernel::Ema& call, Memory& memory);
void run(const kernel::Strided& call, Memory& memory);
void run(const kernel::Uniform& call, Memory& memory);
void run(const kernel::Resize& call, Memory& memory);
void run(const kernel::LayerNorm& call, Memory& memory);
void run(const kernel::LayerNormBackward& call, Memory& memory);

}  // namespace snugnet::reference
