#include "base/control_groups.hpp"

#include "support/files.hpp"

namespace snugnet::testing {
namespace {

class Container : public ::testing::Test {
 protected:
  ControlGroups member_of(std::string_view lines) const { return {groups.write("self", lines), groups.path()}; }

  ScratchFolder groups;
};

TEST_F(Container, HasTheTightestCpuQuotaOnTheWayUp) {
  groups.write("jobs/cpu.max", "250000 100000\n");
  groups.write("jobs/mine/cpu.max", "800000 100000\n");
  groups.write("free/cpu.max", "max 100000\n");
  EXPECT_EQ(member_of("0::/jobs/mine\n").cpu_quota(), 2.5);
  EXPECT_EQ(member_of("0::/free\n").cpu_quota(), std::nullopt);
}

TEST_F(Container, HasACpuQuotaInVersionOne) {
  const ControlGroups own = member_of("5:cpuset:/docker/a\n4:cpu,cpuacct:/docker/a\n");
  groups.write("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  groups.write("cpu,cpuacct/cpu.cfs_quota_us", "150000\n");
  EXPECT_EQ(own.cpu_quota(), 1.5);
  groups.write("cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(own.cpu_quota(), std::nullopt);
}

TEST_F(Container, HasTheRoomThatNeighboursAndNoCachedFileTake) {
  groups.write("jobs/memory.max", "9000\n");
  groups.write("jobs/memory.stat", "anon 7000\nfile 1900\nshmem 500\n");
  groups.write("jobs/mine/memory.max", "4000\n");
  groups.write("jobs/mine/memory.stat", "anon 1000\nfile 1900\nshmem 0\n");
  groups.write("free/memory.max", "max\n");
  const auto [limit, room] = member_of("0::/jobs/mine\n").memory().value_or(ControlGroups::Memory{});
  EXPECT_EQ(limit, 4000);
  EXPECT_EQ(room, 1500);
  EXPECT_FALSE(member_of("0::/free\n").memory());
}

TEST_F(Container, HasAMemoryLimitInVersionOne) {
  const ControlGroups own = member_of("4:memory:/slurm/job\n0::/\n");
  groups.write("memory/memory.limit_in_bytes", "9223372036854771712\n");
  EXPECT_FALSE(own.memory());
  groups.write("memory/slurm/job/memory.limit_in_bytes", "4000\n");
  groups.write("memory/slurm/job/memory.stat", "rss 10\ntotal_cache 2000\ntotal_rss 1000\n");
  EXPECT_EQ(own.memory().value_or(ControlGroups::Memory{}).room, 3000);
}

}  // namespace
}  // namespace snugnet::testing
