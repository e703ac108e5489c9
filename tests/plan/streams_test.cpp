#include <gtest/gtest.h>

#include "cards/card_costs.hpp"
#include "formats/darknet/cfg.hpp"
#include "plan/planner.hpp"
#include "runtime/executor.hpp"
#include "runtime/ordering.hpp"
#include "support/files.hpp"

namespace snugnet::testing {
namespace {

class SmallDetector : public ::testing::Test {
 protected:
  Planner planner() {
    const Model model = read_darknet_cfg(source_folder() / "models/shapes.cfg", {}, [](const std::string&) {});
    return {training_step(model, card.target(DataType::bf16)), card, {gibibyte}};
  }

  AbsentCard card{find_card("h100")};
};

TEST_F(SmallDetector, HasAnInboxAtFullSpeedButNotAtTheFloor) {
  Planner own = planner();
  const Plan fastest = own.plan(own.fastest_arena_bytes());
  EXPECT_EQ(fastest.arena_bytes, own.fastest_arena_bytes());
  EXPECT_GE(fastest.step.inbox.extent(), fastest.step.training.back().images.extent());
  EXPECT_FALSE(own.plan(own.floor().arena_bytes).step.inbox);
}

TEST(Streams, LetMostWeightGradientsOfYolov4RunBesideTheNextCalls) {
  SKIP_WITHOUT_SHARED("cfg/alexeyab/yolov4.cfg");
  AbsentCard card(find_card("h100"));
  const std::vector<Override> fixed_size = {{"random", "0"}};
  const Model model =
      read_darknet_cfg(shared_folder() / "cfg/alexeyab/yolov4.cfg", fixed_size, [](const std::string&) {});
  const Plan plan = make_plan(training_step(model, card.target(DataType::bf16)), card);
  const std::unique_ptr<std::byte[]> untouched(new std::byte[plan.arena_bytes]);
  const Routine& routine = plan.step.routines[static_cast<size_t>(plan.step.training.back().learn)];
  const std::vector<Turn> turns = order_in_streams(routine, addresses_of(plan, untouched.get(), nullptr));
  int waits_at_once = 0;
  for (const Turn& turn : turns) {
    for (const size_t earlier : turn.after)
      waits_at_once += turn.stream == StreamId::main && turn.call - turns[earlier].call < 4 ? 1 : 0;
  }
  const auto gradients = std::ranges::count(turns, StreamId::weights, &Turn::stream) / 2;
  std::printf("the main stream waits at once for %d of %ld\n", waits_at_once, gradients);
  EXPECT_LT(waits_at_once, gradients / 2);
}

}  // namespace
}  // namespace snugnet::testing
