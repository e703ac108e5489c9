#include "tasks/detection/anchors.hpp"

#include <algorithm>

#include "maths/box.hpp"
#include "maths/random.hpp"

namespace snugnet {
namespace {

struct Nearest {
  size_t anchor = 0;
  float iou = 0;
};

Nearest nearest_to(const Anchor& size, std::span<const Anchor> anchors) {
  Nearest best;
  for (size_t index = 0; index < anchors.size(); ++index) {
    const float overlap = iou({0, 0, size.width, size.height}, {0, 0, anchors[index].width, anchors[index].height});
    if (overlap > best.iou) best = {index, overlap};
  }
  return best;
}

/// k-means++: each further anchor is a size that is likely to be far from those so far.
std::vector<Anchor> first_anchors(std::span<const Anchor> sizes, int64_t count, Random& random) {
  std::vector<Anchor> anchors;
  std::vector<double> reach(sizes.size());
  while (std::ssize(anchors) < count) {
    double total = 0;
    for (size_t index = 0; index < sizes.size(); ++index)
      reach[index] = total += square(1 - nearest_to(sizes[index], anchors).iou);
    anchors.push_back(sizes[std::ranges::lower_bound(reach, total * random.uniform()) - reach.begin()]);
  }
  return anchors;
}

/// Moves each anchor to the mean of its sizes. Returns the mean IoU from before.
double improve(std::span<const Anchor> sizes, std::vector<Anchor>& anchors) {
  struct Sum {
    double width = 0, height = 0, count = 0;
  };
  std::vector<Sum> sums(anchors.size());
  double total = 0;
  for (const Anchor& size : sizes) {
    const Nearest nearest = nearest_to(size, anchors);
    Sum& sum = sums[nearest.anchor];
    sum = {sum.width + size.width, sum.height + size.height, sum.count + 1};
    total += nearest.iou;
  }
  for (size_t index = 0; index < anchors.size(); ++index) {
    const auto [width, height, count] = sums[index];
    if (count > 0) anchors[index] = {static_cast<float>(width / count), static_cast<float>(height / count)};
  }
  return total / static_cast<double>(sizes.size());
}

}  // namespace

AnchorFit fit_anchors(std::span<const Anchor> sizes, int64_t count, uint64_t seed) {
  constexpr int starts = 8;
  constexpr int most_rounds = 200;
  AnchorFit best;
  for (int start = 0; start < starts; ++start) {
    Random random(seed, Draw::anchors, start);
    std::vector<Anchor> anchors = first_anchors(sizes, count, random);
    std::vector<Anchor> before;
    // A mean is not the anchor of the best IoU, so an earlier round may beat the last.
    for (int round = 0; round < most_rounds && anchors != before; ++round) {
      before = anchors;
      if (const double mean_iou = improve(sizes, anchors); mean_iou >= best.mean_iou) best = {before, mean_iou};
    }
  }
  std::ranges::sort(best.anchors, {}, [](const Anchor& anchor) { return anchor.width * anchor.height; });
  return best;
}

}  // namespace snugnet
