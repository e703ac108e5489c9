#include <unistd.h>

#include "api/drawing_paths.hpp"
#include "cli/command.hpp"
#include "cli/prediction_printer.hpp"

namespace snugnet::cli {
namespace {

struct PredictCommand {
  explicit PredictCommand(Program& running) : program(running), printer(running) {}

  void run() {
    request.images = take_model_and_weights(files, "INPUT", request.model, request.weights);
    request.skip_bad_images = true;
    if (draws_nothing) request.out.reset();
    const PredictResult result = printer.run(request);
    // A folder may well hold a bad file. But whoever names one expects its result.
    if (!forgives && program.exit_code == done && std::ranges::any_of(result.skipped, &SkippedInput::named))
      program.exit_code = bad_input;
  }

  Program& program;
  PredictionPrinter printer;
  PredictRequest request;
  std::vector<Path> files;
  bool draws_nothing = false;
  bool forgives = false;
};

}  // namespace

void add_predict_options(CLI::App& command, PredictRequest& request, const std::string& usual_out) {
  if (access(".", W_OK) == 0) request.out = usual_out;
  add_fraction(command, "--threshold", request.threshold, "The least confidence of an object (0.25)");
  add_text(command, "--top", "N", "How many of a classifier's best guesses (5)",
           [&request](const std::string& text) { request.top = parse_count("--top", text); });
  add_path(command, "--names", request.names, "The classes' names (the run's, or a .names file beside MODEL)");
  add_path(command, "--out", request.out,
           "A folder for the drawings, or one input's .png, .jpg or .mp4 (" + usual_out + ")");
  add_orientation_flag(command, request.ignore_orientation);
}

void add_jsonl_option(CLI::App& command, std::optional<std::filesystem::path>& file) {
  add_path(command, "--jsonl", file,
           "Writes a line of JSON for each image or frame, as it comes; - is standard output");
}

void add_predict_command(Program& program) {
  const auto predicting = std::make_shared<PredictCommand>(program);
  CLI::App& command =
      program.add_command(program.app, "predict", "Finds the objects, classes or joints of images and videos",
                          [predicting] { predicting->run(); });
  PredictRequest& request = predicting->request;
  add_model_and_weights(command, predicting->files, "INPUT",
                        "Images, videos, folders, .txt lists, globs, cameras (/dev/video0) or streams (rtsp://...)")
      ->expected(1, CLI::detail::expected_max_vector_size)
      ->allow_extra_args();
  add_predict_options(command, request, DrawingPaths::usual_folder);
  add_text(command, "--nms", "T", "The IoU above which a box suppresses a weaker one (the model's; 0.45 for a cfg)",
           [&request](const std::string& text) { request.most_overlap = parse_fraction("--nms", text); });
  add_jsonl_option(command, predicting->printer.jsonl);
  command.add_flag("--no-draw", predicting->draws_nothing, "Writes no drawings")->excludes("--out");
  command.add_flag("--skip-bad-images", predicting->forgives, "Exits with 0 even if an INPUT could not be read");
}

}  // namespace snugnet::cli
