#include "step/tiles/strided_pieces.hpp"

namespace snugnet {
namespace {

constexpr size_t result_operand = 3;

/// In the order of kernel::Strided::Steps.
std::array<View*, 4> views_of(kernel::Strided& call) { return {&call.a, &call.b, &call.dy, &call.y}; }

/// The elements of an operand from the first that the loops touch to the last.
IndexRange touched_by(const kernel::Strided& call, size_t operand) {
  IndexRange reach = {call.offsets[operand], call.offsets[operand] + 1};
  for (const kernel::Strided::Axes& axes : {call.kept, call.reduced}) {
    for (const auto& [length, steps] : axes)
      (steps[operand] < 0 ? reach.first : reach.end) += (length - 1) * steps[operand];
  }
  return reach;
}

}  // namespace

StridedPieces::StridedPieces(Tiles& tiles, const kernel::Strided& call, int depth) : tiles_(tiles), call_(call) {
  const std::array<View*, 4> views = views_of(call_);
  const auto largest = std::ranges::max_element(views, {}, &View::elements) - views.begin();
  for (size_t index = 0; index < call.kept.size(); ++index) loops_.push_back({false, index});
  for (size_t index = 0; index < call.reduced.size(); ++index) loops_.push_back({true, index});
  std::ranges::stable_sort(loops_, std::greater{}, [&](const Loop& loop) {
    return std::abs((loop.reduces ? call.reduced : call.kept)[loop.index].steps[largest]);
  });
  loops_.resize(std::min<size_t>(loops_.size(), 2));

  const std::vector<Region> regions = regions_of(outer_length(), inner_length(), depth);
  for (const Region& region : regions) partial_numbers_.try_emplace(reduced_start(region), partial_numbers_.size());
  const int64_t partials = std::ssize(partial_numbers_);
  const bool writes_all = kernel::turns_of(call.kept) == call.y.elements();
  const bool joins = partials == 1 || (writes_all && tiles.depth_of(call.y.buffer) == 0);
  pays_ = joins && stays_near(regions);
  if (!pays_ || partials == 1) return;
  View model = call.y.reshaped(1, {partials * call.y.elements(), 1, 1});
  model.type = DataType::fp32;
  partials_ = tiles.scratch_like(model);
}

int64_t StridedPieces::length_of(size_t loop) const {
  return loop < loops_.size() ? (loops_[loop].reduces ? call_.reduced : call_.kept)[loops_[loop].index].length : 1;
}

std::pair<int64_t, int64_t> StridedPieces::reduced_start(const Region& region) const {
  const auto reduces = [&](size_t loop) { return loop < loops_.size() && loops_[loop].reduces; };
  return {reduces(0) ? region.images.first : 0, reduces(1) ? region.rows.first : 0};
}

kernel::Strided StridedPieces::restricted(const Region& region) const {
  kernel::Strided part = call_;
  for (size_t loop = 0; loop < loops_.size(); ++loop) {
    kernel::Strided::Axis& axis = (loops_[loop].reduces ? part.reduced : part.kept)[loops_[loop].index];
    const IndexRange turns = loop == 0 ? region.images : region.rows;
    axis.length = turns.length();
    for (size_t operand = 0; operand < part.offsets.size(); ++operand)
      part.offsets[operand] += turns.first * axis.steps[operand];
  }
  for (kernel::Strided::Axes* axes : {&part.kept, &part.reduced})
    std::erase_if(*axes, [](const kernel::Strided::Axis& axis) { return axis.length == 1; });
  return part;
}

/// Pieces that write y afresh must not share any of it.
bool StridedPieces::stays_near(const std::vector<Region>& regions) const {
  std::array<int64_t, 4> touched = {};
  for (const Region& region : regions) {
    const kernel::Strided part = restricted(region);
    for (size_t operand = 0; operand < touched.size(); ++operand)
      touched[operand] += touched_by(part, operand).length();
  }
  kernel::Strided whole = call_;
  for (size_t operand = 0; operand < touched.size(); ++operand) {
    const View& view = *views_of(whole)[operand];
    const int64_t allowed = (operand == result_operand && !call_.keeps_rest ? 1 : 2) * view.elements();
    if (view && tiles_.depth_of(view.buffer) > 0 && touched[operand] > allowed) return false;
  }
  return true;
}

kernel::Strided StridedPieces::part(const Region& region) const {
  kernel::Strided part = restricted(region);
  if (partials_) {
    part.y = partials_;
    part.offsets[result_operand] += partial_numbers_.at(reduced_start(region)) * call_.y.elements();
    part.keeps_rest = false;
  }
  for (size_t operand = 0; operand < part.offsets.size(); ++operand) {
    View& view = *views_of(part)[operand];
    if (!view || tiles_.depth_of(view.buffer) == 0) continue;
    const IndexRange reach = touched_by(part, operand);
    view = view.reshaped(1, {view.elements(), 1, 1}).range(reach.first, reach.length());
    part.offsets[operand] -= reach.first;
  }
  return part;
}

std::optional<kernel::Strided> StridedPieces::total() const {
  if (!partials_) return std::nullopt;
  const int64_t length = call_.y.elements();
  kernel::Strided total = {.takes_largest = call_.takes_largest, .a = partials_, .y = call_.y};
  total.walk({partials_.elements() / length, length}, {Strides{0, {length, 1}}, {}, {}, Strides{0, {0, 1}}});
  return total;
}

}  // namespace snugnet
