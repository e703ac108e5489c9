#include "job/rank_shares.hpp"

#include <fmt/core.h>

#include <string>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "job/setting_search.hpp"

namespace snugnet {

std::optional<int64_t> shareable_subdivisions(const Recipe& recipe, int ranks) {
  const Ladder ladder = more_subdivisions_ladder({recipe.mini_batch, recipe.subdivisions}, ranks);
  return ladder.empty() ? std::nullopt : std::optional(ladder.back().subdivisions);
}

void check_ranks_divide(const Recipe& recipe, int ranks) {
  if (recipe.subdivisions % ranks == 0) return;
  const int64_t raised = round_up(recipe.subdivisions, ranks);
  int64_t fewer = ranks;
  while (recipe.subdivisions % fewer != 0) --fewer;

  std::string mend;
  if (const auto split = shareable_subdivisions(recipe, ranks)) {
    mend +=
        fmt::format("--set subdivisions={} keeps the batch; any batch norm then sees {} images at once, not {}.\n  ",
                    *split, recipe.batch() / *split, recipe.mini_batch);
  }
  mend += fmt::format(
      "--set batch={} --set subdivisions={} keeps the mini-batch, but makes each iteration larger.\n  With {}, nothing "
      "need change.",
      raised * recipe.mini_batch, raised, fewer == 1 ? "one GPU" : fmt::format("{} GPUs", fewer));
  throw InputError(
      fmt::format("{} ranks cannot share subdivisions={}: each takes whole mini-batches, and as many as the "
                  "others",
                  ranks, recipe.subdivisions),
      mend);
}

}  // namespace snugnet
