#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace snugnet::cfg {

inline constexpr double no_limit = INT32_MAX;  // Darknet's own, for whole numbers

/// The values that a key may take, both ends included.
struct Range {
  double least = -no_limit;
  double most = no_limit;
};

inline constexpr Range from_zero = {0, no_limit};
inline constexpr Range from_one = {1, no_limit};
inline constexpr Range fraction = {0, 1};
inline constexpr Range class_count = {1, 1 << 20};
inline constexpr Range joint_count = {1, 1000};

inline constexpr int most_layers = 10'000;
inline constexpr int most_layer_inputs = 256;

/// How the format spells one value of an enumeration.
template <class Value>
struct Word {
  std::string_view text;
  Value value;
};

/// A `[name]` line and the `key=value` lines under it. It remembers which keys were asked for, so that the others can
/// be reported. Keys are given in lower case, and must outlive the section.
class Section {
 public:
  Section(std::string name, Location origin) : name_(std::move(name)), origin_(std::move(origin)) {}

  const std::string& name() const { return name_; }
  const Location& origin() const { return origin_; }

  /// Takes a line of the file. The first value of a key stands.
  void add(const std::string& key, std::string_view value, int line, const Warn& warn);

  /// Takes a value from `--set`, in place of any other.
  void set(const std::string& key, std::string_view value);
  bool is_set(std::string_view key) const;
  std::vector<std::pair<std::string_view, std::string_view>> set_values() const;
  /// Those of the file and of `--set`, by key.
  std::map<std::string, std::string> values() const;

  /// Where the file gives the key's value.
  std::optional<int> line_of(std::string_view key) const;

  // Each of these gives the fallback, or nothing, for an absent key, and throws an InputError for a bad value.
  std::optional<std::string_view> text(std::string_view key);
  int64_t integer(std::string_view key, int64_t fallback, Range range);
  bool flag(std::string_view key, bool fallback = false) { return integer(key, fallback ? 1 : 0, fraction) != 0; }
  std::vector<int64_t> integers(std::string_view key, Range range);
  std::vector<double> reals(std::string_view key, Range range);

  template <class Real>
  Real real(std::string_view key, Real fallback, Range range) {
    const auto value = text(key);
    return value ? static_cast<Real>(to_real(key, *value, range)) : fallback;
  }

  template <class Value, size_t count>
  Value word(std::string_view key, Value fallback, const Word<Value> (&words)[count]) {
    if (!text(key)) return fallback;
    std::string_view spellings[count];
    std::ranges::transform(words, spellings, &Word<Value>::text);
    return words[index_among(key, spellings)].value;
  }

  /// Throws an InputError if the key is absent. `example` is a value to offer.
  void require(std::string_view key, std::string_view example);

  /// Words `remark` about a key, after its line and value, or after its `--set`.
  std::string about(std::string_view key, std::string_view remark) const;
  InputError fault(std::string_view key, std::string_view cause, std::string_view mend) const;

  /// Warns of each key of the file that nothing asked for, and refuses one from `--set`.
  void report_unknown_keys(const Warn& warn) const;

  /// For a reader that needs only some keys: warns of those that seem meant for one that it asked for in vain.
  void report_misspelt_keys(const Warn& warn) const;

 private:
  struct Entry {
    std::string value;
    int line = 0;  // 0: from --set
  };

  double to_real(std::string_view key, std::string_view number, Range range) const;
  int64_t to_integer(std::string_view key, std::string_view number, Range range) const;
  std::vector<std::string_view> items(std::string_view key);
  size_t index_among(std::string_view key, std::span<const std::string_view> spellings) const;

  std::string name_;
  Location origin_;
  std::map<std::string, Entry, std::less<>> entries_;
  std::vector<std::string_view> asked_for_;
};

/// Throws InputError if these are too many. `last` is where the last of them stands.
void check_layer_count(size_t count, const Location& last);

/// Throws InputError if `key` names too many layers.
void check_input_count(const Section& section, std::string_view key, size_t count);

/// Trimmed, too.
std::string_view without_comment(std::string_view line);

/// Cuts a file's text into its sections. Names and keys come out in lower case.
std::vector<Section> parse_sections(std::string_view text, const std::string& file, const Warn& warn);

/// "Did you mean X?" if `word` is near one of the candidates, else `otherwise`.
std::string suggest(std::string_view word, std::span<const std::string_view> candidates, std::string_view otherwise);

}  // namespace snugnet::cfg
