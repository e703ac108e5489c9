#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "api/snugnet.hpp"

namespace snugnet::cli {

/// Darknet's flags, which have one dash and may stand anywhere on the line.
class DarknetFlags {
 public:
  /// If the words are one of Darknet's commands, takes its flags out of them, brings the command to the front, and
  /// puts its files in order.
  void take_from(std::vector<std::string>& words);

  // Names are given as AlexeyAB's Darknet spells them, without their dash.
  bool has(const std::string& name) const { return given_.contains(name); }
  std::optional<std::string> text(const std::string& name) const;
  std::optional<int64_t> count(const std::string& name) const;
  float fraction(const std::string& name, float fallback) const;

  /// The words that are neither flags nor options.
  const std::vector<std::string>& operands() const { return operands_; }

  /// Says what the user would miss of the flags that do nothing.
  void warn_of_missed(const Warn& warn) const;
  /// Applies the flags that any command may have.
  void apply_common(Options& options) const;

 private:
  std::map<std::string, std::string> given_;
  std::vector<std::string> operands_;
};

}  // namespace snugnet::cli
