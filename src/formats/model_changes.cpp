#include "formats/model_changes.hpp"

#include <fmt/format.h>

#include <set>

#include "base/overloaded.hpp"
#include "base/text.hpp"
#include "formats/darknet/cfg_schedule.hpp"

namespace snugnet {
namespace {

/// Without what only training reads.
Operation for_inference(Operation operation) {
  std::visit(Overloaded{[](YoloHead& head) { head.loss = {}; },
                        [](RegionHead& head) { head.rules = {.softmax = head.rules.softmax}; },
                        [](AnchorFreeHead& head) { head.loss = {}; }, [](ClassHead& head) { head = {}; },
                        [](JointHead& head) { head = {head.joints}; }, [](Dropout& dropout) { dropout = {}; },
                        [](BatchNorm& norm) { norm = {norm.epsilon}; }, [](auto&) {}},
             operation);
  return operation;
}

std::span<const Node> nodes_of(const Network& network, int layer) {
  const Layer& own = network.layers[layer];
  return std::span(network.nodes).subspan(own.first, own.output - own.first + 1);
}

bool computes_alike(std::span<const Node> layer, std::span<const Node> other_layer) {
  return std::ranges::equal(layer, other_layer, [](const Node& one, const Node& other) {
    return for_inference(one.operation) == for_inference(other.operation) && one.inputs == other.inputs &&
           one.parameters == other.parameters;
  });
}

bool same_value(std::string_view one, std::string_view other) {
  const auto items = [](std::string_view value) { return split(value, ", \t"); };
  return std::ranges::equal(items(one), items(other), [](std::string_view left, std::string_view right) {
    return parse_real(left) ? parse_real(left) == parse_real(right) : lower_case(left) == lower_case(right);
  });
}

/// By key.
std::map<std::string, std::string> changes_in(const cfg::Section& before, const cfg::Section& now) {
  std::map<std::string, std::string> earlier = before.values();
  std::map<std::string, std::string> changes;
  for (const auto& [key, value] : now.values()) {
    const auto old = earlier.extract(key);
    if (!old || !same_value(old.mapped(), value))
      changes[key] = fmt::format("{}={} (was {})", key, value, old ? old.mapped() : "not given");
  }
  for (const auto& [key, value] : earlier) changes[key] = fmt::format("no {} (was {})", key, value);
  return changes;
}

cfg::Section section_of(const ModelSource& source, const Layer& layer) {
  const std::vector<cfg::Section> sections = sections_of(source);
  const auto is_its = [&](const cfg::Section& section) { return section.origin().line == layer.origin.line; };
  const auto found = std::ranges::find_if(sections, is_its);
  return found != sections.end() ? *found : sections.front();
}

std::string described_change(const ModelSource& before, const Network& was, const ModelSource& now, const Network& is,
                             int layer) {
  const std::string place = fmt::format("{} at {}", is.describe(layer), is.layers[layer].origin.text());
  if (was.layers[layer].kind != is.layers[layer].kind) return fmt::format("{} was {}", place, was.describe(layer));
  std::vector<std::string> changes;
  for (auto& [key, change] : changes_in(section_of(before, was.layers[layer]), section_of(now, is.layers[layer])))
    changes.push_back(std::move(change));
  return changes.empty() ? place + " is not as it was" : fmt::format("{} has {}", place, fmt::join(changes, ", "));
}

std::string key_of(const Override& given) { return lower_case(trim(given.key)); }

}  // namespace

std::optional<std::string> graph_difference(const ModelSource& before, const ModelSource& now) {
  const Warn quiet = [](const std::string&) {};
  const Network was = parse_model(before, quiet).network;
  const Network is = parse_model(now, quiet).network;
  if (is.input.channels != was.input.channels)
    return fmt::format("it has channels={} (was {})", is.input.channels, was.input.channels);
  if (is.scaling != was.scaling) return "its input is scaled in another way, as by `mean`, `std` or `standardize`";
  if (is.layer_count() != was.layer_count())
    return fmt::format("it has {} layers (was {})", is.layer_count(), was.layer_count());
  if (is.classes() != was.classes()) return fmt::format("it has classes={} (was {})", is.classes(), was.classes());
  for (int layer = 0; layer < is.layer_count(); ++layer) {
    if (!computes_alike(nodes_of(was, layer), nodes_of(is, layer)))
      return described_change(before, was, now, is, layer);
  }
  return std::nullopt;
}

std::vector<std::string> changed_settings(const ModelSource& before, const ModelSource& now) {
  const std::vector<cfg::Section> was = sections_of(before);
  const std::vector<cfg::Section> is = sections_of(now);
  const auto is_length = [](const auto& change) { return is_among(change.first, cfg::length_keys); };
  const bool other_length = std::ranges::any_of(changes_in(was.front(), is.front()), is_length);
  std::set<std::string> changes;
  for (size_t index = 0; index < std::min(was.size(), is.size()); ++index) {
    for (const auto& [key, change] : changes_in(was[index], is[index])) {
      const bool follows_length = is_among(key, cfg::length_keys) || (other_length && is_among(key, cfg::scaled_keys));
      if (!follows_length && key != "subdivisions") changes.insert(change);
    }
  }
  return {changes.begin(), changes.end()};
}

std::vector<Override> overrides_to_keep(const ModelSource& trained, const ModelSource& now) {
  constexpr std::string_view lasting =
      "width height channels classes num_classes joints letter_box mean std standardize crop limbs symmetric_joints "
      "anchors num scale_x_y new_coords softmax nms_kind beta_nms backbone neck depth nms";
  const std::vector<cfg::Section> was = sections_of({trained.name, trained.text});
  const std::vector<cfg::Section> is = sections_of({now.name, now.text});
  if (was.size() != is.size() || was.back().name() != is.back().name()) return {};
  std::set<std::string> decided;
  for (size_t index = 0; index < is.size(); ++index) {
    for (const auto& [key, change] : changes_in(was[index], is[index])) decided.insert(key);
  }
  if (decided.contains("width") || decided.contains("height")) decided.insert({"width", "height"});
  for (const Override& given : now.overrides) decided.insert(key_of(given));
  std::vector<Override> kept = trained.overrides;
  std::erase_if(kept, [&](const Override& given) {
    return !is_among(key_of(given), lasting) || decided.contains(key_of(given));
  });
  return kept;
}

}  // namespace snugnet
