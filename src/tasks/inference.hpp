#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "base/workers.hpp"
#include "graph/shape.hpp"

namespace snugnet {

/// Takes images through a network, a batch at a time. A subclass has the buffers and the device.
class Inference {
 public:
  virtual ~Inference() = default;

  /// Of the network's input.
  const Shape& shape() const { return shape_; }
  /// How many images it takes at once.
  int64_t batch() const { return batch_; }

  /// Calls `work` for 0 to count - 1 on the workers. A lone call is made here, as waking one would only delay it.
  void side_by_side(int64_t count, const std::function<void(int64_t)>& work) const {
    count == 1 ? work(0) : workers_.for_each(count, work).get();
  }

  /// For each index below `count`: load(index, pixels) fills the input and returns a note, read(note, outputs) makes a
  /// result of the network's outputs, and use(index, result) takes that. The first two run on many threads, and the
  /// last in order.
  template <class Load, class Read, class Use>
  void run(int64_t count, const Load& load, const Read& read, const Use& use) {
    using Note = decltype(load(0, pixels(0)));
    using Result = decltype(read(std::declval<Note>(), outputs(0)));
    std::vector<std::optional<Note>> notes(batch_);
    std::vector<std::optional<Result>> results(batch_);
    for (int64_t first = 0; first < count; first += batch_) {
      const int64_t images = std::min(batch_, count - first);
      side_by_side(images, [&](int64_t image) { notes[image] = load(first + image, pixels(image)); });
      infer();
      side_by_side(images, [&](int64_t image) { results[image] = read(*notes[image], outputs(image)); });
      for (int64_t image = 0; image < images; ++image) use(first + image, std::move(*results[image]));
    }
  }

 protected:
  /// The workers must outlive this object.
  Inference(const Shape& shape, int64_t batch, Workers& workers) : shape_(shape), batch_(batch), workers_(workers) {}

 private:
  virtual std::span<uint8_t> pixels(int64_t image) const = 0;
  virtual std::span<const float> outputs(int64_t image) const = 0;
  /// From the pixels of the whole batch to its outputs.
  virtual void infer() = 0;

  Shape shape_;
  int64_t batch_;
  Workers& workers_;
};

/// What a model has found in an image of this size.
template <class Item>
struct Findings {
  Size image;
  std::vector<Item> items;
};

template <class Item>
using TakeFindings = std::function<void(int64_t index, const Findings<Item>&)>;

}  // namespace snugnet
