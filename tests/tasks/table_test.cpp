#include <gmock/gmock.h>

#include "support/files.hpp"
#include "tasks/task.hpp"

namespace snugnet::testing {
namespace {

std::string_view outputs_of_head(const Operation& head) {
  Network network;
  network.nodes.push_back({head, {network_input}});
  return tasks::task_of(network).traits.outputs;
}

TEST(TaskTable, GoesByTheTypeOfTheHead) {
  EXPECT_EQ(outputs_of_head(YoloHead{}), "boxes");
  EXPECT_EQ(outputs_of_head(RegionHead{}), "boxes");
  EXPECT_EQ(outputs_of_head(AnchorFreeHead{}), "boxes");
  EXPECT_EQ(outputs_of_head(ClassHead{}), "classes");
  EXPECT_EQ(outputs_of_head(JointHead{}), "joints");
}

TEST(TaskTable, RefusesANetworkWithoutAHead) {
  EXPECT_THAT(message_of([] { tasks::require_head({}, "net.cfg"); }), ::testing::HasSubstr("has no head"));
}

}  // namespace
}  // namespace snugnet::testing
