#include "cli/darknet_flags.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "cli/values.hpp"

namespace snugnet::cli {
namespace {

// Those of AlexeyAB's Darknet, and the ones of hank-ai's that steer its console.
constexpr std::string_view switches =
    "benchmark benchmark_layers clear color colour cuda_debug_sync dont_show dontdraw_bbox dontshow dontuse_opencv "
    "ext_output letter_box map nocolor nocolour nogpu noshow save_labels show show_imgs topk trace verbose";
constexpr std::string_view with_values =
    "avgframes c chart gpus height hier http_post_host i iou_thresh json_file_output json_port mAP_epochs mjpeg_port "
    "num_of_clusters out out_filename points prefix s t thresh time_limit_sec width";
constexpr std::string_view own_switches =
    "--allow-missing-labels --breakdown --deterministic --explain --fine-tune --help --ignore-orientation "
    "--inference --json --resume --skip-bad-images --version";

constexpr std::pair<const char*, const char*> missed[] = {
    {"mjpeg_port", "no server is started. The chart is in chart.png"},
    {"json_port", "no server is started. -out writes the detections to a file"},
    {"show", "no window opens"},
    {"chart", "a resumed run goes on with its own chart, in chart.png"},
    {"benchmark_layers", "`snugnet bench --breakdown` says where the time goes"}};

bool is_among(std::string_view word, std::string_view words) { return std::ranges::count(split(words, " "), word) > 0; }

/// hank-ai's Darknet takes two dashes too. Where Snugnet has an option of that name and another meaning, it wins.
std::string_view flag_name(std::string_view word) {
  if (!word.starts_with('-') || word == "--out" || word == "--chart") return "";
  return word.substr(word.starts_with("--") ? 2 : 1);
}

InputError unknown_flag(const std::string& word) {
  std::vector<std::string_view> names = split(switches, " ");
  for (const std::string_view name : split(with_values, " ")) names.push_back(name);
  const auto nearest = nearest_word(word.substr(1), names);
  return InputError("Darknet has no flag " + word, nearest ? "Did you mean -" + std::string(*nearest) + "?"
                                                           : "Snugnet's own options have two dashes.");
}

}  // namespace

void DarknetFlags::take_from(std::vector<std::string>& words) {
  std::map<std::string, std::string> given;
  std::vector<std::string> plain;
  std::vector<std::string> options;
  std::optional<InputError> fault;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::string name(flag_name(*word));
    const bool is_last = word + 1 == words.end();
    if (is_among(name, switches)) {
      given[name];
    } else if (is_among(name, with_values)) {
      if (is_last) fault.emplace(*word + " needs a value");
      given[name] = is_last ? "" : trim(*++word);
    } else if (word->starts_with("--") || *word == "-h") {
      options.push_back(*word);
      const bool takes_value = *word != "-h" && !is_among(*word, own_switches) && word->find('=') == std::string::npos;
      if (takes_value && !is_last) options.push_back(*++word);
    } else if (word->starts_with('-')) {
      fault = unknown_flag(*word);
    } else {
      plain.push_back(*word);
      if (word->ends_with('\r')) plain.back().pop_back();  // from a script that was saved on Windows
    }
  }
  if (plain.empty() || !is_among(plain.front(), "classifier detect detector partial")) return;
  if (fault) throw InputError(*fault);
  given_ = std::move(given);
  words = std::move(plain);
  words.insert(words.end(), options.begin(), options.end());
}

std::optional<std::string> DarknetFlags::text(const std::string& name) const {
  return has(name) ? std::optional(given_.at(name)) : std::nullopt;
}

std::optional<int64_t> DarknetFlags::count(const std::string& name) const {
  return has(name) ? std::optional(parse_count("-" + name, given_.at(name))) : std::nullopt;
}

float DarknetFlags::fraction(const std::string& name, float fallback) const {
  return has(name) ? parse_fraction("-" + name, given_.at(name)) : fallback;
}

void DarknetFlags::warn_of_missed(const Warn& warn) const {
  for (const auto& [name, remark] : missed) {
    if (has(name)) warn(std::string("-") + name + " does nothing here: " + remark);
  }
}

void DarknetFlags::apply_common(Options& options) const {
  if (has("letter_box")) options.overrides.insert(options.overrides.begin(), {"letter_box", "1"});
  const std::optional<std::string> list = has("gpus") ? text("gpus") : text("i");
  const bool no_gpu = has("nogpu") || list == "-1";
  if (list && !no_gpu) options.gpus = parse_gpus(has("gpus") ? "-gpus" : "-i", *list);
  if (options.device != "auto") return;
  if (no_gpu) options.device = "cpu";
  // Scripts name GPU 0 also on machines without one.
  if (!options.gpus.empty() && options.gpus.front() > 0) options.device = "cuda";
}

}  // namespace snugnet::cli
