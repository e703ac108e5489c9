#pragma once

// A built-in model as text: one section, [detector] or [classifier], with the keys of docs/built-in-models.md.

#include "formats/darknet/cfg_overrides.hpp"
#include "graph/recipe.hpp"

namespace snugnet::built_in {

/// The keys that trained weights depend on, beside the classes.
inline constexpr std::string_view graph_keys = "backbone neck depth mean std";

/// Each side of a detector's input is a multiple of this.
inline constexpr int64_t coarsest_stride = 32;

bool is_description(std::string_view text);

/// `name` stands for the text in messages.
Model parse_description(std::string_view text, const std::string& name, std::span<const Override> overrides,
                        const Warn& warn);

/// Its one section, with the overrides in place.
std::vector<cfg::Section> description_sections(std::string_view text, const std::string& name,
                                               std::span<const Override> overrides, const Warn& warn);

}  // namespace snugnet::built_in
