#pragma once

#include <span>

#include "formats/darknet/cfg_section.hpp"

namespace snugnet {

/// A value given from outside the file: any key of [net] or of the heads, or `stopbackward`. The counts of classes
/// and joints also set the outputs of the layers before the heads.
struct Override {
  std::string key;
  std::string value;

  bool operator==(const Override&) const = default;
};

namespace cfg {

/// A model file's [net] and then its layers, with the overrides in place. `name` stands for the file in messages.
std::vector<Section> model_sections(std::string_view text, const std::string& name, std::span<const Override> overrides,
                                    const Warn& warn);

/// How many channels the layer before a head must give. Nothing for a section that is no such head.
std::optional<int64_t> head_channels(Section& section);

/// A misfit of layers is reported at a line of the file, so the message must also own up to any --set that shaped them.
InputError blame_overrides(const InputError& misfit, std::span<const Override> overrides);

}  // namespace cfg
}  // namespace snugnet
