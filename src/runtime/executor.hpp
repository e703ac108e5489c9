#pragma once

#include <deque>
#include <map>
#include <vector>

#include "runtime/backend.hpp"

namespace snugnet {

Addresses addresses_of(const Plan& plan, std::byte* arena, std::byte* host_arena);

/// Null if the routine has none.
const kernel::Handover* handover_of(const Routine& routine);

/// Owns a plan's arena, and replays its routines there.
class Executor {
 public:
  /// Takes all the memory that the plan will ever need. The backend must outlive the executor. Throws
  /// NoPinnedMemory if the plan offloads more than the system will pin.
  Executor(Backend& backend, Plan plan, Warn warn = {});
  /// The same in arenas that the caller lends. They need not be zeroed, nor left alone between routines.
  Executor(Backend& backend, Plan plan, std::byte* arena, std::byte* host_arena);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  Backend& backend() const { return backend_; }
  const Plan& plan() const { return plan_; }
  const Step& step() const { return plan_.step; }
  const Addresses& addresses() const { return addresses_; }

  /// Host memory for copies. If it cannot be pinned they still work, but make the host wait.
  Memory allocate_staging(Bytes bytes);

  /// Compiles each training pass once more, with its exchanges. The backend must have joined a team.
  void prepare_sharing();

  /// Runs every routine once, so that whatever the driver loads late is loaded now. It spoils the arena's contents.
  void rehearse();

  /// From now on the routine runs one call at a time. The result gathers the seconds of each.
  std::span<const double> time_calls(RoutineId routine);

  // These queue their work. Host memory must stay as it is until a fence or wait() says that the work is done.
  /// Up to the routine's handover, if it has one.
  void run(RoutineId routine) { programs_[static_cast<size_t>(routine)](); }
  /// The rest.
  void resume(RoutineId routine) { sequels_.at(routine)(); }
  /// Then each rank has the gradients of all.
  void run_shared(RoutineId learn) { shared_programs_.at(learn)(); }
  void upload(const View& to, const void* from);
  /// Through the step's inbox, if it has one.
  void upload_early(const View& to, const void* from);
  void download(const View& from, void* to);

  void wait();

  // These wait, and convert between floats and a packed view's own type.
  void write(const View& to, std::span<const float> values);
  std::vector<float> read(const View& from);

 private:
  void compile();
  /// A copy within the host's memory need not take its turn in the device's queue.
  void await_if_on_host(const View& view);

  Backend& backend_;
  Plan plan_;
  Warn warn_;  // empty once it has been used
  Memory arena_;
  Memory host_arena_;
  Addresses addresses_;
  std::map<RoutineId, std::vector<double>> call_seconds_;
  std::deque<Routine> segments_;
  std::vector<Program> programs_;
  std::map<RoutineId, Program> sequels_, shared_programs_;
  std::unique_ptr<Fence> fence_;
};

}  // namespace snugnet
