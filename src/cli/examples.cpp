#include "cli/examples.hpp"

#include <algorithm>

namespace snugnet::cli {
namespace {

// Each is shown in the help of the command with which it begins.
constexpr std::string_view examples[] = {
    "plan my-data/ --card t4",
    "plan yolov4.cfg",
    "plan yolov4.cfg --card \"rtx 3060 12gb\" --html plan.html",
    "plan yolov4-tiny.cfg yolov4.cfg --sweep size=416,608 --format markdown",
    "fit yolov4.cfg --card t4 --framework darknet",
    "fit yolov4.cfg --memory 4GiB --vary size --write fitted.cfg",
    "models --card \"rtx 3060 12gb\"",
    "cards",
    "train my-data/",
    "train my-data/ medium --memory 2GiB --resume",
    "train obj.data yolov4-tiny.cfg yolov4-tiny.conv.29 --memory 2GiB --resume",
    "train obj.data yolov4-tiny.cfg yolov4-tiny.weights --set classes=3 --fine-tune",
    "train mnist/ MnistConfig.txt",
    "eval obj.data backup/yolov4-tiny_best.weights --html scores.html",
    "eval obj.data yolov4-tiny.cfg backup/yolov4-tiny_best.weights --iou 0.75 --json",
    "predict backup/detector-small_best.weights photo.jpg",
    "predict yolov4-tiny.cfg yolov4-tiny.weights photo.jpg",
    "predict backup/yolov4-tiny_best.weights photos/ --threshold 0.5 --json",
    "predict backup/yolov4-tiny_best.weights clip.mp4 --out drawn.mp4 --jsonl objects.jsonl",
    "bench yolov4.cfg --memory 2GiB --breakdown",
    "check my-data/",
    "check obj.data yolov4-tiny.cfg yolov4-tiny.conv.29",
    "doctor --device cpu",
    "export yolov4-tiny.cfg backup/yolov4-tiny_best.weights yolov4-tiny.onnx",
    "export backup/yolov4-tiny_best.weights yolov4-tiny.safetensors",
    "detector train obj.data yolov4-tiny.cfg yolov4-tiny.conv.29 -map -dont_show",
    "detector map obj.data yolov4-tiny.cfg backup/yolov4-tiny_best.weights -points 101",
    "detector test obj.data yolov4-tiny.cfg backup/yolov4-tiny_best.weights photo.jpg -thresh 0.5",
    "detector demo obj.data yolov4-tiny.cfg backup/yolov4-tiny_best.weights clip.mp4 -out_filename drawn.mp4",
    "detector valid obj.data yolov4-tiny.cfg backup/yolov4-tiny_best.weights",
    "detector calc_anchors obj.data -num_of_clusters 6 -width 416 -height 416",
    "classifier train cifar.data cifar.cfg -topk",
    "classifier valid cifar.data cifar.cfg backup/cifar_final.weights",
    "classifier predict cifar.data cifar.cfg backup/cifar_final.weights photo.jpg",
    "detect yolov4.cfg yolov4.weights photo.jpg",
    "partial yolov4-tiny.cfg yolov4-tiny.weights yolov4-tiny.conv.29 29",
    "completion bash",
};

/// The program's own help shows the first example of each of these.
constexpr std::string_view first_steps[] = {"plan ", "check ", "train ", "predict "};

std::string shown(std::string_view example) { return "\n  snugnet " + std::string(example); }

void put_before_footer(CLI::App& command, const std::string& lines) {
  if (lines.empty()) return;
  const std::string footer = command.get_footer();
  command.footer("Examples:" + lines + (footer.empty() ? "" : "\n\n" + footer));
}

void add_to_commands(CLI::App& parent, const std::string& parent_words) {
  for (CLI::App* command : parent.get_subcommands({})) {
    const std::string words = parent_words + command->get_name() + " ";
    std::string lines;
    for (const std::string_view example : examples) {
      if ((std::string(example) + " ").starts_with(words)) lines += shown(example);
    }
    put_before_footer(*command, lines);
    add_to_commands(*command, words);
  }
}

}  // namespace

void add_examples(CLI::App& app) {
  std::string lines;
  for (const std::string_view step : first_steps) {
    lines +=
        shown(*std::ranges::find_if(examples, [step](std::string_view example) { return example.starts_with(step); }));
  }
  put_before_footer(app, lines);
  add_to_commands(app, "");
}

}  // namespace snugnet::cli
