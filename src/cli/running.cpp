#include "cli/command.hpp"
#include "cli/ranks.hpp"
#include "cli/signals.hpp"
#include "formats/weights_file.hpp"
#include "runtime/team.hpp"

namespace snugnet::cli {
namespace {

// Each request is owned by its command's callback, which the options that fill it do not outlive.

constexpr const char* data_help = "A data set's folder, its data.yaml or COCO JSON, or a Darknet .data file";

template <class Request>
void add_data_flags(CLI::App& command, Request& request) {
  add_missing_labels_flag(command, request.allow_missing_labels);
  command.add_flag("--skip-bad-images", request.skip_bad_images, "Leaves out images that are missing or damaged");
  add_orientation_flag(command, request.ignore_orientation);
}

void add_train(Program& program) {
  const auto request = std::make_shared<TrainRequest>();
  Console& console = program.console;
  request->on_iteration = [&console](const Progress& progress) { console.show(progress); };
  request->on_validation = [&console](int64_t iteration, const EvalResult& result) {
    console.say(validation_line(iteration, result));
  };
  CLI::App& command = program.add_command(program.app, "train", "Trains a model",
                                          [&program, request] { run_training(program, *request); });
  add_train_options(program, command, *request);
  add_built_in_options(command, *request);
  command.add_flag("--map")->description("Validates, as Snugnet does whenever DATA has a validation list");
}

void add_eval(Program& program) {
  const auto request = std::make_shared<EvalRequest>();
  const auto run = [&program, request] {
    if (request->weights.empty()) request->weights.swap(request->model);
    if (request->weights.empty() ||
        (request->model.empty() && is_regular_file(request->weights) && !is_weights_file(request->weights)))
      throw CLI::RequiredError("WEIGHTS");
    program.print_result(evaluate(*request, program.options));
  };
  CLI::App& command = program.add_command(program.app, "eval", "Scores weights on the validation set", run);
  add_eval_options(command, *request);
  command.get_option("MODEL")->required(false)->description(std::string(model_help) + " (the one that the run stored)");
  command.get_option("WEIGHTS")->required(false);
  add_path(command, "--html", request->html,
           "Also writes a page with curves, the confusion matrix and the worst images");
  add_fraction(command, "--iou", request->iou_threshold, "The IoU above which a box has found its object (0.5)");
  add_text(command, "--points", "N", "Reads precision at N recalls: 11 for VOC 2007, 101 for COCO (at all)",
           [request](const std::string& text) { request->recall_points = parse_count("--points", text); });
}

void add_bench(Program& program) {
  const auto request = std::make_shared<BenchRequest>();
  CLI::App& command =
      program.add_command(program.app, "bench", "Measures training speed and memory on generated images",
                          [&program, request] { program.print_result(bench(*request, program.options)); });
  add_path(command, "MODEL", request->model, std::string(model_help) + ". Or DATA, as for `plan`")->required();
  add_text(command, "--iterations", "N", "How many to time (about three seconds' worth)",
           [request](const std::string& text) { request->iterations = parse_count("--iterations", text); });
  command.add_flag("--breakdown", request->breakdown, "Also says where the time goes, by kind of kernel");
}

}  // namespace

void add_missing_labels_flag(CLI::App& command, bool& allowed) {
  command.add_flag("--allow-missing-labels", allowed, "Takes images without labels as background");
}

void add_gpus_option(Program& program, CLI::App& command) {
  add_text(command, "--gpus", "0,1,2,3", "Shares the mini-batches of each batch among these GPUs",
           [&program](const std::string& text) { program.options.gpus = parse_gpus("--gpus", text); });
}

void add_run_inputs(Program& program, CLI::App& command, TrainRequest& request) {
  request.on_check = [&console = program.console](const CheckProgress& progress) { console.show(progress); };
  add_path(command, "DATA", request.data, data_help)->required();
  add_path(command, "MODEL", request.model, model_help)->required();
  add_path(command, "WEIGHTS", request.weights, "Whole or partial weights to start from");
  add_path(command, "--out", request.out, "The folder for checkpoints (the .data file's, or backup)");
  command.add_flag("--resume", request.resume, "Goes on from the last checkpoint, if there is one");
  command.add_flag("--clear", request.clear, "Starts the schedule afresh, however far WEIGHTS was trained");
  command.add_flag("--fine-tune", request.fine_tune, "As --clear, and WEIGHTS may be for another count of classes");
  add_data_flags(command, request);
  add_gpus_option(program, command);
}

void add_built_in_options(CLI::App& command, TrainRequest& request) {
  command.get_option("MODEL")->required(false)->description(
      "small, medium or large; a Darknet .cfg file; or a CUDA-CNN config (small, for the data's task)");
  command.add_flag("--from-scratch", request.from_scratch, "Starts a built-in model from random weights");
  add_path(command, "--pretrained", request.pretrained, "A folder with the backbone's model.safetensors (a download)");
}

void add_train_options(Program& program, CLI::App& command, TrainRequest& request) {
  Console& console = program.console;
  request.on_start = [&console](const PlanResult& plan) {
    if (follows()) return ignore_stop_signals();
    catch_stop_signals();
    console.say(start_line(plan));
  };
  request.should_stop = [] { return stop_signal() != 0; };
  add_run_inputs(program, command, request);
  add_text(command, "--chart", "PATH", "Keeps a .png chart of the loss and the score up to date",
           [&request](const std::string& text) { request.charts = {text}; });
  add_path(command, "--samples", request.samples, "A folder for pictures of the first augmented samples");
}

void run_training(Program& program, TrainRequest& request) {
  request.with_ranks = started_as_rank();
  if (request.with_ranks) introduce_to_launcher();
  if (!request.with_ranks && program.options.gpus.size() > 1 && run_as_ranks(program)) return;
  const TrainResult result = train(request, program.options);
  if (result.rank > 0) return;
  if (result.stopped) program.exit_code = stopped_exit_code();
  program.print_result(result);
}

void add_eval_options(CLI::App& command, EvalRequest& request) {
  add_path(command, "DATA", request.data, data_help)->required();
  add_path(command, "MODEL", request.model, model_help)->required();
  add_path(command, "WEIGHTS", request.weights, "Trained weights")->required();
  add_fraction(command, "--threshold", request.threshold, "The least confidence that counts as found or false (0.25)");
  add_data_flags(command, request);
}

void add_running_commands(Program& program) {
  add_train(program);
  add_eval(program);
  add_predict_command(program);
  add_bench(program);
}

}  // namespace snugnet::cli
