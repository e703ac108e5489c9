#include "data/data_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/encoding.hpp"
#include "base/output.hpp"
#include "base/text.hpp"
#include "data/tally.hpp"

namespace snugnet {
namespace {

constexpr std::array<std::string_view, 13> known_keys = {"classes", "train",  "valid",       "names",    "labels",
                                                         "top",     "backup", "saveweights", "savelast", "results",
                                                         "eval",    "map",    "difficult"};

struct Entry {
  std::string value;
  Location where;
};
using Entries = std::map<std::string, Entry>;

/// Paths may hold # and ;, so a comment starts only after a blank or a number, and outside quotes.
std::string_view without_comment(std::string_view value) {
  const bool quoted = value.starts_with('"') || value.starts_with('\'');
  const size_t closing = quoted ? value.find(value.front(), 1) : 0;
  for (size_t at = value.find_first_of("#;", closing); at != std::string::npos;
       at = value.find_first_of("#;", at + 1)) {
    const std::string_view before = trim(value.substr(0, at));
    if (before.size() < at || before.empty() || parse_real(before)) return before;
  }
  return value;
}

std::string_view mend_for(const Path& path, std::string_view faulty_line) {
  if (faulty_line.starts_with('[')) return "This looks like a model file. The .data file comes before it.";
  if (is_among(lower_case(path.extension().string()), ".yaml .yml .json")) {
    return "Only a detector's train, check and eval take this as DATA. Give a .data file, or a classifier its folder.";
  }
  return "Write it like train = train.txt, or start a comment with #.";
}

Entries read_entries(const Path& path, const Warn& warn) {
  const std::string text = read_text_file(path, ".data file");
  Entries entries;
  Location where = {path.string()};
  for (std::string_view line : split_lines(text)) {
    ++where.line;
    line = trim(line);
    if (line.empty() || line.starts_with('#') || line.starts_with(';')) continue;
    const size_t equals = line.find('=');
    if (equals == std::string::npos) {
      throw InputError(where, fmt::format("expected key = value, but found {}", excerpt(line)), mend_for(path, line));
    }
    const std::string key = lower_case(trim(line.substr(0, equals)));
    const std::string_view value = unquoted(without_comment(trim(line.substr(equals + 1))));
    require_utf8(value, where);
    if (std::ranges::find(known_keys, key) == known_keys.end()) {
      const auto nearest = nearest_word(key, known_keys);
      warn(located(where, fmt::format("the key {} is unknown and has no effect{}", excerpt(key),
                                      nearest ? fmt::format("; did you mean '{}'?", *nearest) : "")));
    } else if (const auto first = entries.find(key); first != entries.end()) {
      warn(located(where, fmt::format("'{}' is set again; line {} counts", key, first->second.where.line)));
    } else if (!value.empty()) {
      entries[key] = {std::string(value), where};
    }
  }
  return entries;
}

const Entry* find(const Entries& entries, const std::string& key) {
  const auto entry = entries.find(key);
  return entry == entries.end() ? nullptr : &entry->second;
}

std::optional<int64_t> find_count(const Entries& entries, const std::string& key) {
  const Entry* entry = find(entries, key);
  if (entry == nullptr) return std::nullopt;
  const auto count = parse_integer(entry->value);
  if (!count || *count < 1) {
    throw InputError(entry->where, fmt::format("{} is {}", key, excerpt(entry->value)),
                     "Write a whole number from 1 up.");
  }
  return count;
}

/// Throws InputError unless the entry names one file.
Path locate(const Entry& entry, std::string_view what, Base base, const Audit& audit) {
  const Path folder = Path(entry.where.file).parent_path();
  const FoundFile found = find_file(entry.value, {folder}, base);
  if (const std::optional<Path> file = found.path()) {
    if (found.moved) audit.note_moved(entry.where, entry.value, *file);
    return *file;
  }
  for (const Path& path : {to_path(entry.value), folder / to_path(entry.value)}) {
    if (std::error_code absent; !is_directory(path, absent) || !what.ends_with("list")) continue;
    throw InputError(entry.where, fmt::format("{} is a folder, but the {} is a text file", excerpt(entry.value), what),
                     fmt::format(R"(`find {} -type f -iregex '.*\.\(jpe?g\|png\|webp\|bmp\|tiff?\)' | sort > {}` )"
                                 "makes one. Then name that here.",
                                 shell_word(absolute(path).string()),
                                 what.starts_with("train") ? "train-images.txt" : "valid-images.txt"));
  }
  throw InputError(entry.where, fmt::format("cannot find the {} {}{}", what, excerpt(entry.value), found.doubt()),
                   "Write its path in full, or from the working directory or this file's folder.");
}

std::optional<Path> locate_list(const Entry& entry, std::string_view what, bool needed, Base base, const Audit& audit) {
  try {
    return locate(entry, what, base, audit);
  } catch (const InputError& lack) {
    needed ? audit.refuse("list", 1, lack) : audit.warn(std::string(split_lines(lack.what()).front()));
    return std::nullopt;
  }
}

Path backup_folder(const Entry* entry, bool needed, const Warn& warn) {
  if (entry == nullptr) return usual_backup;
  Path folder = to_path(entry->value);
  if (const std::string first = folder.begin()->string(); needed && first.size() == 2 && first.back() == ':') {
    warn(located(entry->where, fmt::format("{} is a path for Windows, so checkpoints go into a folder named {} in the "
                                           "working directory. WSL has that drive at /mnt/{}",
                                           excerpt(entry->value), first, lower_case(first).front())));
  }
  return folder;
}

void check_class_counts(const DataFile& data, const Entries& entries, int64_t model_classes) {
  const auto stated = find_count(entries, "classes");
  const int64_t named = data.names_file ? std::ssize(data.names) : model_classes;
  if (stated.value_or(model_classes) == model_classes && named == model_classes) return;
  throw InputError(
      stated ? entries.at("classes").where : Location{data.path.string()},
      fmt::format("the class counts differ: the model has classes={}, this file has {}, and {}", model_classes,
                  stated ? fmt::format("classes={}", *stated) : "no count",
                  data.names_file ? fmt::format("{} has {}", data.names_file->string(), counted(named, "name", "names"))
                                  : "there is no names file"),
      "Make them agree. To change the model's count, pass --set classes=N.");
}

}  // namespace

DataFile read_data_file(const Path& path, int64_t model_classes, const Audit& audit, Lists needed, Base base) {
  constexpr int64_t most_classes = 1 << 20;
  const Warn& warn = audit.warn;
  const Entries entries = read_entries(path, warn);
  DataFile data = {.path = path,
                   .backup = backup_folder(find(entries, "backup"), needed.train, warn),
                   .save_every = find_count(entries, "saveweights"),
                   .save_last_every = find_count(entries, "savelast")};
  if (const Entry* train = find(entries, "train")) {
    data.train = locate_list(*train, "training list", needed.train, base, audit);
    data.lost.train = !data.train;
  }
  if (const Entry* valid = find(entries, "valid")) {
    const Entry* train = find(entries, "train");
    const bool reported = needed.train && data.lost.train && train->value == valid->value;
    if (!reported) data.valid = locate_list(*valid, "validation list", needed.valid, base, audit);
    data.lost.valid = !data.valid;
  }
  const auto read_list = [&](const Entry& entry, std::string_view what) {
    std::vector<std::string> names;
    audit.attempt("names", [&] {
      const Path file = locate(entry, what, base, audit);
      names = read_names(file);
      data.names_file = file;
    });
    return names;
  };
  if (const Entry* labels = find(entries, "labels")) data.names = data.labels = read_list(*labels, "labels file");
  data.labels_file = data.names_file;
  if (const Entry* names = find(entries, "names")) data.names = read_list(*names, "names file");
  if (const Entry* results = find(entries, "results")) data.results = to_path(results->value);
  if (const Entry* eval = find(entries, "eval")) data.eval = lower_case(eval->value);
  data.top = find_count(entries, "top");
  for (const char* key : {"difficult", "map"}) {
    const Entry* entry = find(entries, key);
    if (entry != nullptr)
      warn(located(entry->where, fmt::format("Snugnet does not support '{}', and scores without it", key)));
  }
  const std::optional<int64_t> stated = find_count(entries, "classes");
  const int64_t own_classes = std::min(stated.value_or(std::ssize(data.names)), most_classes);
  if (model_classes == 0) model_classes = own_classes;
  if (stated && !data.labels.empty()) {  // Darknet's lists for ImageNet go on past the classes that are used
    for (auto* list : {&data.labels, &data.names}) list->resize(std::min(std::ssize(*list), *stated));
  }
  audit.attempt("class counts", [&] { check_class_counts(data, entries, model_classes); });
  data.names = with_numbered_rest(std::move(data.names), std::max(model_classes, own_classes));
  return data;
}

void write_data_file(const DataFile& data) {
  std::string text = fmt::format("classes = {}\n", data.names.size());
  if (data.train) text += fmt::format("train = {}\n", to_written(*data.train));
  if (data.valid) text += fmt::format("valid = {}\n", to_written(*data.valid));
  if (data.names_file) text += fmt::format("names = {}\n", to_written(*data.names_file));
  if (!data.backup.empty()) text += fmt::format("backup = {}\n", to_written(data.backup));
  if (data.save_every) text += fmt::format("saveweights = {}\n", *data.save_every);
  if (data.save_last_every) text += fmt::format("savelast = {}\n", *data.save_last_every);
  write_file(data.path, text);
}

std::vector<std::string> with_numbered_rest(std::vector<std::string> names, int64_t classes) {
  while (std::ssize(names) < classes) names.push_back(fmt::format("class {}", names.size()));
  return names;
}

std::vector<std::string> read_names(const Path& path) {
  const std::string text = read_text_file(path, "names file");
  std::vector<std::string> names;
  Location where = {path.string()};
  for (const std::string_view line : split_lines(text)) {
    ++where.line;
    require_utf8(line, where);
    if (!trim(line).empty()) names.emplace_back(trim(line));
  }
  return names;
}

void write_names(const Path& path, std::span<const std::string> names) {
  std::string text;
  for (const std::string& name : names) {
    if (split(name, "\r\n") != std::vector<std::string_view>{name}) {
      throw InputError({path.string()}, fmt::format("the class name {} cannot stand in a names file", excerpt(name)),
                       "Give each class one line of text, with no blanks at its ends.");
    }
    text += name + '\n';
  }
  write_file(path, text);
}

}  // namespace snugnet
