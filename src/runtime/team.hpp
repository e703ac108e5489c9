#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <type_traits>

namespace snugnet {

enum class ReduceOp : uint8_t { sum, mean, max };

/// A process's place among those that train one model together.
struct Rank {
  int index = 0;
  int count = 1;
  int local_index = 0;  // among those on this machine
  int local_count = 1;

  /// The leader alone reads weights, validates, saves and reports.
  bool leads() const { return index == 0; }
};

/// Those processes. All must make the same calls in the same order, and each call waits for the others.
class Team {
 public:
  virtual ~Team() = default;

  virtual Rank rank() const = 0;

  /// Leaves the same bits on every rank.
  virtual void all_reduce(std::span<float> values, ReduceOp how) = 0;
  virtual double sum(double value) = 0;
  /// From the leader.
  virtual void broadcast(std::span<std::byte> bytes) = 0;

  /// Ends the work in good order. A rank that exits without it takes the others down, which frees those that wait.
  virtual void part() = 0;

  bool any(bool yes) { return sum(yes ? 1 : 0) > 0; }

  template <class Plain>
  requires std::is_trivially_copyable_v<Plain> Plain from_leader(Plain value) {
    broadcast(std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }
};

/// Whether a launcher such as mpirun started this process.
bool started_as_rank();

/// Its name and version. Throws Error unless this build has MPI and can load it.
std::string mpi_library();

/// Joins the processes that were started with this one. It can be done once in a process.
std::unique_ptr<Team> join_team();

/// What the module exports.
extern "C" __attribute__((visibility("default"))) Team* snugnet_join_team();
extern "C" __attribute__((visibility("default"))) const char* snugnet_mpi_version();

}  // namespace snugnet
