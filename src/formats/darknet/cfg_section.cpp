#include "formats/darknet/cfg_section.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace snugnet::cfg {
namespace {

/// The user's text, short enough to quote.
std::string shortened(std::string_view text) {
  size_t length = 60;
  if (text.size() <= length) return std::string(text);
  while (length > 0 && (text[length] & 0xC0) == 0x80) --length;  // not inside a UTF-8 character
  return fmt::format("{}...", text.substr(0, length));
}

std::string section_name(std::string_view line, const Location& where) {
  if (line.find(']') != line.size() - 1) {
    throw InputError(where, fmt::format("'{}' is not a section's name", shortened(line)),
                     "Write the name in brackets on a line of its own, like [convolutional].");
  }
  return lower_case(trim(line.substr(1, line.size() - 2)));
}

}  // namespace

void Section::add(const std::string& key, std::string_view value, int line, const Warn& warn) {
  const auto [first, is_new] = entries_.try_emplace(key, Entry{std::string(value), line});
  if (!is_new) {
    warn(located({origin_.file, line},
                 fmt::format("{0}={1} is ignored: {0}={2} on line {3} comes first", shortened(key), shortened(value),
                             shortened(first->second.value), first->second.line)));
  }
}

void Section::set(const std::string& key, std::string_view value) {
  entries_[key] = {std::string(value)};
  if (value.empty()) throw fault(key, "the value is missing", "Write it like --set batch=16.");
}

bool Section::is_set(std::string_view key) const {
  const auto entry = entries_.find(key);
  return entry != entries_.end() && entry->second.line == 0;
}

std::vector<std::pair<std::string_view, std::string_view>> Section::set_values() const {
  std::vector<std::pair<std::string_view, std::string_view>> values;
  for (const auto& [key, entry] : entries_) {
    if (entry.line == 0) values.emplace_back(key, entry.value);
  }
  return values;
}

std::map<std::string, std::string> Section::values() const {
  std::map<std::string, std::string> values;
  for (const auto& [key, entry] : entries_) values.emplace(key, entry.value);
  return values;
}

std::optional<int> Section::line_of(std::string_view key) const {
  const auto entry = entries_.find(key);
  return entry == entries_.end() || entry->second.line == 0 ? std::nullopt : std::optional(entry->second.line);
}

std::optional<std::string_view> Section::text(std::string_view key) {
  asked_for_.push_back(key);
  const auto entry = entries_.find(key);
  if (entry == entries_.end()) return std::nullopt;
  return entry->second.value;
}

int64_t Section::integer(std::string_view key, int64_t fallback, Range range) {
  const auto value = text(key);
  return value ? to_integer(key, *value, range) : fallback;
}

std::vector<int64_t> Section::integers(std::string_view key, Range range) {
  std::vector<int64_t> values;
  for (const std::string_view item : items(key)) values.push_back(to_integer(key, item, range));
  return values;
}

std::vector<double> Section::reals(std::string_view key, Range range) {
  std::vector<double> values;
  for (const std::string_view item : items(key)) values.push_back(to_real(key, item, range));
  return values;
}

void Section::require(std::string_view key, std::string_view example) {
  if (text(key)) return;
  const std::string_view wanted[] = {key};
  for (const auto& [other, entry] : entries_) {
    if (nearest_word(other, wanted) && std::ranges::count(asked_for_, other) == 0) {
      throw fault(other, fmt::format("[{}] has no such key, and needs {}", name_, key), suggest(other, wanted, ""));
    }
  }
  throw InputError(origin_, fmt::format("[{}] needs {}", name_, key),
                   fmt::format("Add a line such as {}={}.", key, example));
}

std::string Section::about(std::string_view key, std::string_view remark) const {
  const auto found = entries_.find(key);
  if (found == entries_.end()) return located(origin_, fmt::format("{} is not given: {}", key, remark));
  const Entry& entry = found->second;
  const std::string said = fmt::format("{}={}: {}", shortened(key), shortened(entry.value), remark);
  return entry.line == 0 ? "--set " + said : located({origin_.file, entry.line}, said);
}

InputError Section::fault(std::string_view key, std::string_view cause, std::string_view mend) const {
  return InputError(about(key, cause), mend);
}

void Section::report_unknown_keys(const Warn& warn) const {
  for (const auto& [key, entry] : entries_) {
    if (std::ranges::count(asked_for_, key) > 0) continue;
    if (entry.line == 0) {
      std::vector<std::string_view> settable = asked_for_;
      if (is_among(name_, "detector classifier")) {
        throw fault(key, fmt::format("a built-in {} has no such setting", name_),
                    suggest(key, settable, "docs/built-in-models.md lists what --set takes."));
      }
      settable.insert(settable.end(), {"random", "classes", "anchors", "jitter", "max", "stopbackward"});
      throw fault(key, "there is no such setting",
                  suggest(key, settable,
                          name_ == "config" ? "docs/cuda-cnn.md lists what --set takes."
                                            : "--set takes the keys of [net] and of the heads, and stopbackward."));
    }
    warn(about(key, fmt::format("[{}] has no such key, so it is ignored. {}", name_,
                                suggest(key, asked_for_, "Is it in the right section?"))));
  }
}

void Section::report_misspelt_keys(const Warn& warn) const {
  for (const auto& [key, entry] : entries_) {
    // Darknet's short keys, such as map and max, resemble each other.
    if (key.size() <= 3 || std::ranges::count(asked_for_, key) > 0) continue;
    if (const auto meant = nearest_word(key, asked_for_); meant && !entries_.contains(*meant)) {
      warn(about(key, fmt::format("[{}] has no such key, so it is ignored. Did you mean {}?", name_, *meant)));
    }
  }
}

double Section::to_real(std::string_view key, std::string_view number, Range range) const {
  const auto value = parse_real(number);
  if (!value) {
    throw fault(key, fmt::format("'{}' is not a number", shortened(number)),
                "Write it like 6000 or 0.001, without commas, quotes or units. A comment starts with #.");
  }
  if (*value < range.least || *value > range.most) {
    const bool open_ended = range.most == no_limit && *value < range.least;
    throw fault(key, fmt::format("{} is out of range", shortened(number)),
                open_ended ? fmt::format("It must be at least {}.", range.least)
                           : fmt::format("It must be from {} to {}.", range.least, range.most));
  }
  return *value;
}

int64_t Section::to_integer(std::string_view key, std::string_view number, Range range) const {
  const double value = to_real(key, number, range);  // scripts often write 6000.0
  if (value != std::floor(value)) {
    throw fault(key, fmt::format("{} is not a whole number", shortened(number)), "Round it.");
  }
  return static_cast<int64_t>(value);
}

std::vector<std::string_view> Section::items(std::string_view key) {
  const auto value = text(key);
  if (!value) return {};
  std::vector<std::string_view> found = split(*value, ", \t");
  if (found.empty()) throw fault(key, "the list is empty", "Give numbers with commas between them.");
  return found;
}

size_t Section::index_among(std::string_view key, std::span<const std::string_view> spellings) const {
  const std::string given = lower_case(entries_.find(key)->second.value);
  const auto found = std::ranges::find(spellings, given);
  if (found != spellings.end()) return found - spellings.begin();
  std::string choices;
  for (const std::string_view spelling : spellings) choices.append(choices.empty() ? "" : ", ").append(spelling);
  throw fault(key, fmt::format("Snugnet has no such {}", key),
              trim(fmt::format("The choices are {}. {}", choices, suggest(given, spellings, ""))));
}

void check_layer_count(size_t count, const Location& last) {
  if (count <= most_layers) return;
  throw InputError(last, fmt::format("the model has more layers than the limit of {}", with_thousands(most_layers)),
                   "Check the script that wrote it, or use fewer layers.");
}

void check_input_count(const Section& section, std::string_view key, size_t count) {
  if (count <= most_layer_inputs) return;
  throw section.fault(key, fmt::format("it names {} layers, more than the limit of {}", count, most_layer_inputs),
                      "Join them in several steps.");
}

std::string_view without_comment(std::string_view line) {
  return trim(line.substr(0, std::min(line.find_first_of("#;"), line.find("//"))));
}

std::vector<Section> parse_sections(std::string_view text, const std::string& file, const Warn& warn) {
  std::vector<Section> sections;
  Location where = {file};
  for (const std::string_view whole_line : split_lines(text)) {
    ++where.line;
    const std::string_view line = without_comment(whole_line);
    if (line.empty()) continue;
    require_utf8(line, where);
    if (line.starts_with('[')) {
      sections.emplace_back(section_name(line, where), where);
      check_layer_count(sections.size() - 1, where);
      continue;
    }
    if (sections.empty()) {
      throw InputError(where, fmt::format("a model file starts with [net], but this starts with '{}'", shortened(line)),
                       "Check the path, and the order of the arguments. A comment starts with #.");
    }
    const size_t equals = line.find('=');
    if (equals == std::string_view::npos || equals == 0 || equals == line.size() - 1) {
      warn(located(where, fmt::format("'{}' is ignored, as it is not of the form key=value", shortened(line))));
    } else {
      sections.back().add(lower_case(trim(line.substr(0, equals))), trim(line.substr(equals + 1)), where.line, warn);
    }
  }
  return sections;
}

std::string suggest(std::string_view word, std::span<const std::string_view> candidates, std::string_view otherwise) {
  const auto nearest = nearest_word(word, candidates);
  return nearest ? fmt::format("Did you mean {}?", *nearest) : std::string(otherwise);
}

}  // namespace snugnet::cfg
