#include "data/typical_size.hpp"

#include <algorithm>
#include <cmath>

#include "base/workers.hpp"

namespace snugnet {

Proportions typical_size(const ImageSet& set) {
  const int64_t count = std::min<int64_t>(set.size(), 32);
  std::vector<Shape> shapes(count);
  const auto measure = [&](int64_t sample) {
    try {
      shapes[sample] = set.read(sample * set.size() / count, 1).shape;
    } catch (const InputError&) {
      // check_images() reports it, with all the others
    }
  };
  Workers(std::min<int64_t>(usable_cores(), 4)).for_each(count, measure).get();
  std::erase(shapes, Shape{});
  if (shapes.empty()) return {};
  std::ranges::sort(shapes, {}, values_in);
  double log_aspects = 0;
  for (const Shape& shape : shapes)
    log_aspects += std::log(static_cast<double>(shape.width) / static_cast<double>(shape.height));
  return {std::sqrt(values_in(shapes[shapes.size() / 2])), std::exp(log_aspects / static_cast<double>(shapes.size()))};
}

}  // namespace snugnet
