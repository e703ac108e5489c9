// Steps in tiles against a plain float64 network: only the order of sums may change.

#include "kernels/iteration.hpp"
#include "plan/tiled/tiled_routine.hpp"
#include "plan/validator.hpp"
#include "support/devices.hpp"
#include "support/harsh_cpu.hpp"

namespace snugnet::testing {
namespace {

/// Tiles from a row to a few images, and storings and limits that no search would choose.
Plan plan_by_lot(const Step& step, Costs& costs, uint64_t seed) {
  Random random(seed, Draw::plan_search);
  const Bytes tile_bytes = 64 << random.below(6);
  std::vector<Draft> drafts;
  for (const Routine& routine : step.routines) {
    const Sweeps sweeps(step, routine, tile_bytes, costs);
    Storings storings(sweeps.problem().tensors.size());
    for (const int tensor : sweeps.recomputable()) storings[tensor] = static_cast<Storing>(random.below(4));
    Sweeps::Unrolled unrolled;
    for (int obstacle = 0; (obstacle = sweeps.unroll(storings, unrolled)) >= 0;)
      storings[obstacle] = Storing::throughout;
    drafts.push_back(TiledRoutine(sweeps, storings, costs).draft(random.below(40) * tile_bytes, tile_bytes, INT64_MAX));
  }
  Plan plan = assemble(step, std::move(drafts), {}, costs.speeds(step.target.precision));
  validate(plan);
  return plan;
}

constexpr uint64_t networks = 40;

class InTiles : public OnEachDevice {
 protected:
  void check(const Network& network, uint64_t seed, int64_t images) {
    HarshCpu harsh(backend());
    const auto plan_in_tiles = [&](const Step& step, Costs&) {
      Plan plan = plan_by_lot(step, harsh, seed);
      for (Routine& routine : plan.step.routines) routine.captured = seed % 2 == 0;
      count_calls(plan.step);
      harsh.expect(plan.step, seed % 2 == 0 ? Timing::start : Timing::finish);
      return plan;
    };
    // It would spoil what crosses a handover, since it sees the two halves apart.
    const bool is_harsh = GetParam() == "cpu" && !network.heads().empty();
    Iteration tiled(is_harsh ? harsh : backend(), network, seed, plan_in_tiles, images);
    tiled.check_every_gradient();
    const Iteration whole(backend(), network, seed, make_plan, images);
    for (size_t id = 0; id < network.parameters.size(); ++id) {
      const std::vector<float>& running = whole.weights().values[id];
      if (network.parameters[id].is_statistic())
        expect_near(tiled.weights().values[id], {running.begin(), running.end()});
    }
  }

  std::map<std::string_view, int64_t> calls;
  int64_t wide_halos = 0;  // of convolutions whose band is less than half of what they read

 private:
  void count_calls(const Step& step) {
    for (const Call& call : step.routines[static_cast<size_t>(step.training.front().learn)].calls) {
      ++calls[call.timing == Timing::in_order ? name_of(call.kernel) : "transfer"];
      const auto* convolve = std::get_if<kernel::Convolve>(&call.kernel);
      if (convolve != nullptr && convolve->window.stride.height == 1)
        wide_halos += convolve->x.shape.height > 3 * convolve->y.shape.height ? 1 : 0;
    }
  }
};
RUN_ON_EACH_DEVICE(InTiles);

TEST_P(InTiles, RandomGraphsGiveTheReferencesOutputsLossAndGradients) {
  for (uint64_t seed = 0; seed < networks && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    check(drawn_network(seed), seed, 2);
  }
  EXPECT_GT(calls[kernel::FoldSums::name], 1000);
  EXPECT_GT(calls["transfer"], 1000);
}

TEST_P(InTiles, SoDoWindowsWithOddSizesStridesAndHalosWiderThanABand) {
  for (uint64_t seed = 0; seed < networks && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const auto images = static_cast<int64_t>(1 + seed % 7 % 3);
    check(random_windows(seed, 6, images), seed, images);
  }
  EXPECT_GT(wide_halos, 100);
  EXPECT_GT(calls[kernel::Strided::name], 1000);
}

/// Every output and gradient of a guest's step, for inputs that follow from their places.
std::vector<std::vector<float>> results_of(Backend& backend, const Plan& plan) {
  Executor executor(backend, plan);
  const Step& step = executor.step();
  Random random(1, Draw::weights);
  const auto fill = [&](const View& port) { executor.write(port, drawn_values(port.elements(), random)); };
  for (const PlacedParameter& parameter : step.parameters) fill(parameter.view);
  for (const auto& [node, input] : step.guest.inputs) fill(input);
  executor.run(step.guest.routine);
  const kernel::Handover& handover = *handover_of(step.routines.front());
  std::vector<std::vector<float>> results = {executor.read(handover.outputs.front())};
  fill(handover.gradients.front());
  executor.resume(step.guest.routine);
  for (const auto& [node, gradient] : step.guest.input_gradients) results.push_back(executor.read(gradient));
  for (const auto& [id, gradient] : step.guest.parameter_gradients) results.push_back(executor.read(gradient));
  return results;
}

TEST_P(InTiles, AGuestFindsItsPortsWholeOnTheHost) {
  NetworkBuilder net({1, 1, 1});
  const TensorId x = net.add(Input{{2, {8, 11, 5}}, true}, {});
  net.add(Output{}, {net.add(Add{}, {net.add(BatchNorm{}, {net.add(convolution(8, 3, 1, false), {x})}), x})});
  const Step step = guest_step(net.finish(), backend().target(DataType::fp32));
  const auto expected = results_of(backend(), make_plan(step, backend()));
  HarshCpu with_link(backend());
  for (uint64_t seed = 0; seed < 8; ++seed) {
    const Plan plan = plan_by_lot(step, with_link, seed);
    EXPECT_EQ(plan.step.buffers[index_of(step.guest.inputs.at(x).buffer)].space, Space::host);
    const auto found = results_of(backend(), plan);
    for (size_t port = 0; port < found.size(); ++port)
      expect_near(found[port], {expected[port].begin(), expected[port].end()});
  }
}

}  // namespace
}  // namespace snugnet::testing
