// Darknet's commands that run a trained model on images and videos.

#include <fmt/core.h>

#include <iostream>

#include "api/drawing_paths.hpp"
#include "base/output.hpp"
#include "base/text.hpp"
#include "cli/darknet_command.hpp"
#include "cli/prediction_printer.hpp"
#include "report/darknet_lines.hpp"
#include "tasks/detection/labels.hpp"
#include "video/writer.hpp"

namespace snugnet::cli {
namespace {

/// A label that was there may have taken someone hours, so it stays beside the new one.
void save_labels(const ImageResult& prediction, const ProtectedFiles& inputs, Console& console) {
  const Path file = place_for_labels(prediction.path);
  const std::string labels = darknet::labels(prediction);
  inputs.check(file, "-save_labels");
  if (is_regular_file(file)) {
    const std::string earlier = read_file(file, "label file");
    if (earlier == labels) return;
    Path kept = file.string() + ".1";
    for (int number = 2; exists(symlink_status(kept)); ++number) kept = fmt::format("{}.{}", file.string(), number);
    write_file(kept, earlier);
    console.say(fmt::format("kept the earlier {} as {}", file.string(), kept.string()));
  }
  write_file(file, labels);
}

/// For a list such as 2,5-8.
bool is_listed(int64_t class_id, const std::string& list) {
  bool listed = false;
  for (const std::string_view range : split(list, ",")) {
    const size_t dash = range.find('-');
    const int64_t first = parse_count("-skip_classes", std::string(range.substr(0, dash)));
    const int64_t last = parse_count("-skip_classes", std::string(range.substr(dash + 1)));
    listed |= class_id >= first && class_id <= last;
  }
  return listed;
}

/// The flags that decide which objects are reported.
void apply_filters(const DarknetFlags& flags, PredictRequest& request) {
  if (flags.has("nms")) request.most_overlap = flags.fraction("nms", 0);
  const std::optional<std::string> skipped = flags.text("skip_classes");
  if (skipped) request.skips_class = [list = *skipped](int class_id) { return is_listed(class_id, list); };
}

class Predicting {
 public:
  explicit Predicting(Program& program) : program_(program) {}

  void run(bool detector) {
    const DarknetFlags& flags = program_.flags;
    check_task(program_, request.model, detector);
    const std::optional<Path> out = flags.text("out");
    inputs_ = inputs_of(program_);
    inputs_.add(request.names);
    inputs_.add_data(request.data);
    if (out) {
      inputs_.check_text(*out, "-out");
      ensure_writable_file(*out);
    }
    apply_filters(flags, request);
    request.threshold = flags.fraction("thresh", request.threshold);
    if (const int64_t top = flags.count("t").value_or(0); top > 0) request.top = top;
    request.next_image = [this] { return next_image(); };
    request.on_image = [this](const ImageResult& prediction) { take(prediction); };
    if (!image) {
      request.on_fault = [this](const InputError& fault) {
        program_.console.say(std::string("error: ") + fault.what());
        program_.exit_code = bad_input;
      };
    }
    predict(request, program_.options);
    if (out) inputs_.check(*out, "-out");  // against the images that came from standard input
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
      const std::string text = without_marks(line);
      if (!trim(text).empty()) path = std::filesystem::exists(line) ? line : trim(text);
    }
    since_asked_ = {};
    return path;
  }

  void take(const ImageResult& prediction) {
    const DarknetFlags& flags = program_.flags;
    inputs_.add(prediction.path);
    if (flags.has("save_labels") && prediction.classes.empty()) save_labels(prediction, inputs_, program_.console);
    if (flags.has("out")) frames_ += (frames_.empty() ? "" : ", \n") + darknet::frame_as_json(prediction, frame_ + 1);
    if (program_.json) result_.images.push_back(prediction);
    print_lines(program_, darknet::prediction(prediction, since_asked_.seconds(), flags.has("ext_output")));
    if (++frame_ == 1 && !flags.has("dont_show") && prediction.drawing) {
      program_.console.say("No window opens. The picture is " + prediction.drawing->string());
    }
  }

  Program& program_;
  ProtectedFiles inputs_;
  bool asked_ = false;
  Stopwatch since_asked_;
  int64_t frame_ = 0;
  std::string frames_;
  PredictResult result_;
};

class Demo {
 public:
  explicit Demo(Program& program) : printer(program), program_(program) {}

  void run() {
    const DarknetFlags& flags = program_.flags;
    check_task(program_, request.model, true);
    const int64_t camera = flags.count(flags.has("camera") ? "camera" : "c").value_or(0);
    request.images = {video.value_or(fmt::format("/dev/video{}", camera))};
    request.all_are_videos = request.skip_bad_images = true;
    request.threshold = flags.fraction("thresh", request.threshold);
    apply_filters(flags, request);
    request.out = flags.text("out_filename");
    if (request.out) video::check_writable(*request.out);
    if (!request.out && !flags.has("dont_show")) request.out = DrawingPaths::usual_folder;
    if (const auto limit = static_cast<double>(flags.count("time_limit_sec").value_or(0)); limit > 0)
      request.should_stop = [this, limit] { return progress_.seconds >= limit; };
    request.on_progress = [this](const PredictProgress& progress) { take(progress); };
    printer.text_of = [&](const ImageResult& frame) {
      return darknet::demo_frame(frame, rate_, average_rate_, flags.has("ext_output"));
    };
    printer.sums_up = false;

    const PredictResult result = printer.run(request);
    if (!result.skipped.empty()) program_.exit_code = bad_input;
    for (const VideoResult& done : result.videos) {
      if (done.drawing) program_.console.say("No window opens. The video is " + done.drawing->string());
    }
  }

  PredictRequest request;
  PredictionPrinter printer;
  std::optional<Path> video;  // if none, a camera

 private:
  void take(const PredictProgress& progress) {
    rate_ = static_cast<double>(progress.done - progress_.done) / (progress.seconds - progress_.seconds);
    average_rate_ = static_cast<double>(progress.done) / progress.seconds;
    progress_ = progress;
  }

  Program& program_;
  PredictProgress progress_;
  double rate_ = 0;  // of the last batch, in frames a second
  double average_rate_ = 0;
};

void run_valid(Program& program, PredictRequest& request) {
  check_task(program, request.model, true);
  ValidationList list = validation_list(request.data.value_or(""), program.options);
  darknet::ResultFiles files(list.format, program.flags.text("out").value_or(""), list.names,
                             darknet::ImageIds(list.images));
  const ProtectedFiles inputs = inputs_of(program);
  for (const auto& [name, text] : files.contents()) inputs.check(list.results / name, "a file of results");
  ensure_writable_folder(list.results);
  request.images = std::move(list.images);
  request.threshold = 0.001F;
  request.most_overlap = 0.6F;
  apply_filters(program.flags, request);
  request.on_image = [&](const ImageResult& image) { files.add(image); };
  predict(request, program.options);

  std::vector<Path> written;
  for (const auto& [name, text] : files.contents()) write_file(written.emplace_back(list.results / name), text);
  program.console.say("wrote the detections of " + std::to_string(request.images.size()) + " images into " +
                      list.results.string());
  if (program.json) program.print(files_as_json(written));
}

}  // namespace

void add_prediction(Program& program, CLI::App& parent, const std::string& name, const std::string& help) {
  const auto predicting = std::make_shared<Predicting>(program);
  PredictRequest& request = predicting->request;
  CLI::App& command =
      add_darknet_command(program, parent, name, help, [predicting, name] { predicting->run(name != "predict"); });
  if (name == "detect") {
    request.threshold = 0.24F;
    if (std::error_code absent; std::filesystem::exists("cfg/coco.data", absent)) request.data = "cfg/coco.data";
    request.data_is_a_guess = true;
  } else {
    add_path(command, "DATA", request.data, "A Darknet .data file, for the names")->required();
  }
  add_path(command, "MODEL", request.model, model_help)->required();
  add_path(command, "WEIGHTS", request.weights, "Trained weights")->required();
  add_path(command, "IMAGE", predicting->image, "If there is none, paths are read from standard input");
  add_predict_options(command, request, "predictions.jpg");
  command.footer(name == "predict"
                     ? "Darknet's flags: -t TOP, -i GPU"
                     : "Darknet's flags: -thresh T, -ext_output, -out FILE.json, -save_labels, -letter_box, -i GPU");
}

void add_demo(Program& program, CLI::App& detector) {
  const auto demo = std::make_shared<Demo>(program);
  CLI::App& command = add_darknet_command(program, detector, "demo", "Finds objects in a video, a stream or a camera",
                                          [demo] { demo->run(); });
  add_path(command, "DATA", demo->request.data, "A Darknet .data file, for the names")->required();
  add_path(command, "MODEL", demo->request.model, model_help)->required();
  add_path(command, "WEIGHTS", demo->request.weights, "Trained weights")->required();
  add_path(command, "VIDEO", demo->video, "A file or a URL. If there is none, the camera of -c");
  add_path(command, "--names", demo->request.names, "The classes' names (those of DATA)");
  add_jsonl_option(command, demo->printer.jsonl);
  command.footer(
      "Darknet's flags: -out_filename FILE.mp4, -dont_show, -thresh T, -ext_output, -c CAMERA, -time_limit_sec N");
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

}  // namespace snugnet::cli
