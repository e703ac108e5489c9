#pragma once

#include <map>
#include <variant>

#include "backend/cuda/cudnn.hpp"
#include "runtime/backend.hpp"
#include "runtime/choice_cache.hpp"

namespace snugnet::cuda {

/// Chooses how each convolution runs. The planner is offered engines by cuDNN's heuristics alone, so that a plan needs
/// no measuring. Later, in the arena, the first engine's place goes to whatever is fastest within its workspace.
class Convolutions {
 public:
  /// Under `deterministic` nothing is timed.
  Convolutions(const Card& card, const Chip& chip, const BackendSettings& settings);

  /// Whether the user has asked for the fallback everywhere.
  bool only_direct() const { return only_direct_; }

  /// Each engine after the first is slower, but needs less workspace.
  std::vector<Engine> engines(const kernel::Convolve& call);

  /// Settles the call's first engine, by the cache or else by timing. That spoils its output.
  void tune(const kernel::Convolve& call, const Frame& frame);
  void save_timings() { timings_.save(); }

  void launch(const kernel::Convolve& call, int engine, const Frame& frame) const;

 private:
  enum class Own : uint8_t { tiled, direct };

  struct Choice {
    std::variant<CudnnPlan, Own> way;
    Bytes workspace = 0;
  };

  struct Choices {
    std::vector<Choice> offered;
    bool settled = false;
    bool fallback = false;
  };

  /// None if cuDNN has no engine that our rules allow.
  std::vector<Choice> by_heuristics(const kernel::Convolve& call) const;
  Choices offer(const kernel::Convolve& call) const;
  void launch(const kernel::Convolve& call, const Choice& choice, const Frame& frame) const;
  double time(const kernel::Convolve& call, const Choice& choice, const Frame& frame, double to_beat) const;

  Cudnn cudnn_;
  Chip chip_;
  bool deterministic_;
  bool only_direct_;
  ChoiceCache timings_;
  std::map<kernel::ConvolutionProblem, Choices> choices_;
};

}  // namespace snugnet::cuda
