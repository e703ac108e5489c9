#pragma once

#include <array>
#include <functional>
#include <future>
#include <optional>

#include "base/workers.hpp"
#include "data/sample_source.hpp"
#include "job/staging.hpp"
#include "runtime/executor.hpp"

namespace snugnet {

struct IterationResult {
  int64_t iteration = 0;  // from 1
  double loss = 0;        // Darknet's figure, for one image
  double learning_rate = 0;
  Size size;
};

/// Feeds mini-batches to a training step. The workers draw several ahead, and the device always has the next one
/// queued, so that neither waits for the other.
class Trainer {
 public:
  struct Settings {
    uint64_t seed = 0;
    int64_t iterations_done = 0;
    std::optional<Size> fixed_size;  // one of the recipe's sizes, in place of its draws
    int64_t updates_done = 0;        // that the optimiser's state has seen
    Team* team = nullptr;            // whose ranks take the mini-batches of each batch in turn
  };

  /// All the references must outlive the trainer.
  Trainer(Executor& executor, const Model& model, const SampleSource& samples, Workers& workers,
          const Settings& settings);
  Trainer(const Trainer&) = delete;
  Trainer& operator=(const Trainer&) = delete;
  ~Trainer();

  /// Trains up to and including iteration `last`, or until `should_stop`, and leaves the device idle. Returns the
  /// iteration that it reached. Throws if a loss is not finite. In a team, all give the same `last`, and only the
  /// leader's `should_stop` counts.
  int64_t run_until(int64_t last, const std::function<void(const IterationResult&)>& on_iteration,
                    const std::function<bool()>& should_stop = {});

 private:
  /// One mini-batch on its way.
  struct Slot {
    Memory memory = {nullptr, nullptr};
    const TrainingPass* pass = nullptr;
    std::future<void> drawn;
    std::unique_ptr<Fence> done;

    SlotHeader& header() const { return *reinterpret_cast<SlotHeader*>(memory.get()); }
    std::byte* targets() const { return memory.get() + sizeof(SlotHeader); }
    uint8_t* images() const { return reinterpret_cast<uint8_t*>(targets()) + pass->targets.extent(); }
    SampleSlot sample(int64_t image) const;
  };

  // This rank's mini-batches are counted from the start of the whole run.
  Slot& slot_of(int64_t mini_batch) { return slots_[mini_batch % staging_slots]; }
  bool ends_iteration(int64_t mini_batch) const { return (mini_batch + 1) % per_iteration_ == 0; }
  bool stops(const std::function<bool()>& should_stop) const;
  void draw(int64_t mini_batch);
  void submit(int64_t mini_batch);
  std::optional<IterationResult> retire(int64_t mini_batch);

  Executor& executor_;
  const Model& model_;
  const SampleSource& samples_;
  Workers& workers_;
  Settings settings_;
  Rank rank_;
  int64_t per_iteration_;
  std::array<Slot, staging_slots> slots_;
  int64_t next_;
  double loss_sum_ = 0;
};

}  // namespace snugnet
