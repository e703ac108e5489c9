#pragma once

#include <algorithm>
#include <optional>

#include "base/workers.hpp"
#include "runtime/executor.hpp"

namespace snugnet {

/// Takes images through a step's inference pass, on the weights that are in the arena.
class Inference {
 public:
  /// Both must outlive this object.
  Inference(Executor& executor, Workers& workers);

  /// Of the network's input.
  const Shape& shape() const { return pass_.images.shape; }

  /// For each index below `count`: load(index, pixels) fills the input and returns a note, read(note, outputs) makes a
  /// result of the network's outputs, and use(index, result) takes that. The first two run on many threads, and the
  /// last in order.
  template <class Load, class Read, class Use>
  void run(int64_t count, const Load& load, const Read& read, const Use& use) {
    using Note = decltype(load(0, pixels(0)));
    using Result = decltype(read(std::declval<Note>(), outputs(0)));
    const int64_t at_once = pass_.images.images;
    std::vector<std::optional<Note>> notes(at_once);
    std::vector<std::optional<Result>> results(at_once);
    for (int64_t first = 0; first < count; first += at_once) {
      const int64_t images = std::min(at_once, count - first);
      workers_.for_each(images, [&](int64_t image) { notes[image] = load(first + image, pixels(image)); }).get();
      infer();
      workers_.for_each(images, [&](int64_t image) { results[image] = read(*notes[image], outputs(image)); }).get();
      for (int64_t image = 0; image < images; ++image) use(first + image, std::move(*results[image]));
    }
  }

  /// The host memory that it takes for this step.
  static Bytes staging_bytes(const Step& step) {
    return step.inference.images.extent() + step.inference.outputs.extent();
  }

 private:
  std::span<uint8_t> pixels(int64_t image) const;
  std::span<const float> outputs(int64_t image) const;
  void infer();

  Executor& executor_;
  Workers& workers_;
  const InferencePass& pass_;
  Memory images_;
  Memory outputs_;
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
