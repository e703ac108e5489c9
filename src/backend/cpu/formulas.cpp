// The loops round the formulas that all backends share.

#include "kernels/formulas.hpp"

#include <array>
#include <numeric>

#include "backend/cpu/kernels.hpp"
#include "base/vectorised.hpp"

namespace snugnet::cpu {
namespace {

// Formulas are taken by value, so that the compiler knows that no store changes them.

template <class Kind>
SNUGNET_VECTORISED void gather_share(Share share, const Formula<Kind, float> formula, Tensor<float> result) {
  for (int64_t pixel = share.begin; pixel < share.end; ++pixel) {
    for (int channel = 0; channel < result.channels; ++channel) result[pixel][channel] = formula(pixel, channel);
  }
}

template <class Kind>
SNUGNET_VECTORISED void run_share(Share share, const Formula<Kind, float> formula) {
  for (int64_t slot = share.begin; slot < share.end; ++slot) formula(slot);
}

template <class Kind>
void run_kind(const Kind& call, const Frame& frame) {
  if constexpr (kernel::Gathered<Kind>) {
    for_each_share(call.result().pixels(), [&](Share share) {
      gather_share<Kind>(share, {call, frame.at}, frame.at.tensor<float>(call.result()));
    });
  } else if constexpr (std::is_base_of_v<kernel::Loss, Kind>) {
    const Formula<Kind, float> formula(call, frame.at);
    run(kernel::Clear{call.dx}, frame);
    std::array<double, shares> sums = {};
    for_each_share(call.slots(), [&](Share share) {
      for (int64_t slot = share.begin; slot < share.end; ++slot) sums[share.index] += formula(slot);
    });
    *frame.at.of<float>(call.loss) += call.share * static_cast<float>(std::accumulate(sums.begin(), sums.end(), 0.0));
  } else if constexpr (kernel::Slotted<Kind>) {
    for_each_share(call.slots(), [&](Share share) { run_share<Kind>(share, {call, frame.at}); });
  } else {
    ensure(false, "the kernel has a formula");
  }
}

}  // namespace

void run_formula(const Kernel& kernel, const Frame& frame) {
  std::visit([&](const auto& call) { run_kind(call, frame); }, kernel);
}

}  // namespace snugnet::cpu
