#pragma once

#include "kernels/formulas/formula.hpp"
#include "maths/master_weights.hpp"

namespace snugnet {

/// A bucket's values in fp32, as an update's kernel names them.
template <class Element>
struct MasterValues {
  float* values;
  Element* working;
  uint16_t* remainders;
  int64_t copied, split;

  template <class Kind>
  MasterValues(const Kind& call, const Addresses& at)
      : values(at.of<float>(call.values)),
        working(at.of<Element>(call.working)),
        remainders(at.of<uint16_t>(call.remainders)),
        copied(call.working.elements()),
        split(call.remainders.elements()) {}

  SNUGNET_PORTABLE float get(int64_t index) const {
    return index < split ? SplitFloat{static_cast<float>(working[index]), remainders[index]}.joined()
                         : values[index - split];
  }

  SNUGNET_PORTABLE void set(int64_t index, float value) const {
    if (index < split) {
      const SplitFloat halves = SplitFloat::of(value);
      working[index] = halves.rounded;
      remainders[index] = halves.remainder;
      return;
    }
    values[index - split] = value;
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
    const float value = master.get(index);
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
    const float value = master.get(index);
    if (scalars->towards_weights > 0) average[index] = mix(average[index], value, scalars->towards_weights);
    if (scalars->towards_average > 0) master.set(index, mix(value, average[index], scalars->towards_average));
  }
};

}  // namespace snugnet
