#include <unistd.h>

#include "base/text.hpp"
#include "cli/command.hpp"

namespace snugnet::cli {
namespace {

// Each request is owned by its command's callback, which the options that fill it do not outlive.

void add_threshold(CLI::App& command, float& threshold, const std::string& help) {
  add_text(command, "--threshold", "T", help + " (0.25)", [&threshold](const std::string& text) {
    const auto number = parse_real(text);
    if (!number || *number < 0 || *number > 1)
      throw InputError("--threshold takes a fraction from 0 to 1, not '" + text + "'");
    threshold = static_cast<float>(*number);
  });
}

void add_train(Program& program) {
  const auto request = std::make_shared<TrainRequest>();
  Console& console = program.console;
  request->on_start = [&console](const PlanResult& plan) { console.say(start_line(plan)); };
  request->on_note = [&console](const std::string& note) { console.say(note); };
  request->on_iteration = [&console](const Progress& progress) { console.show(progress); };
  request->on_validation = [&console](int64_t iteration, const EvalResult& result) {
    console.say(validation_line(iteration, result));
  };
  CLI::App& command = program.add_command(
      "train", "Trains a model", [&program, request] { program.print_result(train(*request, program.options)); });
  add_path(command, "DATA", request->data, "A Darknet .data file")->required();
  add_path(command, "MODEL", request->model, "A Darknet .cfg file")->required();
  add_path(command, "WEIGHTS", request->weights, "Whole or partial weights to start from");
  add_path(command, "--out", request->out, "The folder for checkpoints (the .data file's backup)");
  command.add_flag("--resume", request->resume, "Goes on from the last checkpoint, if there is one");
  command.add_flag("--clear", request->clear, "Starts the schedule afresh, however far WEIGHTS was trained");
  command.add_flag("--allow-missing-labels", request->allow_missing_labels,
                   "Takes images without labels as background");
  command.add_flag("--map")->description("Validates, as Snugnet does whenever DATA has a validation list");
}

void add_eval(Program& program) {
  const auto request = std::make_shared<EvalRequest>();
  CLI::App& command = program.add_command("eval", "Scores weights on the validation list", [&program, request] {
    program.print_result(evaluate(*request, program.options));
  });
  add_path(command, "DATA", request->data, "A Darknet .data file")->required();
  add_path(command, "MODEL", request->model, "A Darknet .cfg file")->required();
  add_path(command, "WEIGHTS", request->weights, "Trained weights")->required();
  add_threshold(command, request->threshold, "The least confidence that counts as found or false");
  command.add_flag("--allow-missing-labels", request->allow_missing_labels,
                   "Takes images without labels as background");
}

void add_predict(Program& program) {
  const auto request = std::make_shared<PredictRequest>();
  if (access(".", W_OK) == 0) request->out = "predictions";
  CLI::App& command = program.add_command("predict", "Finds objects in images, and draws them", [&program, request] {
    program.print_result(predict(*request, program.options));
  });
  add_path(command, "MODEL", request->model, "A Darknet .cfg file")->required();
  add_path(command, "WEIGHTS", request->weights, "Trained weights")->required();
  add_paths(command, "IMAGE", request->images, "Images");
  add_threshold(command, request->threshold, "The least confidence");
  add_path(command, "--names", request->names, "The classes' names (a .names file beside MODEL)");
  add_path(command, "--out", request->out, "A folder for the drawings, or one image's .png or .jpg (predictions)");
}

void add_bench(Program& program) {
  const auto request = std::make_shared<BenchRequest>();
  CLI::App& command =
      program.add_command("bench", "Measures training speed and memory on generated images",
                          [&program, request] { program.print_result(bench(*request, program.options)); });
  add_path(command, "MODEL", request->model, "A Darknet .cfg file")->required();
  add_text(command, "--iterations", "N", "How many to time (about three seconds' worth)",
           [request](const std::string& text) { request->iterations = parse_count("--iterations", text); });
  command.add_flag("--breakdown", request->breakdown, "Also says where the time goes, by kind of kernel");
}

}  // namespace

void add_running_commands(Program& program) {
  add_train(program);
  add_eval(program);
  add_predict(program);
  add_bench(program);
}

}  // namespace snugnet::cli
