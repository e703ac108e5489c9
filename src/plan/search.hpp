#pragma once

#include <optional>

#include "plan/timeline.hpp"

namespace snugnet {

/// Chooses the fates of a problem's tensors. Its effort is bounded by count, never by time, so its answers repeat.
class Search {
 public:
  /// The problem must outlive the search.
  Search(const Problem& problem, Bytes host_limit) : problem_(problem), host_limit_(host_limit), timeline_(problem) {}

  /// The fates with the lowest peak that it can find, at any cost in time.
  const Fates& leanest();

  /// The fastest fates that it can find whose peak is within `limit`. Never fails if leanest() is within it.
  std::optional<Fates> fastest_within(Bytes limit);

  /// Adjusts an earlier answer to a slightly lower limit, which is quicker than searching afresh.
  std::optional<Fates> tightened(Fates fates, Bytes limit);

 private:
  struct State {
    Fates fates;
    Outcome outcome;
  };

  struct Start {
    Fates fates;
    double link_price;
    Bytes host_limit;
  };

  Outcome play(const Fates& fates, Bytes limit);
  Outcome play_after(const Outcome& before, const Fates& fates, Bytes limit);
  bool allowed(const Outcome& outcome) const { return outcome.possible() && outcome.host_bytes <= host_limit_; }
  bool fits(const Outcome& outcome) const { return allowed(outcome) && outcome.excess == 0; }
  State state_of(Fates fates, Bytes limit);

  template <class Score, class Done>
  bool take_best_moves(State& state, Bytes limit, bool brief_too, const Score& score, const Done& done);
  bool squeeze(State& state, Bytes limit, double link_price);
  void relax(State& state, Bytes limit);
  template <class Cost>
  void wander(State& state, Bytes limit, int64_t plays_for_each_tensor, const Cost& cost);
  void polish(State& state, Bytes limit);

  /// Squeezes, and then relaxes.
  std::optional<State> descend(const Start& start, Bytes limit) const;

  Fates all_offloaded() const;
  Fates segmented(int segments);
  std::vector<State> segmentations(Bytes limit);
  std::optional<State> offloaded_segments(const std::vector<State>& segmentations, Bytes limit);

  const Problem& problem_;
  Bytes host_limit_;
  Timeline timeline_;
  int64_t plays_left_ = 0;
  std::optional<Fates> leanest_;
};

}  // namespace snugnet
