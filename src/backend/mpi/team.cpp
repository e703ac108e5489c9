#include "runtime/team.hpp"

#include <mpi.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"

// MPI's own handler ends the whole job on any error, which is what a run wants. So no status is checked.
namespace snugnet::mpi {
namespace {

/// MPI counts in int, and takes memory for as much as it reduces at once.
template <class Value, class Use>
void in_pieces(std::span<Value> values, const Use& use) {
  constexpr size_t most = 1 << 22;
  for (size_t first = 0; first < values.size(); first += most)
    use(&values[first], static_cast<int>(std::min(most, values.size() - first)));
}

class World final : public Team {
 public:
  World() {
    int started = 0;
    MPI_Initialized(&started);
    int ended = 0;
    MPI_Finalized(&ended);
    if (ended != 0) throw Error("this process has already left its ranks", "Start one process for each run.");
    int threading = 0;
    if (started == 0) MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &threading);
    owns_mpi_ = started == 0;

    MPI_Comm_rank(MPI_COMM_WORLD, &rank_.index);
    MPI_Comm_size(MPI_COMM_WORLD, &rank_.count);
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank_.index, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &rank_.local_index);
    MPI_Comm_size(machine, &rank_.local_count);
    MPI_Comm_free(&machine);
  }

  Rank rank() const override { return rank_; }

  void all_reduce(std::span<float> values, ReduceOp how) override {
    MPI_Op operation = how == ReduceOp::max ? MPI_MAX : MPI_SUM;
    in_pieces(values, [&](float* first, int count) {
      MPI_Allreduce(MPI_IN_PLACE, first, count, MPI_FLOAT, operation, MPI_COMM_WORLD);
    });
    if (how != ReduceOp::mean) return;
    for (float& value : values) value /= static_cast<float>(rank_.count);
  }

  double sum(double value) override {
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return value;
  }

  void broadcast(std::span<std::byte> bytes) override {
    in_pieces(bytes, [](std::byte* first, int count) { MPI_Bcast(first, count, MPI_BYTE, 0, MPI_COMM_WORLD); });
  }

  void part() override {
    MPI_Barrier(MPI_COMM_WORLD);
    if (owns_mpi_) MPI_Finalize();
  }

 private:
  Rank rank_;
  bool owns_mpi_ = false;  // a program that has started it itself will also end it
};

}  // namespace
}  // namespace snugnet::mpi

snugnet::Team* snugnet::snugnet_join_team() { return new mpi::World(); }

const char* snugnet::snugnet_mpi_version() {
  static std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> version = {};
  int length = 0;
  MPI_Get_library_version(version.data(), &length);  // one of the few calls that need no MPI_Init
  return version.data();
}
