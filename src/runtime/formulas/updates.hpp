#pragma once

#include "runtime/formulas/formula.hpp"

namespace snugnet {

/// A layer's fp32 values, the first of which may have a 16-bit copy.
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
struct Formula<kernel::Adapt, Element> {
  AdaptiveRule rule;
  int64_t decaying;
  const StepScalars* scalars;
  const LossScale* loss_scale;
  MasterValues<Element> master;
  float *mean, *squares, *gradient;

  Formula(const kernel::Adapt& call, const Addresses& at)
      : rule(call.rule),
        decaying(call.decaying),
        scalars(at.of<StepScalars>(call.scalars)),
        loss_scale(at.of<LossScale>(call.loss_scale)),
        master(call, at),
        mean(at.of<float>(call.mean)),
        squares(at.of<float>(call.squares)),
        gradient(at.of<float>(call.gradient)) {}

  SNUGNET_PORTABLE void operator()(int64_t index) const {
    const float unscaled = loss_scale != nullptr ? gradient[index] / loss_scale->scale : gradient[index];
    gradient[index] = 0;
    if (loss_scale != nullptr && loss_scale->overflowed()) return;
    const float value = master.values[index];
    const float total = unscaled + (index < decaying ? rule.decay * value : 0);
    master.set(index, value - rule.step(total, mean != nullptr ? mean + index : nullptr, squares[index], *scalars));
  }
};

template <class Element>
struct Formula<kernel::Blend, Element> {
  const StepScalars* scalars;
  MasterValues<Element> master;
  float* average;

  Formula(const kernel::Blend& call, const Addresses& at)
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
