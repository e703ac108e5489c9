#pragma once

// What the tasks share in making an ErrorAnalysis. None of it grows with the count of images.

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "api/eval_results.hpp"
#include "image/canvas.hpp"
#include "image/thumbnail.hpp"

namespace snugnet {

/// Only the pairs that occur take memory.
class ConfusionMatrix {
 public:
  void add(int truth, int predicted) { ++counts_[{truth, predicted}]; }

  std::vector<Confusion> entries() const {
    std::vector<Confusion> all;
    all.reserve(counts_.size());
    for (const auto& [pair, count] : counts_) all.push_back({pair.first, pair.second, count});
    return all;
  }

 private:
  std::map<std::pair<int, int>, int64_t> counts_;
};

/// Keeps the few images that went worst, each with the evidence that its picture needs. Of equals, the earlier stays.
template <class Evidence>
class WorstFew {
 public:
  struct Entry {
    double badness;
    int64_t image;
    Evidence evidence;
  };

  explicit WorstFew(size_t most) : most_(most) {}

  /// One without any badness is not kept.
  void offer(double badness, int64_t image, Evidence evidence) {
    if (!(badness > 0)) return;
    entries_.insert(std::ranges::upper_bound(entries_, badness, std::greater(), &Entry::badness),
                    {badness, image, std::move(evidence)});
    if (entries_.size() > most_) entries_.pop_back();
  }

  /// The worst first.
  const std::vector<Entry>& entries() const { return entries_; }

 private:
  size_t most_;
  std::vector<Entry> entries_;
};

/// Two such pictures fill the width of a page, and one that of a phone, so their marks are bolder than usual.
inline constexpr int64_t marked_picture_side = 640;
inline constexpr size_t marked_pictures = 12;
inline constexpr canvas::Pen marked_picture_pen = {.line_width = 3, .font_size = 17};

inline WorstImage worst_image(std::string name, std::string remark, const Image& picture) {
  return {std::move(name), std::move(remark), picture.shape.width, picture.shape.height, as_small_jpeg(picture)};
}

inline LineKey line_key(std::string meaning, const Rgb& colour, canvas::Stroke stroke = canvas::Stroke::solid) {
  return {std::move(meaning),
          {to_byte(colour.red), to_byte(colour.green), to_byte(colour.blue)},
          stroke == canvas::Stroke::dashed};
}

}  // namespace snugnet
