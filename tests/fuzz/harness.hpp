#pragma once

// What the targets share. A target may throw InputError or DoesNotFit. Any other exception is a finding.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/file.hpp"
#include "formats/darknet/cfg_overrides.hpp"

namespace snugnet::fuzz {

/// Stands between the parts of an input that fills several files.
inline constexpr std::string_view divider = "\n====\n";

/// Removes the first part from `rest`.
std::string_view take_part(std::string_view& rest);

/// The lines of `text` as the values of --set.
std::vector<Override> overrides_in(std::string_view text);

/// A folder that lasts as long as the process.
const Path& scratch();

/// As far as the bytes are text.
std::string text_of(std::string_view bytes);
Path write_scratch(const Path& name, std::string_view bytes);

/// Whether a path in this text could lead out of the scratch folder, to files that no finding could be repeated with.
bool may_lead_outside(std::string_view bytes);

inline const Warn ignore_warning = [](const std::string& /*warning*/) {};

/// Ends the process, as a finding, unless the property holds.
void require(bool holds, std::string_view property);

/// False if `action` refuses its input.
template <class Action>
bool accepts(const Action& action) {
  try {
    action();
    return true;
  } catch (const InputError&) {
    return false;
  } catch (const DoesNotFit&) {
    return false;
  }
}

}  // namespace snugnet::fuzz
