#pragma once

#include "kernels/formulas/formula.hpp"

namespace snugnet {

/// A bucket's fp32 values, the first of which may have a 16-bit copy.
template <class Element>
struct MasterValues {
  float* values;
  Element* working;
  int64_t copied;

  template <class Kind>
  MasterValues(const Kind& call, const Addresses& at)
      : values(at.of<float>(call.values)), working(at.of<Element>(call.working)), copied(call.working.elements()) {}

  SNUGNET_PORTABLE void set(int64_t index, float value) const {
    values[index] = value;
    if (index < copied) working[index] = value;
  }
};

template <class Element>
struct Formula<kernel::AdamStep, Element> {
  AdamRule rule;
  int64_t decaying;
  const StepScalars* scalars;
  const LossScale* loss_scale;
  MasterValues<Element> master;
  float *mean, *squares, *gradient;

  Formula(const kernel::AdamStep& call, const Addresses& at)
      : rule(call.rule),
        decaying(call.decaying),
        scalars(at.of<StepScalars>(call.scalars)),
        loss_scale(at.of<LossScale>(call.loss_scale)),
        master(call, at),
        mean(at.of<float>(call.mean)),
        squares(at.of<float>(call.squares)),
        gradient(at.of<float>(call.gradient)) {}

  SNUGNET_PORTABLE void operator()(int64_t index) const {
    // Every load comes before the first store, or a GPU would wait for them one by one.
    const LossScale scale = loss_scale != nullptr ? *loss_scale : LossScale{.scale = 1};
    const float value = master.values[index];
    const float total = gradient[index] / scale.scale + (index < decaying ? rule.decay * value : 0);
    AdamRule::Moments moments = {mean != nullptr ? mean[index] : 0, squares[index]};
    const float step = mean != nullptr ? rule.adam(total, moments, *scalars) : rule.adagrad(total, moments, *scalars);
    if (!scale.overflowed()) {
      master.set(index, value - (step + (index < decaying ? rule.decay_step(value, *scalars) : 0)));
      squares[index] = moments.squares;
      if (mean != nullptr) mean[index] = moments.mean;
    }
    gradient[index] = 0;
  }
};

template <class Element>
struct Formula<kernel::Ema, Element> {
  const StepScalars* scalars;
  MasterValues<Element> master;
  float* average;

  Formula(const kernel::Ema& call, const Addresses& at)
      : scalars(at.of<StepScalars>(call.scalars)), master(call, at), average(at.of<float>(call.average)) {}

  SNUGNET_PORTABLE void operator()(int64_t index) const {
    // This form of a mix is exact at both ends.
    const auto mix = [](float from, float to, float share) { return (1 - share) * from + share * to; };
    const float value = master.values[index];
    if (scalars->towards_weights > 0) average[index] = mix(average[index], value, scalars->towards_weights);
    if (scalars->towards_average > 0) master.set(index, mix(value, average[index], scalars->towards_average));
  }
};

}  // namespace snugnet
