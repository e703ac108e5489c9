#include "runtime/executor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace snugnet {
namespace {

auto find_handover(const Routine& routine) {
  return std::ranges::find_if(routine.calls,
                              [](const Call& call) { return holds_alternative<kernel::Handover>(call.kernel); });
}

}  // namespace

const kernel::Handover* handover_of(const Routine& routine) {
  const auto found = find_handover(routine);
  return found != routine.calls.end() ? &std::get<kernel::Handover>(found->kernel) : nullptr;
}

Addresses addresses_of(const Plan& plan, std::byte* arena, std::byte* host_arena) {
  std::vector<std::byte*> starts;
  for (const Buffer& buffer : plan.step.buffers) {
    starts.push_back((buffer.space == Space::host ? host_arena : arena) + plan.offsets[starts.size()]);
  }
  return Addresses(std::move(starts));
}

Executor::Executor(Backend& backend, Plan plan, Warn warn)
    : backend_(backend),
      plan_(std::move(plan)),
      warn_(std::move(warn)),
      arena_(backend.allocate_arena(plan_.arena_bytes)),
      host_arena_(plan_.host_arena_bytes > 0 ? backend.allocate_pinned(plan_.host_arena_bytes) : allocate_on_host(0)),
      addresses_(addresses_of(plan_, arena_.get(), host_arena_.get())),
      fence_(backend.make_fence()) {
  compile();
}

Executor::Executor(Backend& backend, Plan plan, std::byte* arena, std::byte* host_arena)
    : backend_(backend),
      plan_(std::move(plan)),
      addresses_(addresses_of(plan_, arena, host_arena)),
      fence_(backend.make_fence()) {
  compile();
}

/// A program ends only when all that it started has, so a transfer may be planned across the handover.
void Executor::compile() {
  for (const Routine& routine : plan_.step.routines) {
    const auto segment = [&](auto first, auto end) {
      return backend_.compile(
          segments_.emplace_back(Routine{routine.name, {first, end}, 0, routine.branches, routine.captured}),
          addresses_);
    };
    const auto cut = find_handover(routine);
    if (cut == routine.calls.end()) {
      programs_.push_back(backend_.compile(routine, addresses_));
      continue;
    }
    sequels_[static_cast<RoutineId>(programs_.size())] = segment(cut + 1, routine.calls.end());
    programs_.push_back(segment(routine.calls.begin(), cut));
  }
}

Memory Executor::allocate_staging(Bytes bytes) {
  try {
    return backend_.allocate_pinned(bytes);
  } catch (const NoPinnedMemory& refusal) {
    if (const Warn warn = std::exchange(warn_, {})) {
      warn(fmt::format("{}, so images go through ordinary memory, which is slower", refusal.what()));
    }
    return allocate_on_host(bytes);
  }
}

void Executor::prepare_sharing() {
  for (const TrainingPass& pass : step().training) {
    shared_programs_[pass.learn] = backend_.compile_shared(step().routines[static_cast<size_t>(pass.learn)], addresses_,
                                                           exchanges_of(step(), pass));
  }
}

void Executor::rehearse() {
  for (const Program& program : programs_) program();
  for (const auto& [routine, program] : sequels_) program();
  for (const auto& [routine, program] : shared_programs_) program();
  wait();
}

std::span<const double> Executor::time_calls(RoutineId routine) {
  const auto index = static_cast<size_t>(routine);
  std::vector<double>& seconds = call_seconds_[routine];
  seconds.assign(plan_.step.routines[index].calls.size(), 0);
  programs_[index] = backend_.compile_timed(plan_.step.routines[index], addresses_, seconds);
  return seconds;
}

void Executor::await_if_on_host(const View& view) {
  if (view && step().buffers[index_of(view.buffer)].space == Space::host) wait();
}

void Executor::upload(const View& to, const void* from) {
  await_if_on_host(to);
  backend_.copy(addresses_.of(to), from, to.extent());
}

void Executor::download(const View& from, void* to) {
  await_if_on_host(from);
  backend_.copy(to, addresses_.of(from), from.extent());
}

void Executor::upload_early(const View& to, const void* from) {
  if (!plan_.step.inbox) return upload(to, from);
  backend_.copy_through(addresses_.of(plan_.step.inbox), addresses_.of(to), from, to.extent());
}

void Executor::wait() {
  fence_->record();
  fence_->wait();
}

void Executor::write(const View& to, std::span<const float> values) {
  ensure(to.packed() && to.elements() == std::ssize(values), "a view is written whole");
  std::vector<std::byte> bytes(to.extent());
  narrow(values.data(), to.type, bytes.data(), to.elements());
  upload(to, bytes.data());
  wait();
}

std::vector<float> Executor::read(const View& from) {
  ensure(from.packed(), "a view is read whole");
  std::vector<float> values(from.elements());
  std::vector<std::byte> narrow(from.type == DataType::fp32 ? 0 : from.extent());
  download(from, narrow.empty() ? static_cast<void*>(values.data()) : narrow.data());
  wait();
  if (!narrow.empty()) widen(narrow.data(), from.type, values.data(), from.elements());
  return values;
}

}  // namespace snugnet
