#include "runtime/choice_cache.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>
#include <utility>

#include "base/error.hpp"
#include "base/output.hpp"
#include "base/text.hpp"

namespace snugnet {

ChoiceCache::ChoiceCache(Path file) : file_(std::move(file)) { read_missing(); }

void ChoiceCache::read_missing() {
  std::istringstream lines;
  try {
    lines.str(read_file(file_, "cache", most_text_bytes));
  } catch (const InputError&) {
    return;
  }
  for (std::string line; std::getline(lines, line);) {
    const size_t tab = line.rfind('\t');
    const auto choice = tab == std::string::npos ? std::nullopt : parse_integer(line.substr(tab + 1));
    if (choice) choices_.emplace(line.substr(0, tab), *choice);
  }
}

std::optional<int64_t> ChoiceCache::find(const std::string& key) const {
  const auto found = choices_.find(key);
  return found == choices_.end() ? std::nullopt : std::optional(found->second);
}

void ChoiceCache::remember(const std::string& key, int64_t choice) {
  choices_[key] = choice;
  has_news_ = true;
}

void ChoiceCache::save() {
  if (!std::exchange(has_news_, false) || file_.empty()) return;
  read_missing();
  std::string text;
  for (const auto& [key, choice] : choices_) text += fmt::format("{}\t{}\n", key, choice);
  try {
    ensure_writable_folder(file_.parent_path());
    write_file(file_, text);
  } catch (const Error&) {
    file_.clear();  // do not try again in this run
  }
}

Path cache_file(std::string_view subject) {
  const Path folder = cache_folder();
  std::string name = lower_case(subject);
  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '-');
  return folder.empty() ? Path() : folder / (name + ".tsv");
}

}  // namespace snugnet
