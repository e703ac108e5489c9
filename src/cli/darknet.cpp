// Darknet's commands, with its flags, its files and its console lines.

#include <iostream>

#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "report/darknet_lines.hpp"
#include "runtime/team.hpp"

namespace snugnet::cli {
namespace {

/// With --json the lines are left out, and the result is printed as for Snugnet's own commands.
void print_lines(const Program& program, const std::string& lines) {
  if (!program.json) program.print(lines);
}

CLI::App& add_darknet_command(Program& program, CLI::App& parent, const std::string& name, const std::string& help,
                              const std::function<void()>& action) {
  return program.add_command(parent, name, help, [&program, action, trains = name == "train"] {
    program.flags.apply_common(program.options);
    if (!started_as_rank()) program.flags.warn_of_missed(program.options.warn);
    if (!trains && !program.options.gpus.empty()) program.options.gpus.resize(1);
    action();
  });
}

void check_task(const Program& program, const Path& model, bool detector) {
  Options quiet = program.options;
  quiet.warn = [](const std::string&) {};  // the job reads the model again
  const std::string answers = answers_of(model, quiet);
  if (answers == (detector ? "boxes" : "classes")) return;
  throw InputError(
      {model.string()},
      std::string("this model gives ") + answers + ", so it is not a " + (detector ? "detector" : "classifier"),
      "Snugnet's own train, eval and predict take a model of any kind.");
}

void run_train(Program& program, TrainRequest& request, bool detector) {
  const DarknetFlags& flags = program.flags;
  check_task(program, request.model, detector);
  request.fine_tune |= flags.has("clear");  // Darknet takes weights for any count of classes
  request.validate = request.must_validate = flags.has("map") || flags.has("topk");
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

/// `detector test`, `detect` and `classifier predict`.
class Answering {
 public:
  explicit Answering(Program& program) : program_(program) {}

  void run(bool detector) {
    const DarknetFlags& flags = program_.flags;
    check_task(program_, request.model, detector);
    const std::optional<Path> out = flags.text("out");
    if (out) ensure_writable_folder(absolute(*out).parent_path());
    request.threshold = flags.fraction("thresh", request.threshold);
    if (const int64_t top = flags.count("t").value_or(0); top > 0) request.top = top;
    request.next_image = [this] { return next_image(); };
    request.on_image = [this](const ImageResult& answer) { take(answer); };
    if (!image) {
      request.on_fault = [this](const InputError& fault) {
        program_.console.say(std::string("error: ") + fault.what());
        program_.exit_code = bad_input;
      };
    }
    predict(request, program_.options);
    if (out) write_file(*out, "[\n" + frames_ + "\n]");
    if (program_.json) program_.print_result(result_);
  }

  PredictRequest request;
  std::optional<Path> image;  // if none, they come from standard input

 private:
  std::optional<Path> next_image() {
    std::optional<Path> path = asked_ ? std::nullopt : image;
    asked_ = true;
    for (std::string line; !image && !path;) {
      print_lines(program_, "Enter Image Path: ");
      if (!std::getline(std::cin, line)) break;
      const std::string text = decode_text(line).value_or(line);
      if (!trim(text).empty()) path = std::filesystem::exists(line) ? line : trim(text);
    }
    since_asked_ = {};
    return path;
  }

  void take(const ImageResult& answer) {
    const DarknetFlags& flags = program_.flags;
    if (flags.has("save_labels") && answer.classes.empty())
      write_file(Path(answer.path).replace_extension(".txt"), darknet::labels(answer));
    if (flags.has("out")) frames_ += (frames_.empty() ? "" : ", \n") + darknet::frame_as_json(answer, frame_ + 1);
    if (program_.json) result_.images.push_back(answer);
    print_lines(program_, darknet::prediction(answer, since_asked_.seconds(), flags.has("ext_output")));
    const bool expects_window = !flags.has("dont_show") && !flags.has("dontshow") && !flags.has("noshow");
    if (++frame_ == 1 && expects_window && answer.drawing) {
      program_.console.say("No window opens. The picture is " + answer.drawing->string());
    }
  }

  Program& program_;
  bool asked_ = false;
  Stopwatch since_asked_;
  int64_t frame_ = 0;
  std::string frames_;
  PredictResult result_;
};

void add_answering(Program& program, CLI::App& parent, const std::string& name, const std::string& help) {
  const auto answering = std::make_shared<Answering>(program);
  PredictRequest& request = answering->request;
  CLI::App& command =
      add_darknet_command(program, parent, name, help, [answering, name] { answering->run(name != "predict"); });
  if (name == "detect") {
    request.threshold = 0.24F;
    if (std::error_code absent; std::filesystem::exists("cfg/coco.data", absent)) request.data = "cfg/coco.data";
  } else {
    add_path(command, "DATA", request.data, "A Darknet .data file, for the names")->required();
  }
  add_path(command, "MODEL", request.model, model_help)->required();
  add_path(command, "WEIGHTS", request.weights, "Trained weights")->required();
  add_path(command, "IMAGE", answering->image, "If there is none, paths are read from standard input");
  add_predict_options(command, request, "predictions.jpg");
  command.footer(name == "predict"
                     ? "Darknet's flags: -t TOP, -i GPU"
                     : "Darknet's flags: -thresh T, -ext_output, -out FILE.json, -save_labels, -letter_box, -i GPU");
}

void run_valid(Program& program, PredictRequest& request) {
  check_task(program, request.model, true);
  ValidationList list = validation_list(request.data.value_or(""), program.options);
  darknet::ResultFiles files(list.format, program.flags.text("out").value_or(""), list.names);
  ensure_writable_folder(list.results);
  request.images = std::move(list.images);
  request.threshold = 0.001F;
  request.most_overlap = 0.6F;
  request.on_image = [&](const ImageResult& image) { files.add(image); };
  predict(request, program.options);

  std::vector<Path> written;
  for (const auto& [name, text] : files.contents()) write_file(written.emplace_back(list.results / name), text);
  program.console.say("wrote the detections of " + std::to_string(request.images.size()) + " images into " +
                      list.results.string());
  if (program.json) program.print(files_as_json(written));
}

void add_valid(Program& program, CLI::App& detector) {
  const auto request = std::make_shared<PredictRequest>();
  CLI::App& command = add_darknet_command(program, detector, "valid", "Writes detections for VOC's or COCO's scoring",
                                          [&program, request] { run_valid(program, *request); });
  add_path(command, "DATA", request->data, "A Darknet .data file")->required();
  add_path(command, "MODEL", request->model, model_help)->required();
  add_path(command, "WEIGHTS", request->weights, "Trained weights")->required();
  command.footer("Darknet's flags: -out NAME, -letter_box, -i GPU");
}

void run_anchors(Program& program, AnchorRequest& request) {
  const DarknetFlags& flags = program.flags;
  if (!flags.has("width") || !flags.has("height")) {
    throw InputError("calc_anchors needs the model's size", "For example: -num_of_clusters 9 -width 416 -height 416");
  }
  request.count = flags.count("num_of_clusters").value_or(request.count);
  request.width = flags.count("width").value_or(0);
  request.height = flags.count("height").value_or(0);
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
  CLI::App& detector = add_family(program, "detector", "train, map, test, valid and calc_anchors");
  add_train(program, detector, true);
  add_scoring(program, detector, true);
  add_answering(program, detector, "test", "Finds objects in images");
  add_valid(program, detector);
  add_anchors(program, detector);

  CLI::App& classifier = add_family(program, "classifier", "train, valid and predict");
  add_train(program, classifier, false);
  add_scoring(program, classifier, false);
  add_answering(program, classifier, "predict", "Names the likeliest classes of images");

  add_answering(program, program.app, "detect", "Darknet's: `detector test` with cfg/coco.data");
  add_partial(program);
}

}  // namespace snugnet::cli
