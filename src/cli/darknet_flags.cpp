#include "cli/darknet_flags.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "cli/darknet_order.hpp"
#include "cli/values.hpp"

namespace snugnet::cli {
namespace {

// Those of AlexeyAB's Darknet and of hank-ai's.
constexpr std::string_view switches =
    "benchmark benchmark_layers boxes clear color colour cuda_debug_sync dont_fuse dont_show dontdraw_bbox "
    "dontuse_opencv "
    "ext_output fp16 fp32 fuse heatmap heatmaps letter_box map noboxes nocolor nocolour nofuse nogpu random "
    "save_labels "
    "show show_details show_imgs topk trace verbose";
constexpr std::string_view with_values =
    "avgframes c camera chart gpus height hier http_post_host i iou_thresh json_file_output json_port log mAP_epochs "
    "mjpeg_port nms num_of_clusters out out_filename points prefix s saveweights skip_classes t thresh time_limit_sec "
    "width";
constexpr std::pair<std::string_view, std::string_view> aliases[] = {
    {"noshow", "dont_show"}, {"threshold", "thresh"}, {"nmsthresh", "nms"}};
constexpr std::string_view own_switches =
    "--allow-missing-labels --breakdown --deterministic --explain --fine-tune --help --ignore-orientation "
    "--inference --json --resume --skip-bad-images --version";

constexpr std::pair<const char*, const char*> missed[] = {
    {"mjpeg_port", "no server is started. The chart is in chart.png"},
    {"json_port", "no server is started. -out writes the detections to a file"},
    {"json_file_output", "--jsonl FILE writes the detections of each frame"},
    {"http_post_host", "nothing is sent. --jsonl FILE writes the detections of each frame"},
    {"prefix", "-out_filename writes the frames as one video"},
    {"dontdraw_bbox", "the boxes are drawn"},
    {"show", "no window opens"},
    {"heatmap", "no window opens"},
    {"heatmaps", "no window opens"},
    {"fp16", "--precision fp16 chooses the precision"},
    {"fp32", "--precision fp32 chooses the precision"},
    {"chart", "a resumed run goes on with its own chart, in chart.png"},
    {"benchmark_layers", "`snugnet bench --breakdown` says where the time goes"}};

std::string letters_of(std::string_view word) {
  std::string letters = lower_case(word);
  std::erase_if(letters, [](char letter) { return letter == '-' || letter == '_'; });
  return letters;
}

/// As in hank-ai's Darknet, case, dashes and underscores do not count. Where Snugnet has an option of that name and
/// another meaning, it wins. Empty if the word is no flag.
std::string flag_name(std::string_view word) {
  if (!word.starts_with('-') || word == "--out" || word == "--chart") return "";
  const std::string letters = letters_of(word);
  for (const auto& [alias, name] : aliases) {
    if (letters == alias) return std::string(name);
  }
  for (const std::string_view names : {switches, with_values}) {
    for (const std::string_view name : split(names, " ")) {
      if (letters == letters_of(name)) return std::string(name);
    }
  }
  return "";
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
    const size_t equals = word->find('=');
    const std::string name = flag_name(word->substr(0, equals));
    const bool is_last = word + 1 == words.end();
    if (is_among(name, switches)) {
      given[name];
    } else if (is_among(name, with_values) && equals != std::string::npos) {
      given[name] = trim(word->substr(equals + 1));
    } else if (is_among(name, with_values)) {
      if (is_last) fault.emplace(*word + " needs a value");
      given[name] = is_last ? "" : trim(*++word);
    } else if (word->starts_with("--") || *word == "-h") {
      options.push_back(*word);
      const bool takes_value = *word != "-h" && !is_among(*word, own_switches) && equals == std::string::npos;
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
  operands_ = plain;
  words = in_usual_order(std::move(plain));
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
