// A smaller budget costs time, never accuracy.

#include <algorithm>

#include "maths/random.hpp"
#include "plan/liveness.hpp"
#include "plan/planner.hpp"
#include "plan/rewrite.hpp"
#include "runtime/ordering.hpp"
#include "support/devices.hpp"
#include "support/harsh_cpu.hpp"
#include "support/networks.hpp"
#include "support/random_network.hpp"
#include "support/trained_weights.hpp"
#include "tasks/detection/shapes.hpp"
#include "train/device_weights.hpp"
#include "train/trainer.hpp"

namespace snugnet::testing {
namespace {

/// With subdivisions, changing sizes and a thaw. The random layers bring batch norm and dropout.
Model busy_model(uint64_t seed) {
  Model model = {random_network(seed, 22, false), {.mini_batch = 4, .subdivisions = 2, .max_boxes = 3}};
  model.network = with_input_size(model.network, {16, 16});
  model.recipe.schedule = {.rate = 1e-5, .iterations = 1000};
  if (seed % 2 == 0) model.recipe.multi_scale = {1.5F, 16};
  model.recipe.optimiser = {.method = static_cast<Method>(seed % 4), .ema_decay = seed % 2 == 1 ? 0.9F : 0};
  if (seed % 3 == 0) model.network = with_first_layers_frozen(model.network, 4, 11);
  return model;
}

/// What a plan does beyond the fastest one.
struct Moves {
  int64_t repeats = 0, transfers = 0, slices = 0, state_on_host = 0;

  void add(const Step& planned, const Step& plain) {
    for (size_t index = 0; index < planned.routines.size(); ++index) {
      repeats -= std::ssize(plain.routines[index].calls);
      for (const Call& call : planned.routines[index].calls) {
        const auto* convolve = std::get_if<kernel::Convolve>(&call.kernel);
        ++(call.timing == Timing::in_order ? repeats : transfers);
        slices += convolve != nullptr && convolve->x.images < plain.inference.images.images ? 1 : 0;
      }
    }
    for (const Buffer& buffer : planned.buffers)
      state_on_host += buffer.space == Space::host && buffer.lifetime == Lifetime::run ? 1 : 0;
  }
};

/// Serves every kind of head.
class AnySamples final : public SampleSource {
 public:
  void draw(int64_t iteration, int64_t index, const SampleSlot& slot) const override {
    std::array<TargetBox, 3> spare;
    GeneratedShapes(2, 1, 3, 1)
        .draw(iteration, index, {slot.shape, slot.pixels, slot.boxes.empty() ? spare : slot.boxes});
    for (size_t value = 0; value < slot.values.size(); ++value) slot.values[value] = value == index % 4 ? 1 : 0;
  }
};

Weights trained_weights(Backend& backend, const Model& model, Plan plan) {
  Executor executor(backend, std::move(plan));
  executor.rehearse();
  Weights weights = initial_weights(model.network, 1);
  upload_weights(executor, weights);
  const AnySamples samples;
  Workers workers(1);
  // Across iteration 10, where the size changes and the layers thaw.
  Trainer(executor, model, samples, workers, {1, 9}).run_until(12, [](const IterationResult&) {});
  download_weights(executor, weights);
  return weights;
}

class Budgets : public OnEachDevice {};
RUN_ON_EACH_DEVICE(Budgets);

TEST_P(Budgets, AllGiveTheSameBitsUnderDeterministic) {
  HarshCpu harsh(backend());
  Backend& device = GetParam() == "cpu" ? harsh : backend();
  Moves moves;
  for (uint64_t seed = 0; seed < 9; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const Model model = busy_model(seed);
    const auto precision = static_cast<DataType>(seed / 3);
    if (!has(precision)) continue;
    const Step step = training_step(model, device.target(precision));
    Planner planner(step, device, {seed % 4 == 1 ? 0 : gibibyte, true});
    const Bytes floor = planner.floor().arena_bytes;
    const Bytes fastest = planner.fastest_arena_bytes();
    const Weights expected = trained_weights(backend(), model, planner.plan(fastest));
    ASSERT_NE(expected, initial_weights(model.network, 1));
    for (const Bytes budget : {floor, (3 * floor + fastest) / 4, (floor + 2 * fastest) / 3}) {
      const Plan plan = planner.plan(budget);
      moves.add(plan.step, step);
      for (const Timing transfers_at : {Timing::start, Timing::finish}) {
        harsh.expect(plan.step, transfers_at);
        ASSERT_TRUE(trained_weights(device, model, plan) == expected) << "budget " << budget;
      }
    }
  }
  EXPECT_GT(moves.repeats, 100);
  EXPECT_GT(moves.transfers, 100);
  EXPECT_GT(moves.state_on_host, 10);
  EXPECT_EQ(moves.slices, 0);
}

/// A plan from fates drawn at random, which reach corners that no search would. Buffers share no memory.
Plan plan_by_lot(const Step& step, Costs& costs, Random& random, int& obstacles) {
  Plan plan = {step};
  for (size_t index = 0; index < step.routines.size(); ++index) {
    const Problem problem(step, step.routines[index], costs, true);
    Fates fates;
    for (const Problem::Tensor& tensor : problem.tensors)
      fates.push_back(tensor.options[random.below(std::ssize(tensor.options))]);
    Timeline timeline(problem);
    const Bytes limit = random.coin() ? 0 : gibibyte;
    for (Outcome outcome = timeline.play(fates, limit); !outcome.possible(); outcome = timeline.play(fates, limit)) {
      fates[outcome.obstacle] = Fate::keep;
      ++obstacles;
    }
    plan.step.routines[index] = rewrite(step.routines[index], problem, timeline.itinerary(), plan.step);
  }
  for (const Buffer& buffer : plan.step.buffers) {
    Bytes& top = buffer.space == Space::host ? plan.host_arena_bytes : plan.arena_bytes;
    plan.offsets.push_back(std::exchange(top, top + aligned_size(plan.step, buffer)));
  }
  return plan;
}

/// Recomputing the sum needs the concat, which needs layer 4, whose backward pass has begun by then.
Network network_with_a_trap() {
  const std::vector<Operation> block = normalised_convolution(4, 1, Activation::mish);
  return network_of({3, 8, 8}, {{block},
                                {block},
                                {block, {0}},
                                {{Add{}}, {2, 1}},
                                {block},
                                {{Concat{}}, {4, 1}},
                                {{MaxPool{}}},
                                {{Convolution{7}}},
                                {{YoloHead{2, {{3, 3}}, {0}}}}});
}

TEST(Fates, AnyThatTheTimelineAcceptsGiveTheSameBits) {
  const auto cpu = open_backend("cpu", {});
  HarshCpu harsh(*cpu);
  int obstacles = 0;
  for (uint64_t seed = 0; seed < 100; ++seed) {
    Random random(seed, Draw::plan_search);
    const Model model = {seed >= 40 ? network_with_a_trap() : random_network(seed, 24),
                         {.mini_batch = 2, .max_boxes = 3, .schedule = {.rate = 1e-7}}};
    const Step step = training_step(model, cpu->target(DataType::fp32));
    const Weights expected = trained_weights(*cpu, model, make_plan(step, *cpu));
    for (const Timing transfers_at : {Timing::start, Timing::finish}) {
      const Plan plan = plan_by_lot(step, harsh, random, obstacles);
      harsh.expect(plan.step, transfers_at);
      ASSERT_TRUE(trained_weights(harsh, model, plan) == expected) << "seed " << seed;
    }
  }
  EXPECT_GT(obstacles, 0) << "some tensor's sources should have been overwritten by the time it was needed";
}

/// The calls one by one, in an order that the streams allow. Whenever it can, a stream earlier in `priority` goes next.
Routine interleaved(const Routine& routine, const Addresses& addresses,
                    const std::array<StreamId, stream_count>& priority) {
  const std::vector<Turn> turns = order_in_streams(routine, addresses);
  std::vector<bool> done(turns.size());
  const auto next_in = [&](StreamId stream) -> std::optional<size_t> {
    for (size_t turn = 0; turn < turns.size(); ++turn) {
      if (done[turn] || turns[turn].stream != stream) continue;
      const bool ready = std::ranges::all_of(turns[turn].after, [&](size_t earlier) { return done[earlier]; });
      return ready ? std::optional(turn) : std::nullopt;
    }
    return std::nullopt;
  };
  Routine result;
  while (result.calls.size() < turns.size()) {
    const size_t turn =
        *next_in(*std::ranges::find_if(priority, [&](StreamId stream) { return next_in(stream).has_value(); }));
    done[turn] = true;
    result.calls.emplace_back(routine.calls[turns[turn].call]).timing = Timing::in_order;
  }
  return result;
}

TEST(Streams, GiveTheSameBitsWhicheverRunsAhead) {
  const auto cpu = open_backend("cpu", {});
  HarshCpu harsh(*cpu);
  std::array priority = {StreamId::main, StreamId::weights, StreamId::outbound, StreamId::inbound};
  for (uint64_t seed = 0; seed < 6; ++seed) {
    const Model model = busy_model(seed);
    const Step step = training_step(model, cpu->target(seed % 2 == 0 ? DataType::fp32 : DataType::fp16));
    const Weights expected = trained_weights(*cpu, model, make_plan(step, *cpu));
    Planner planner(step, harsh, {gibibyte, true});
    const Bytes floor = planner.floor().arena_bytes;
    const Bytes fastest = planner.fastest_arena_bytes();
    for (const Bytes budget : {floor, floor + (fastest - floor) / 4, (floor + fastest) / 2, fastest}) {
      Plan plan = planner.plan(budget);
      std::vector<std::byte> memory(plan.arena_bytes + plan.host_arena_bytes);
      const Addresses addresses = addresses_of(plan, memory.data(), memory.data() + plan.arena_bytes);
      for (int skip = 0; skip < 7; ++skip) std::ranges::next_permutation(priority);  // all 24 come up
      for (Routine& routine : plan.step.routines) routine = interleaved(routine, addresses, priority);
      ASSERT_TRUE(trained_weights(*cpu, model, plan) == expected) << "seed " << seed << ", budget " << budget;
    }
  }
}

TEST(Slices, ChangeOnlyTheRounding) {
  const auto cpu = open_backend("cpu", {});
  HarshCpu harsh(*cpu);
  harsh.workspace_per_image = mebibyte;
  const Model model = busy_model(1);
  const Step step = training_step(model, cpu->target(DataType::fp32));
  Planner planner(step, harsh, {gibibyte, false});
  EXPECT_LT(planner.floor().arena_bytes, planner.fastest_arena_bytes() / 2);

  const Plan plan = planner.plan(0);
  Moves moves;
  moves.add(plan.step, step);
  EXPECT_GT(moves.slices, 0);
  harsh.expect(plan.step, Timing::finish);
  const Weights found = trained_weights(harsh, model, plan);
  const Weights expected = trained_weights(*cpu, model, make_plan(step, *cpu));
  const Weights start = initial_weights(model.network, 1);
  for (size_t id = 0; id < start.values.size(); ++id) {
    if (model.network.parameters[id].kind != Parameter::Kind::weight) continue;
    double error = 0;
    double change = 0;
    for (size_t index = 0; index < start.values[id].size(); ++index) {
      error += std::abs(found.values[id][index] - expected.values[id][index]);
      change += std::abs(start.values[id][index] - expected.values[id][index]);
    }
    EXPECT_LE(error, 1e-3 * change) << model.network.parameters[id].name;
  }
}

}  // namespace
}  // namespace snugnet::testing
