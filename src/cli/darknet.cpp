// Darknet's commands, with its flags, its files and its console lines.

#include "base/output.hpp"
#include "cli/darknet_command.hpp"
#include "report/darknet_lines.hpp"
#include "runtime/team.hpp"

namespace snugnet::cli {
namespace {

void run_train(Program& program, TrainRequest& request, bool detector) {
  const DarknetFlags& flags = program.flags;
  check_task(program, request.model, detector);
  request.fine_tune |= flags.has("clear");  // Darknet takes weights for any count of classes
  request.validate = request.must_validate = flags.has("map") || flags.has("topk");
  request.counts_absent_classes = true;
  if (const int64_t period = flags.count("saveweights").value_or(0); period > 0) request.save_every = period;
  request.validation_epochs = flags.count("mAP_epochs");
  request.threshold = flags.fraction("thresh", request.threshold);
  request.iou_threshold = flags.fraction("iou_thresh", request.iou_threshold);
  if (flags.has("show_imgs") && !request.samples) request.samples = ".";
  const std::string model = request.model.filename().string();
  if (request.charts.empty()) request.charts = {"chart.png", "chart_" + model.substr(0, model.find('.', 1)) + ".png"};

  if (program.options.gpus.size() > 1 && !started_as_rank()) {
    program.options.warn(
        "several GPUs give the result of one here. If you lowered learning_rate and raised burn_in for "
        "Darknet's -gpus, put them back");
  }

  std::string accuracy;
  double best = 0;
  request.on_save = [&](const Path& file) { program.console.say("Saving weights to " + file.string()); };
  request.on_iteration = [&](const Progress& progress) {
    if (program.json) return program.console.show(progress);
    program.print(detector ? accuracy + darknet::detector_iteration(progress)
                           : darknet::classifier_iteration(progress));
  };
  request.on_validation = [&](int64_t iteration, const EvalResult& result) {
    if (program.json) return program.console.say(validation_line(iteration, result));
    if (result.classifier) return program.print(darknet::top_report(result));
    program.print(darknet::map_report(result, request.threshold, 0) +
                  darknet::map_in_training(result, result.map50 >= best));
    best = std::max(best, result.map50);
    accuracy = darknet::last_accuracy(result, best);
  };
  run_training(program, request);
}

void add_train(Program& program, CLI::App& parent, bool detector) {
  const auto request = std::make_shared<TrainRequest>();
  CLI::App& command = add_darknet_command(program, parent, "train", "Trains a model",
                                          [&program, request, detector] { run_train(program, *request, detector); });
  add_train_options(program, command, *request);
  command.footer(detector
                     ? "Darknet's flags: -map, -mAP_epochs N, -thresh T, -iou_thresh T, -clear, -show_imgs, -gpus 0,1"
                     : "Darknet's flags: -topk, -clear, -show_imgs, -gpus 0,1");
}

void add_scoring(Program& program, CLI::App& parent, bool detector) {
  const auto request = std::make_shared<EvalRequest>();
  const auto run = [&program, request, detector] {
    request->threshold = program.flags.fraction("thresh", request->threshold);
    request->iou_threshold = program.flags.fraction("iou_thresh", request->iou_threshold);
    request->recall_points = program.flags.count("points").value_or(request->recall_points);
    request->counts_absent_classes = true;
    check_task(program, request->model, detector);
    const EvalResult result = evaluate(*request, program.options);
    if (program.json) return program.print_result(result);
    program.print(detector ? darknet::map_report(result, request->threshold, request->recall_points)
                           : darknet::top_report(result));
  };
  CLI::App& command =
      add_darknet_command(program, parent, detector ? "map" : "valid", "Scores weights on the validation list", run);
  add_eval_options(command, *request);
  if (detector) command.footer("Darknet's flags: -thresh T, -iou_thresh T, -points N, -letter_box, -i GPU");
}

void run_anchors(Program& program, AnchorRequest& request) {
  const DarknetFlags& flags = program.flags;
  if (!flags.has("width") || !flags.has("height")) {
    throw InputError("calc_anchors needs the model's size", "For example: -num_of_clusters 9 -width 416 -height 416");
  }
  request.count = flags.count("num_of_clusters").value_or(request.count);
  request.width = flags.count("width").value_or(0);
  request.height = flags.count("height").value_or(0);
  for (const char* file : {"anchors.txt", "counters_per_class.txt"}) inputs_of(program).check(file, "calc_anchors");
  const AnchorResult result = find_anchors(request, program.options);
  const bool in_cells = request.width <= 32;
  write_file("anchors.txt", darknet::anchor_list(result, in_cells));
  write_file("counters_per_class.txt", darknet::class_counters(result));
  program.print(program.json ? as_json(result) : darknet::anchor_report(result, in_cells));
}

void add_anchors(Program& program, CLI::App& detector) {
  const auto request = std::make_shared<AnchorRequest>();
  CLI::App& command =
      add_darknet_command(program, detector, "calc_anchors", "Finds anchors for the training set's boxes",
                          [&program, request] { run_anchors(program, *request); });
  command.alias("calcanchors");
  add_path(command, "DATA", request->data, "A Darknet .data file")->required();
  add_missing_labels_flag(command, request->allow_missing_labels);
  command.footer("Darknet's flags: -num_of_clusters N, -width W, -height H");
}

void add_partial(Program& program) {
  const auto request = std::make_shared<PartialRequest>();
  const auto run = [&program, request] {
    write_partial(*request, program.options);
    program.console.say("Saving weights to " + request->out.string());
    if (program.json) program.print(files_as_json({request->out}));
  };
  CLI::App& command =
      add_darknet_command(program, program.app, "partial", "Saves the weights of the first layers", run);
  add_path(command, "MODEL", request->model, model_help)->required();
  add_path(command, "WEIGHTS", request->weights, "Trained weights")->required();
  add_path(command, "OUT", request->out, "The file to write")->required();
  add_text(command, "LAYERS", "", "How many", [request](const std::string& text) {
    request->layers = parse_count("LAYERS", text);
  })->required();
}

/// Its own callback runs after that of any command within it.
CLI::App& add_family(Program& program, const std::string& name, const std::string& commands) {
  CLI::App& family =
      *program.app.add_subcommand(name, "Darknet's: " + commands)->require_subcommand(0, 1)->prefix_command();
  family.callback([&family, name, commands] {
    if (!family.get_subcommands().empty()) return;
    const std::string word = family.remaining().empty() ? "" : family.remaining().front();
    throw InputError(word.empty() ? name + " needs a command" : "Snugnet has no `" + name + " " + word + "`",
                     "It has " + commands + ".");
  });
  return family;
}

}  // namespace

void add_darknet_commands(Program& program) {
  CLI::App& detector = add_family(program, "detector", "train, map, test, demo, valid and calc_anchors");
  add_train(program, detector, true);
  add_scoring(program, detector, true);
  add_prediction(program, detector, "test", "Finds objects in images");
  add_demo(program, detector);
  add_valid(program, detector);
  add_anchors(program, detector);

  CLI::App& classifier = add_family(program, "classifier", "train, valid and predict");
  add_train(program, classifier, false);
  add_scoring(program, classifier, false);
  add_prediction(program, classifier, "predict", "Names the likeliest classes of images");

  add_prediction(program, program.app, "detect", "Darknet's: `detector test` with cfg/coco.data");
  add_partial(program);
}

}  // namespace snugnet::cli
