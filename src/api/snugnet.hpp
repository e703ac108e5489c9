#pragma once

// Snugnet's public interface: this header, the results that it includes, and the exceptions of base/error.hpp.

#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <variant>

#include "api/check_results.hpp"
#include "api/plan_results.hpp"
#include "api/results.hpp"
#include "base/error.hpp"

#pragma GCC visibility push(default)  // all that the shared library exports

namespace snugnet {

/// What every job takes. Each field is the command-line option of the same name.
struct Options {
  std::string device = "auto";     // auto, cpu, cuda or cuda:N
  std::string precision = "auto";  // auto, fp32, bf16 or fp16
  std::optional<int64_t> memory;   // bytes
  std::optional<int64_t> host_memory;
  std::optional<std::string> card;  // only for forecasts
  std::optional<uint64_t> seed;     // if none: 0 where deterministic, else a fresh one
  bool deterministic = false;
  std::vector<std::pair<std::string, std::string>> overrides;  // --set
  Warn warn = [](const std::string&) {};
  /// plan() and check() count a rank for each. Ranks on one machine take them in turn; a lone process takes the first.
  std::vector<int> gpus;
  /// Hears what was chosen on the user's behalf, such as the size that a run stored.
  Warn note = [](const std::string&) {};
  /// For forecasts: a data set that the model follows, as it would in train().
  std::optional<std::filesystem::path> planned_data;
};

/// What training this model would take. A plan that does not fit is a result, not an exception.
PlanResult plan(const std::filesystem::path& model, const Options& options = {});

/// The same for running it on one image.
PlanResult plan_inference(const std::filesystem::path& model, const Options& options = {});

/// Whose memory to forecast. Each field is the command-line option of the same name.
struct PlanRequest {
  std::filesystem::path model;
  std::string
      framework;      // snugnet, darknet, darknet-pjreddie or darknet-hank; if empty, Snugnet and AlexeyAB's Darknet
  std::string build;  // half, cudnn or plain; if empty, half, but plain for pjreddie's
  bool map = false;
  bool inference = false;
};

/// What Darknet would take on Options::card, or else on this machine's GPU. It needs none.
DarknetResult plan_darknet(const PlanRequest& request, const Options& options = {});

/// plan() and plan_darknet() together. Under the device "cpu", Snugnet alone.
Comparison compare(const PlanRequest& request, const Options& options = {});

/// compare(), and the figures behind it. It takes some seconds, since it plans for several budgets.
Profile profile(const PlanRequest& request, const Options& options = {});

struct SweepRequest {
  PlanRequest plan;  // its model is not read
  std::vector<std::filesystem::path> models;
  /// Keys as for Options::overrides, or `size` with values like 416 and 640x352. There is a row for each combination.
  std::vector<std::pair<std::string, std::vector<std::string>>> sweeps;
};

/// A table of the least memory that works.
SweepResult sweep(const SweepRequest& request, const Options& options = {});

struct FitRequest {
  PlanRequest plan;           // an empty framework is Snugnet
  std::string vary;           // subdivisions, size or mini-batch; if empty, subdivisions, but size for inference
  double max_slowdown = 1.3;  // for Snugnet
  std::optional<std::filesystem::path> write;  // a copy of the model, with the result and the overrides in it
};

/// The most demanding setting that fits. Throws DoesNotFit if none does.
FitResult fit(const FitRequest& request, const Options& options = {});

/// The catalogue behind Options::card.
std::vector<CardInfo> cards();

/// The built-in models, each planned under these options.
std::vector<ModelInfo> models(const Options& options = {});

/// What the model predicts: "boxes", "classes" or "joints".
std::string answers_of(const std::filesystem::path& model, const Options& options = {});

struct TrainRequest {
  std::filesystem::path data;                    // a data set's folder, data.yaml or COCO JSON; or a .data file
  std::filesystem::path model;                   // a built-in model's name, or a file; if empty, one for the data
  std::optional<std::filesystem::path> weights;  // to start from
  std::optional<std::filesystem::path> out;      // the folder for checkpoints, in place of the .data file's
  bool resume = false;                           // prefer the last checkpoint to `weights`
  bool clear = false;                            // start the schedule afresh, whatever `weights` has seen
  bool allow_missing_labels = false;

  // All optional. An exception from any of them ends the run.
  std::function<void(const PlanResult&)> on_start;
  std::function<void(const Progress&)> on_iteration;
  std::function<void(int64_t iteration, const EvalResult&)> on_validation;
  std::function<void(const std::string&)> on_note;  // in place of Options::note
  std::function<void(const std::filesystem::path&)> on_save;

  bool fine_tune = false;  // as `clear`, and `weights` may be for another count of classes
  bool validate = true;    // if there is a validation set
  std::optional<int64_t> validation_epochs;
  float threshold = 0.25F;  // these two as in EvalRequest
  float iou_threshold = 0.5F;
  std::vector<std::filesystem::path> charts;     // a .png or .jpg of loss and score is kept up to date in each
  std::optional<std::filesystem::path> samples;  // a folder for pictures of the first samples, with their targets
  bool must_validate = false;                    // where a .data file names no validation list, on its training list
  /// Is asked after each iteration. Once it says yes it must go on saying so, and the run saves and returns.
  std::function<bool()> should_stop;
  bool skip_bad_images = false;     // leave out those that are missing or damaged
  bool ignore_orientation = false;  // read images as they are stored, whatever their EXIF data says
  std::function<void(const CheckProgress&)> on_check;
  /// Share the work with the processes that mpirun started with this one, which must all make the same request.
  /// Those but the first call only `on_start`. After an exception, the process must exit.
  bool with_ranks = false;
  bool counts_absent_classes = false;  // as in EvalRequest
  std::optional<int64_t> save_every;   // in place of the .data file's `saveweights`
  // A built-in model's backbone starts from weights that are downloaded once, unless one of these or `weights` is
  // given.
  bool from_scratch = false;
  std::optional<std::filesystem::path> pretrained;  // a folder with timm's model.safetensors, or such a file
};

TrainResult train(const TrainRequest& request, const Options& options = {});

/// All that train() would refuse or warn of, and a summary of the data. A fault is a result, not an exception.
CheckResult check(const TrainRequest& request, const Options& options = {});

/// Examines this machine, and trains a tiny model on Options::device; under "auto", on every device.
DoctorResult doctor(const Options& options = {});

struct EvalRequest {
  std::filesystem::path data;
  std::filesystem::path model;  // if empty, the one that the run of `weights` stored
  std::filesystem::path weights;
  float threshold = 0.25F;  // for the counts of true and false positives
  bool allow_missing_labels = false;
  float iou_threshold = 0.5F;    // above it, a box has found its object
  int64_t recall_points = 0;     // 11 as in VOC 2007, 101 as in COCO; 0: the area under the whole curve
  bool skip_bad_images = false;  // these two as in TrainRequest
  bool ignore_orientation = false;
  bool counts_absent_classes = false;         // Darknet's rule: a class without a box adds an AP of 0 to the mean
  std::optional<std::filesystem::path> html;  // for a page with the curves, the confusion matrix and the worst images
};

EvalResult evaluate(const EvalRequest& request, const Options& options = {});

/// An image in the caller's memory.
struct ImageInMemory {
  std::span<const uint8_t> bytes;  // rows from the top, with no gaps
  int64_t height = 0;
  int64_t width = 0;
  int64_t channels = 3;  // grey, or RGB interleaved
  bool bgr = false;      // blue comes first, as in OpenCV
};

struct PredictRequest {
  std::filesystem::path model;  // may be empty, as in EvalRequest
  std::filesystem::path weights;
  /// Each is an image, a video, a folder of those, a list of them, a glob, a camera's device, or a stream's URL.
  std::vector<std::filesystem::path> images;
  float threshold = 0.25F;
  std::optional<std::filesystem::path> names;  // if none: the run's, or a fitting .names file beside the model
  std::optional<std::filesystem::path> out;    // a folder for drawings, or one input's .png, .jpg or .mp4
  std::optional<std::filesystem::path> data;   // a .data file, for its names and its `top`
  std::optional<int64_t> top;                  // how many of a classifier's best guesses; if none, 5
  std::optional<float> most_overlap;           // of two boxes of one class; if none, the model's

  // All optional.
  /// Is asked for an image after `images`, and again once that is done, until it gives none. Their drawings
  /// replace each other if `out` is a picture.
  std::function<std::optional<std::filesystem::path>()> next_image;
  /// Takes the fault of such an image, which then does not end the job.
  std::function<void(const InputError&)> on_fault;
  /// Takes each prediction as it comes, in place of the result.
  std::function<void(const ImageResult&)> on_image;

  bool ignore_orientation = false;    // as in TrainRequest
  std::vector<ImageInMemory> pixels;  // come after `images`, with empty paths
  bool data_is_a_guess = false;       // `data` counts only if it fits the model, and the run stored no names
  std::function<bool(int class_id)> skips_class;  // a detector's objects of such a class are left out

  /// What is found through a folder, a list or a glob and cannot be read is always skipped, with a warning. With this,
  /// so is what `images` itself names. It is still an InputError if nothing can be read.
  bool skip_bad_images = false;
  bool all_are_videos = false;  // whatever the names in `images` end in
  std::function<void(const PredictProgress&)> on_progress;
  /// Is asked between batches, and while a stream is silent. Once it says yes it must go on saying so, and the job
  /// finishes its drawings and returns.
  std::function<bool()> should_stop;
  /// Files that the caller is about to write. It is an InputError if one is among the inputs.
  std::vector<std::filesystem::path> other_outputs;
};

/// Here the precision "auto" means exact fp32, so that every device gives the same detections.
PredictResult predict(const PredictRequest& request, const Options& options = {});

struct PredictorRequest {
  std::filesystem::path model;  // these as in PredictRequest
  std::filesystem::path weights;
  std::optional<std::filesystem::path> names;
  bool ignore_orientation = false;
  int64_t batch = 1;  // the most images that the device takes at once. Fewer take as long as that many
};

/// Which of a model's outputs are reported. The fields are as in PredictRequest.
struct Selection {
  float threshold = 0.25F;
  std::optional<float> most_overlap;
  int64_t top = 5;
  std::function<bool(int class_id)> skips_class;
};

/// A model that is loaded once, and holds its device's memory for as long as it lives. It gives what predict() gives.
/// Calls from several threads take turns.
///
///   const Predictor predictor({.weights = "backup/yolov4-tiny_best.weights"});
///   const ImageResult found = predictor.predict(ImageInMemory{frame, 480, 640}, {.threshold = 0.5F});
class Predictor {
 public:
  using Input = std::variant<std::filesystem::path, ImageInMemory>;

  explicit Predictor(const PredictorRequest& request, const Options& options = {});
  Predictor(Predictor&&) noexcept;
  Predictor& operator=(Predictor&&) noexcept;
  ~Predictor();

  ImageResult predict(const Input& image, const Selection& selection = {}) const;
  std::vector<ImageResult> predict(std::span<const Input> images, const Selection& selection = {}) const;

  /// Of the classes.
  const std::vector<std::string>& names() const;
  /// Its device, precision, size and memory.
  const PlanResult& plan() const;

 private:
  struct __attribute__((visibility("hidden"))) State;

  std::unique_ptr<State> state_;
};

struct ExportRequest {
  std::filesystem::path model;  // may be empty, as in EvalRequest
  std::filesystem::path weights;
  std::filesystem::path out;                   // an .onnx file, or for export_model() a .safetensors one
  std::optional<std::filesystem::path> names;  // as in PredictRequest
};

/// Writes what predict() computes, from resized images up to the suppression of overlapping boxes. It needs no device.
ExportResult export_onnx(const ExportRequest& request, const Options& options = {});

/// That, or the weights by name, as the ending of `out` says.
ExportResult export_model(const ExportRequest& request, const Options& options = {});

struct BenchRequest {
  std::filesystem::path model;
  std::optional<int64_t> iterations;  // if none: as many as take about three seconds
  bool breakdown = false;             // also time each kind of kernel
};

/// Trains at the largest size on generated images, with 20 boxes each for a detector.
BenchResult bench(const BenchRequest& request, const Options& options = {});

struct PartialRequest {
  std::filesystem::path model;
  std::filesystem::path weights;
  std::filesystem::path out;
  int64_t layers = 0;
};

/// Writes the weights of a model's first layers, as a start for other models.
void write_partial(const PartialRequest& request, const Options& options = {});

struct AnchorRequest {
  std::filesystem::path data;
  int64_t count = 5;
  int64_t width = 0;  // of the model's input, or for [region] of its grid
  int64_t height = 0;
  bool allow_missing_labels = false;
};

/// The anchors that best fit the boxes of the training set.
AnchorResult find_anchors(const AnchorRequest& request, const Options& options = {});

ValidationList validation_list(const std::filesystem::path& data, const Options& options = {});

}  // namespace snugnet

#pragma GCC visibility pop
