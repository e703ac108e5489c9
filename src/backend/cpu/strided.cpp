#include <algorithm>
#include <cmath>
#include <span>

#include "backend/cpu/kernels.hpp"

namespace snugnet::cpu {
namespace {

using Axis = kernel::Strided::Axis;
using Steps = kernel::Strided::Steps;

void advance(Steps& places, const Axis& axis, int64_t turns) {
  for (size_t operand = 0; operand < places.size(); ++operand) places[operand] += turns * axis.steps[operand];
}

/// Calls visit(places) for the turns of the axes from `first` to just before `end`.
template <class Visit>
void for_each_turn(std::span<const Axis> axes, const Steps& origin, int64_t first, int64_t end, const Visit& visit) {
  const Axis inner = axes.empty() ? Axis{1, {}} : axes.back();
  for (int64_t turn = first; turn < end;) {
    Steps places = origin;
    int64_t rest = turn;
    for (auto axis = axes.rbegin(); axis != axes.rend(); rest /= axis++->length)
      advance(places, *axis, rest % axis->length);
    const int64_t row_end = std::min(end, turn - turn % inner.length + inner.length);
    for (; turn < row_end; ++turn, advance(places, inner, 1)) visit(places);
  }
}

}  // namespace

void run(const kernel::Strided& call, const Frame& frame) {
  static constexpr float absent = 0;
  const auto values = [&](const View& view) { return view ? frame.at.of<const float>(view) : &absent; };
  const float *a = values(call.a), *b = values(call.b), *dy = values(call.dy);
  auto* y = frame.at.of<float>(call.y);
  const auto term = [&](const Steps& at) { return term_at(call.function, call.term, a[at[0]], b[at[1]], dy[at[2]]); };
  const int64_t terms = turns_of(call.reduced);
  const auto reduce = [&](const Steps& origin) {
    double result = call.takes_largest ? -HUGE_VAL : 0;
    for_each_turn(call.reduced, origin, 0, terms, [&](const Steps& at) {
      const double next = term(at);
      result = !call.takes_largest ? result + next : next > result || std::isnan(next) ? next : result;
    });
    return static_cast<float>(result);
  };
  for_each_share(turns_of(call.kept), [&](Share share) {
    for_each_turn(call.kept, call.offsets, share.begin, share.end,
                  [&](const Steps& at) { y[at[3]] = terms > 1 ? reduce(at) : term(at); });
  });
}

}  // namespace snugnet::cpu
