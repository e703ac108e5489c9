#include "data/audit.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <utility>
#include "base/text.hpp"
#include "base/workers.hpp"

namespace snugnet {

void Audit::refuse(std::string_view kind, int64_t count, const InputError& error) const {
  if (!on_fault) throw InputError(error);
  on_fault({std::string(kind), count, error.what()});
}

bool Audit::attempt(std::string_view kind, const std::function<void()>& check) const {
  try {
    check();
    return true;
  } catch (const InputError& error) {
    refuse(kind, 1, error);
    return false;
  }
}

void Audit::refuse_images(std::string_view kind, int64_t count, const Location& list, std::string_view cause,
                          std::string_view mend) const {
  if (!skips_bad_images) return refuse(kind, count, InputError(list, cause, mend));
  if (*skips_bad_images) return warn(located(list, fmt::format("{}\n  Going on without them.", cause)));
  refuse(kind, count,
         InputError(list, cause, fmt::format("{} Or pass --skip-bad-images to go on without them.", mend)));
}

void Audit::progress(std::string doing, int64_t done, int64_t total) const {
  if (on_progress) on_progress({std::move(doing), done, total});
}

void Audit::note_moved(const Location& where, std::string_view written, const Path& found) const {
  if (std::exchange(noted_move_, true)) return;
  note(located(where, fmt::format("{} is taken to be {}, and other paths lose their leading folders likewise",
                                  excerpt(written), found.string())));
}

int64_t reading_threads() { return std::max<int64_t>(usable_cores(), 8); }

}  // namespace snugnet
