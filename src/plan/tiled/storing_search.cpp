#include "plan/tiled/storing_search.hpp"

#include <algorithm>
#include <cmath>

#include "maths/random.hpp"

namespace snugnet {
namespace {

/// How many uses of a tensor the annealing may play in all, and how many plays each tensor is worth.
constexpr int64_t annealing_effort = 40'000'000;
constexpr int64_t plays_for_each_tensor = 24;

/// Changes one tensor, swaps two neighbours, or changes a run of them.
void change_some(Storings& storings, const std::vector<int>& open, Random& random) {
  const int64_t first = random.below(std::ssize(open));
  const auto storing = static_cast<Storing>(random.below(4));
  const int64_t kind = random.below(10);
  const int64_t last = std::min(first + (kind < 5 ? 0 : 1 + random.below(kind < 7 ? 4 : 16)), std::ssize(open) - 1);
  if (kind == 5 || kind == 6) return std::swap(storings[open[first]], storings[open[last]]);
  const Storing like = storings[open[first]];
  for (int64_t index = first; index <= last; ++index) {
    if (kind == 9 || storings[open[index]] == like) storings[open[index]] = storing;
  }
}

}  // namespace

StoringSearch::StoringSearch(const Sweeps& sweeps, Bytes limit, Bytes host_limit)
    : sweeps_(sweeps), limit_(limit), host_limit_(host_limit - sweeps.port_bytes()), pager_(sweeps.problem().speeds) {}

StoringSearch::Choice StoringSearch::judge(Storings storings, Bytes slack) {
  for (int obstacle = 0; (obstacle = sweeps_.unroll(storings, unrolled_)) >= 0;)
    storings[obstacle] = Storing::throughout;
  sweeps_.summarise(unrolled_, workload_);
  const Pager::Outcome outcome = pager_.play(workload_, limit_, slack);
  const Bytes excess = std::max<Bytes>(outcome.host_bytes - host_limit_, 0);
  return {std::move(storings), slack, outcome, outcome.seconds + 1000 * link_seconds(excess, sweeps_.problem().speeds)};
}

/// Stores a tensor once recomputing it, from those before that are stored, takes `price` times as long as moving it.
Storings StoringSearch::checkpoints(double price, Storing between) const {
  const Problem& problem = sweeps_.problem();
  Storings storings(problem.tensors.size());
  std::vector<int> seen_by(problem.tensors.size(), -1);
  std::vector<int> chain;
  for (const int tensor : sweeps_.recomputable()) {
    double seconds = 0;
    chain = {tensor};
    for (size_t next = 0; next < chain.size(); ++next) {  // NOLINT(modernize-loop-convert): the list grows
      for (const int writer : problem.tensors[chain[next]].writers) {
        seconds += sweeps_.seconds_of(writer);
        for (const int source : problem.tasks[writer].sources) {
          if (storings[source] != Storing::throughout && std::exchange(seen_by[source], tensor) != tensor)
            chain.push_back(source);
        }
      }
    }
    const Problem::Tensor& own = problem.tensors[tensor];
    const bool is_cheap = std::ranges::all_of(
        own.writers, [&](int writer) { return work_of(sweeps_.routine().calls[writer].kernel).flops == 0; });
    if (seconds < price * link_seconds(own.bytes, problem.speeds))
      storings[tensor] = is_cheap && between != Storing::in_each_sweep ? Storing::in_forward_pass : between;
  }
  return storings;
}

std::vector<StoringSearch::Choice> StoringSearch::spacings() {
  std::vector<Choice> choices = {judge(Storings(sweeps_.problem().tensors.size()), sweeps_.tile_bytes())};
  if (choices.front().outcome.host_bytes == 0) return choices;
  for (double price = 0.125; price <= 16; price *= 2) {
    for (const Storing between : {Storing::in_each_pass, Storing::in_forward_pass, Storing::in_each_sweep})
      choices.push_back(judge(checkpoints(price, between), sweeps_.tile_bytes()));
  }
  return choices;
}

StoringSearch::Choice StoringSearch::start() { return std::ranges::min(spacings(), {}, &Choice::cost); }

StoringSearch::Choice StoringSearch::leanest() {
  return std::ranges::min(spacings(), {}, [](const Choice& choice) { return choice.outcome.host_bytes; });
}

StoringSearch::Choice StoringSearch::improved(Choice choice, int quarters) {
  const std::vector<int>& open = sweeps_.recomputable();
  Choice best = choice = judge(choice.storings, choice.slack);
  const bool all_stays = best.outcome.host_bytes == 0 && best.storings == Storings(best.storings.size());
  if (all_stays || open.empty()) return best;
  const int64_t uses = std::ssize(unrolled_.uses) + std::ssize(workload_.uses);
  const int64_t plays = std::min(plays_for_each_tensor * std::ssize(open), annealing_effort / uses) * quarters / 4;
  Random random(quarters, Draw::plan_search);
  for (int64_t left = plays; left > 0; --left) {
    Storings storings = choice.storings;
    const Bytes slack = left % 50 == 0 ? sweeps_.tile_bytes() * (1 + random.below(8)) / 2 : choice.slack;
    while (storings == choice.storings && slack == choice.slack) change_some(storings, open, random);
    Choice next = judge(std::move(storings), slack);
    const double heat = 0.3 * static_cast<double>(left) / static_cast<double>(plays * std::ssize(open));
    if (next.cost > choice.cost + heat * best.outcome.seconds * random.uniform(0, 1)) continue;
    choice = std::move(next);
    if (choice.cost < best.cost) best = choice;
  }
  return best;
}

Fates StoringSearch::fates_under(const Choice& choice) {
  const Storings& storings = choice.storings;
  judge(storings, choice.slack);
  std::vector<bool> departs(workload_.tensors.size());
  for (const Itinerary::Transfer& departure : pager_.itinerary().departures)
    departs[pager_.itinerary().stays[departure.stay].tensor] = true;
  Fates fates(storings.size());
  for (const Sweeps::Unrolled::Version& version : unrolled_.versions) {
    Fate& fate = fates[version.tensor] = storings[version.tensor] == Storing::throughout ? Fate::keep : Fate::recompute;
    for (int tile = 0; fate == Fate::keep && version.first_tile >= 0 && tile < sweeps_.tiles_of(version.tensor);
         ++tile) {
      if (departs[version.first_tile + tile]) fate = Fate::offload;
    }
  }
  return fates;
}

}  // namespace snugnet
