#pragma once

#include <cstdint>
#include <span>

#include "graph/shape.hpp"
#include "maths/box.hpp"

namespace snugnet {

/// Where one training sample goes.
struct SampleSlot {
  Shape shape;
  std::span<uint8_t> pixels;  // interleaved rows
  // The targets, in whichever form the head's loss reads.
  std::span<TargetBox> boxes;  // places left over get TargetBox{}
  std::span<float> values;     // such as each class's share, or each joint's x and y
};

/// Makes training samples. Many threads may call it at once.
class SampleSource {
 public:
  virtual ~SampleSource() = default;

  /// The sample depends on the source's seed, the iteration and its index in the batch, and on nothing else.
  virtual void draw(int64_t iteration, int64_t index, const SampleSlot& slot) const = 0;
};

}  // namespace snugnet
