#include "kernels/rig.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "runtime/executor.hpp"

namespace snugnet::testing {
namespace {

constexpr Bytes guard_bytes = 512;
constexpr uint8_t poison = 0xFF;  // a NaN in every float type

bool is_float(DataType type) { return type == DataType::fp32 || is_half(type); }

/// Relative to a value plus the typical size of its tensor. For 16 bits, about two roundings.
double tolerance(DataType type) { return type == DataType::bf16 ? 0x1p-7 : type == DataType::fp16 ? 0x1p-10 : 3e-5; }

void encode(double value, DataType type, uint8_t* to) {
  const auto single = static_cast<float>(value);
  if (is_float(type)) return narrow(&single, type, to, 1);
  const uint16_t whole = std::isnan(value) ? UINT16_MAX : static_cast<uint16_t>(value);
  std::copy_n(reinterpret_cast<const uint8_t*>(&whole), size_of(type), to);
}

double decode(const uint8_t* from, DataType type) {
  if (!is_float(type)) return type == DataType::uint8 ? from[0] : from[0] + 256 * from[1];
  float single = 0;
  widen(from, type, &single, 1);
  return single;
}

using Operands = std::vector<std::pair<View, Access>>;

Operands operands_of(const Kernel& kernel) {
  Operands operands;
  for_each_operand(kernel, [&](const View& view, Access access) { operands.emplace_back(view, access); });
  return operands;
}

/// A plan of one call with guard bytes round each buffer, and a last buffer that spans the arena.
Plan guarded_plan(Step step, const Kernel& kernel, const Engine& engine) {
  const View workspace = engine.workspace > 0 ? step.add_vector({}, DataType::uint8, engine.workspace) : View{};
  step.add_routine({"the case", {{kernel, no_layer, engine.id, workspace}}});
  Plan plan = {std::move(step), {}, guard_bytes};
  for (const Buffer& buffer : plan.step.buffers) {
    plan.offsets.push_back(plan.arena_bytes);
    plan.arena_bytes += round_up(buffer.bytes, guard_bytes) + guard_bytes;
  }
  plan.offsets.push_back(0);
  return plan;
}

/// Runs the call on the device, checks that it changes only its outputs, and copies those into `memory`.
void run_on_device(Backend& backend, const Kernel& kernel, const Engine& engine, reference::Memory& memory) {
  const Operands operands = operands_of(kernel);
  Plan plan = guarded_plan(memory.step, kernel, engine);
  const View arena = plan.step.add_vector({}, DataType::uint8, plan.arena_bytes);
  const std::vector<Bytes> offsets = plan.offsets;
  const auto address = [&](const View& view, int64_t index) {
    return offsets[index_of(view.buffer)] + reference::Memory::place(view, index) * size_of(view.type);
  };

  std::vector<uint8_t> before(plan.arena_bytes, poison);
  for (const auto& [view, access] : operands) {
    for (int64_t index = 0; index < view.elements() && access != Access::write; ++index) {
      encode(memory.at(view, index), view.type, &before[address(view, index)]);
    }
  }
  std::vector<uint8_t> after(before.size());
  Executor executor(backend, std::move(plan));
  executor.upload(arena, before.data());
  executor.run(RoutineId{0});
  executor.download(arena, after.data());
  executor.wait();

  const auto excuse = [&](Bytes start, Bytes bytes) { std::copy_n(&before[start], bytes, &after[start]); };
  for (const auto& [view, access] : operands) {
    for (int64_t index = 0; index < view.elements() && access != Access::read; ++index) {
      memory.at(view, index) = decode(&after[address(view, index)], view.type);
      excuse(address(view, index), size_of(view.type));
    }
  }
  if (engine.workspace > 0) excuse(offsets[memory.buffers.size()], engine.workspace);
  EXPECT_EQ(std::ranges::mismatch(before, after).in1 - before.begin(), std::ssize(before))
      << "wrote outside its outputs";
}

double typical_size(reference::Memory& memory, const View& view) {
  double squares = 0;
  for (int64_t index = 0; index < view.elements(); ++index) {
    if (const double value = memory.at(view, index); std::isfinite(value)) squares += value * value;
  }
  return std::sqrt(squares / static_cast<double>(view.elements()));
}

void compare(const View& view, double relative, reference::Memory& found, reference::Memory& expected) {
  const double typical = typical_size(expected, view);
  for (int64_t index = 0; index < view.elements(); ++index) {
    const double value = expected.at(view, index);
    if (!std::isfinite(value)) {
      ASSERT_FALSE(std::isfinite(found.at(view, index)));
      continue;
    }
    const double allowed = is_float(view.type) ? relative * (std::abs(value) + typical) : 0;
    ASSERT_NEAR(found.at(view, index), value, allowed) << "element " << index << " of buffer " << index_of(view.buffer);
  }
}

}  // namespace

void Rig::fill(const View& view, const std::function<double()>& value) {
  alignas(float) std::array<uint8_t, sizeof(float)> exact;
  for (int64_t index = 0; index < view.elements(); ++index) {
    encode(value(), view.type, exact.data());
    memory_.at(view, index) = decode(exact.data(), view.type);
  }
}

View Rig::tensor(int64_t images, const Shape& shape, int64_t margin, double low, double high) {
  const View whole = memory_.add(precision_, images, {shape.channels + 2 * margin, shape.height, shape.width});
  fill(whole, [&] { return uniform(low, high); });
  return whole.channels(margin, shape.channels);
}

View Rig::floats(int64_t length, double low, double high) {
  const View view = memory_.add(DataType::fp32, 1, {length, 1, 1});
  fill(view, [&] { return uniform(low, high); });
  return view;
}

void Rig::differentiate(const std::vector<Kernel>& forward, const View& y, const std::vector<View>& weights,
                        const View& variable, const View& gradient, bool accumulates) {
  const auto objective = [=](reference::Memory& memory) {
    for (const Kernel& kernel : forward) reference::run_kernel(kernel, memory);
    double sum = 0;
    for (const View& weight : weights) {
      for (int64_t index = 0; index < weight.elements(); ++index) sum += memory.at(weight, index) * memory.at(y, index);
    }
    return sum;
  };
  differentiate({objective, variable, gradient, accumulates});
}

void Rig::check_derivative(const Derivative& derivative, const reference::Memory& before, reference::Memory& after) {
  constexpr int samples = 3;
  constexpr double step = 1e-6;
  const View& gradient = derivative.gradient;
  for (int sample = 0; sample < samples; ++sample) {
    const auto index = static_cast<int64_t>(random_() % gradient.elements());
    const auto objective = [&](double distance) {
      reference::Memory moved = before;
      moved.at(derivative.variable, index) += distance;
      return derivative.objective(moved);
    };
    const double start = derivative.accumulates ? memory_.at(gradient, index) : 0;
    const double expected = start + (objective(step) - objective(-step)) / (2 * step);
    EXPECT_NEAR(after.at(gradient, index), expected,
                tolerance(gradient.type) * (std::abs(expected) + typical_size(after, gradient)))
        << "finite difference at element " << index << " of buffer " << index_of(gradient.buffer);
  }
}

void Rig::check(Backend& backend, const Kernel& kernel) {
  std::vector<Kernel> kernels = earlier_;
  kernels.push_back(kernel);
  reference::Memory expected = memory_;
  for (const Kernel& each : kernels) reference::run_kernel(each, expected);
  for (const Engine& engine : backend.engines(kernel)) {
    SCOPED_TRACE("engine " + std::to_string(engine.id));
    reference::Memory found = memory_;
    for (const Kernel& first : earlier_) run_on_device(backend, first, backend.engines(first).front(), found);
    run_on_device(backend, kernel, engine, found);
    for (const Kernel& each : kernels) {
      for (const auto& [view, access] : operands_of(each)) {
        if (access != Access::read && std::ranges::count(opaque_, view.buffer) == 0)
          compare(view, rounds_within_ ? 4 * tolerance(precision_) : tolerance(view.type), found, expected);
      }
    }
    for (const Derivative& derivative : derivatives_) check_derivative(derivative, memory_, found);
  }
}

}  // namespace snugnet::testing
