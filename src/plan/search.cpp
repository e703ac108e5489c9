#include "plan/search.hpp"

#include <algorithm>
#include <cmath>
#include <future>
#include <queue>
#include <utility>

#include "maths/random.hpp"

namespace snugnet {
namespace {

/// A network this large gets a shorter search.
bool is_huge(const Problem& problem) { return problem.movable.size() > 1000; }

/// How many times one phase of the search may play the routine.
int64_t plays_for(const Problem& problem, int64_t for_each_cohort) {
  const int64_t plays = std::ssize(problem.cohorts) * for_each_cohort;
  return is_huge(problem) ? plays / 3 : std::max<int64_t>(1000, plays);
}

/// The link moves only so much while the kernels run. Charging for its time, even where that is hidden, saves it for
/// the tensors that are dearest to recompute. The high price is for budgets at which it is better left alone.
constexpr double low_link_price = 0.06;
constexpr double high_link_price = 1;

}  // namespace

Outcome Search::play(const Fates& fates, Bytes limit) {
  --plays_left_;
  return timeline_.preview(fates, limit);
}

/// Once a state fits, the search never leaves for one that does not.
Outcome Search::play_after(const Outcome& before, const Fates& fates, Bytes limit) {
  --plays_left_;
  return before.excess == 0 ? timeline_.play_if_within(fates, limit) : timeline_.preview(fates, limit);
}

Search::State Search::state_of(Fates fates, Bytes limit) {
  const Outcome outcome = play(fates, limit);
  return {std::move(fates), outcome};
}

/// Changes one cohort's fate at a time, the best by `score(before, after, bytes)` first, while any scores above 0.
/// Scores mostly fall as other moves are taken, so only the move at the front of the queue is scored again.
template <class Score, class Done>
bool Search::take_best_moves(State& state, Bytes limit, bool brief_too, const Score& score, const Done& done) {
  using Move = std::tuple<double, int, Fate>;
  std::priority_queue<Move> moves;
  State next;
  const auto try_move = [&](int index, Fate fate) {
    const Problem::Cohort& cohort = problem_.cohorts[index];
    if (plays_left_ <= 0 || (offloads(fate) && cohort.bytes > host_limit_)) return 0.0;
    next.fates = state.fates;
    for (const int tensor : cohort.tensors) next.fates[tensor] = fate;
    if (next.fates == state.fates) return 0.0;
    next.outcome = play_after(state.outcome, next.fates, limit);
    return allowed(next.outcome) ? score(state.outcome, next.outcome, cohort.bytes) : 0.0;
  };
  for (int cohort = 0; cohort < std::ssize(problem_.cohorts); ++cohort) {
    for (const Fate fate : problem_.tensors[problem_.cohorts[cohort].tensors.front()].options) {
      if (is_brief(fate) && !brief_too) continue;
      if (const double value = try_move(cohort, fate); value > 0) moves.emplace(value, cohort, fate);
    }
  }

  bool moved = false;
  while (!moves.empty() && !done(state.outcome)) {
    const auto [stale, cohort, fate] = moves.top();
    moves.pop();
    const double value = try_move(cohort, fate);
    if (value <= 0) continue;
    if (!moves.empty() && value < 0.8 * std::get<0>(moves.top())) {
      moves.emplace(value, cohort, fate);
      continue;
    }
    state = next;
    moved = true;
  }
  return moved;
}

/// Takes the moves with the least time for each byte of excess, until there is none.
bool Search::squeeze(State& state, Bytes limit, double link_price) {
  const auto score = [&](const Outcome& before, const Outcome& after, Bytes) {
    const double cost = after.seconds - before.seconds + link_price * (after.link_seconds - before.link_seconds);
    return (before.excess - after.excess) / std::max(cost, problem_.speeds.launch_seconds);
  };
  const auto done = [](const Outcome& outcome) { return outcome.excess == 0; };
  bool brief_too = false;
  while (!done(state.outcome)) {
    if (!take_best_moves(state, limit, brief_too, score, done) && std::exchange(brief_too, true)) return false;
  }
  return true;
}

/// Undoes or replaces the moves that turned out needless or dear.
void Search::relax(State& state, Bytes limit) {
  plays_left_ = plays_for(problem_, 9);
  const auto score = [&](const Outcome& before, const Outcome& after, Bytes bytes) {
    const double saved = before.seconds - after.seconds - 1e-9;
    return fits(after) ? saved / static_cast<double>(bytes) : 0;
  };
  while (take_best_moves(state, limit, false, score, [](const Outcome&) { return false; })) {
  }
}

/// Changes up to three fates at random, and at first accepts a slightly higher cost, to get out of a local best.
template <class Cost>
void Search::wander(State& state, Bytes limit, int64_t plays_for_each_tensor, const Cost& cost) {
  if (problem_.movable.empty() || is_huge(problem_)) return;
  Random random(0, Draw::plan_search);
  plays_left_ = plays_for(problem_, plays_for_each_tensor);
  const auto steps = static_cast<double>(plays_left_);
  const double first_leeway = 0.5 * cost(state.outcome) / std::pow(problem_.movable.size(), 1.5);
  for (State current = state; plays_left_ > 0;) {
    Fates fates = current.fates;
    for (int64_t changes = 1 + random.below(3); changes > 0; --changes) {
      const int tensor = problem_.movable[random.below(std::ssize(problem_.movable))];
      const std::vector<Fate>& options = problem_.tensors[tensor].options;
      fates[tensor] = options[random.below(std::ssize(options))];
    }
    const Outcome next = play_after(current.outcome, fates, limit);
    const double leeway = first_leeway * static_cast<double>(plays_left_) / steps;
    if (!allowed(next) || cost(next) > cost(current.outcome) + leeway) continue;
    current = {std::move(fates), next};
    if (cost(current.outcome) < cost(state.outcome)) state = current;
  }
}

/// Wanders towards speed. A small network has few and coarse moves, and cheap plays, so it gets more for each tensor.
void Search::polish(State& state, Bytes limit) {
  const int64_t tensors = std::max<int64_t>(std::ssize(problem_.movable), 1);
  wander(state, limit, std::clamp<int64_t>(400'000 / (tensors * tensors), 10, 100),
         [](const Outcome& outcome) { return outcome.excess == 0 ? outcome.seconds : HUGE_VAL; });
}

Fates Search::all_offloaded() const {
  Fates fates = problem_.fastest_fates();
  for (const int tensor : problem_.movable) {
    if (offloads(problem_.tensors[tensor].options.back())) fates[tensor] = Fate::offload;
  }
  return fates;
}

/// Cuts the forward pass into segments of about equal memory, keeps what crosses a cut, and recomputes the rest.
Fates Search::segmented(int segments) {
  const int count = problem_.forward_tasks;
  std::vector<int> rests_at(problem_.tensors.size());
  std::vector<Bytes> crossing(count);  // the bytes that pass from each task to later ones
  std::vector<Bytes> made(count);      // the bytes that each adds to what the backward pass needs
  std::vector<int> candidates;
  Bytes total = 0;
  for (int time = 0; time < count; ++time) {
    for (const int index : problem_.tasks[time].resting) {
      const Problem::Tensor& tensor = problem_.tensors[index];
      if (std::ranges::none_of(tensor.options, recomputes)) continue;
      candidates.push_back(index);
      rests_at[index] = time;
      for (int passed = tensor.writers.front(); passed < time; ++passed) crossing[passed] += tensor.bytes;
      made[tensor.writers.front()] += tensor.used_backward ? tensor.bytes : 0;
      total += tensor.used_backward ? tensor.bytes : 0;
    }
  }

  std::vector<int> cuts;
  for (int start = 0; start < count;) {
    // The narrowest point in the last half of the segment.
    int cut = -1;
    Bytes filled = 0;
    for (int time = start; time < count && (cut < 0 || filled <= total / segments); ++time) {
      filled += made[time];
      if (2 * filled >= total / segments && (cut < 0 || crossing[time] <= crossing[cut])) cut = time;
    }
    if (cut < 0) break;
    cuts.push_back(cut);
    start = cut + 1;
  }

  Fates fates = problem_.fastest_fates();
  for (const int index : candidates) {
    const auto cut = std::ranges::lower_bound(cuts, problem_.tensors[index].writers.front());
    fates[index] = cut != cuts.end() && *cut < rests_at[index] ? Fate::keep : Fate::recompute;
  }
  for (Outcome outcome = play(fates, INT64_MAX); !outcome.possible(); outcome = play(fates, INT64_MAX)) {
    fates[outcome.obstacle] = Fate::keep;
  }
  return fates;
}

/// Single moves stall at low budgets, where only a whole segment's worth of them pays. The lowest peak comes first.
std::vector<Search::State> Search::segmentations(Bytes limit) {
  std::vector<State> states = {state_of(problem_.fastest_fates(), limit)};
  for (int segments = 2; segments < std::ssize(problem_.movable); segments += (segments + 2) / 3) {
    states.push_back(state_of(segmented(segments), limit));
  }
  std::ranges::stable_sort(states, {}, [](const State& state) { return state.outcome.peak; });
  return states;
}

/// The fastest segmentation that is within the limit once all that it would keep is offloaded.
std::optional<Search::State> Search::offloaded_segments(const std::vector<State>& segmentations, Bytes limit) {
  const Fates offloaded = all_offloaded();
  std::optional<State> best;
  for (const State& segmentation : segmentations) {
    Fates fates = segmentation.fates;
    for (const int tensor : problem_.movable) {
      if (fates[tensor] == Fate::keep) fates[tensor] = offloaded[tensor];
    }
    State state = state_of(std::move(fates), limit);
    if (fits(state.outcome) && (!best || state.outcome.seconds < best->outcome.seconds)) best = std::move(state);
  }
  return best;
}

const Fates& Search::leanest() {
  if (leanest_) return *leanest_;
  State best = state_of(all_offloaded(), 0);
  if (problem_.speeds.link_bytes_per_second == 0 || !allowed(best.outcome)) best = segmentations(0).front();
  // With everything on the host, little is left but each call's own operands: not worth a long search to beat.
  if (best.outcome.host_bytes > 0 && problem_.movable.size() > 50) return leanest_.emplace(best.fates);

  plays_left_ = plays_for(problem_, 24);
  for (Bytes step = best.outcome.peak / 4; step > best.outcome.peak / 100 && plays_left_ > 0;) {
    const Bytes limit = best.outcome.peak - step;
    State state = state_of(best.fates, limit);
    if (!squeeze(state, limit, low_link_price)) step /= 3;
    if (state.outcome.peak < best.outcome.peak) best = state;
  }
  wander(best, 0, 10, [](const Outcome& outcome) { return static_cast<double>(outcome.peak); });
  return leanest_.emplace(best.fates);
}

std::optional<Search::State> Search::descend(const Start& start, Bytes limit) const {
  Search own(problem_, start.host_limit);
  own.plays_left_ = plays_for(problem_, 24);
  State state = own.state_of(start.fates, limit);
  if (!own.squeeze(state, limit, start.link_price)) return std::nullopt;
  own.relax(state, limit);
  return state;
}

std::optional<Fates> Search::fastest_within(Bytes limit) {
  if (problem_.movable.empty()) return tightened(problem_.fastest_fates(), limit);
  std::optional<State> best;
  const auto keep_faster = [&best](std::optional<State> state) {
    if (state && (!best || state->outcome.seconds < best->outcome.seconds)) best = std::move(state);
  };
  // The second start of each pair differs only in how it offloads. It runs in a thread of its own.
  const bool in_pairs = host_limit_ > 0 && problem_.speeds.link_bytes_per_second > 0 && !is_huge(problem_);
  const auto start_from = [&](const Start& first, const Start& second) {
    std::future<std::optional<State>> other;
    if (in_pairs) other = std::async(std::launch::async, [&] { return descend(second, limit); });
    keep_faster(descend(first, limit));
    if (in_pairs) keep_faster(other.get());
  };

  const Fates fastest = problem_.fastest_fates();
  start_from({fastest, low_link_price, host_limit_}, {fastest, high_link_price, host_limit_});
  if (!best || best->outcome.seconds > 1.2 * play(fastest, INT64_MAX).seconds) {
    const std::vector<State> cuts = segmentations(limit);
    const Fates& segments = cuts.front().fates;
    // Offloading can look cheap until the room for it to overlap is gone, so also try without.
    start_from({segments, low_link_price, host_limit_}, {segments, 0, 0});
    // Near the floor, the moves of whole cohorts are too coarse to get within the limit.
    if (const auto start = is_huge(problem_) ? offloaded_segments(cuts, limit) : std::nullopt)
      keep_faster(descend({start->fates, low_link_price, host_limit_}, limit));
  }
  if (!best) keep_faster(descend({leanest(), low_link_price, host_limit_}, limit));
  if (!best) return std::nullopt;
  polish(*best, limit);
  return best->fates;
}

std::optional<Fates> Search::tightened(Fates fates, Bytes limit) {
  plays_left_ = plays_for(problem_, 12);
  State state = state_of(std::move(fates), limit);
  if (state.outcome.excess == 0) return state.fates;
  if (!squeeze(state, limit, low_link_price)) return std::nullopt;
  relax(state, limit);  // the new moves make many of the old ones needless
  polish(state, limit);
  return state.fates;
}

}  // namespace snugnet
