#include "api/loaded_model.hpp"

#include <fmt/core.h>

#include "api/inputs.hpp"
#include "base/text.hpp"
#include "data/lent_images.hpp"
#include "train/device_weights.hpp"
#include "train/weights_files.hpp"

namespace snugnet {
namespace {

/// Here "auto" means exact fp32, so that every device finds the same objects.
JobSettings prediction_settings(const Options& options) {
  JobSettings settings = job_settings(options);
  if (lower_case(options.precision) == "auto") {
    settings.precision = "fp32";
    settings.deterministic = true;
  }
  return settings;
}

Executor& start_with_weights(Job& job, const Path& file) {
  job.require_fit();
  const Weights weights = read_whole_weights(file, job.model().network);
  Executor& executor = job.start();
  upload_weights(executor, weights);
  return executor;
}

}  // namespace

LoadedModel::LoadedModel(const Model& model, const Path& weights, std::vector<std::string> names, int64_t most_images,
                         const Options& options)
    : names_(std::move(names)),
      job_(Job::for_inference(model, open_device(prediction_settings(options)), most_images)),
      executor_(start_with_weights(job_, weights)),
      workers_(std::min(most_images, usable_cores())),
      inference_(executor_, workers_) {}

void LoadedModel::predict(std::span<const ImageView> images, const Selection& selection,
                          const tasks::OnPrediction& take) {
  // A thread that is new to CUDA is on GPU 0, and would open it. This makes it choose ours.
  if (std::exchange(last_thread_, std::this_thread::get_id()) != std::this_thread::get_id())
    executor_.backend().in_stream(nullptr, [] {});
  const tasks::Decoding decoding = {names_, selection.threshold, selection.most_overlap, selection.top,
                                    selection.skips_class};
  tasks::task_of(job_.model().network).predict(inference_, job_.model(), LentImages(images), decoding, take);
}

void check_selection(const Selection& selection) {
  if (!(selection.most_overlap.value_or(0) >= 0))
    throw InputError("the overlap of two boxes is a fraction from 0 to 1");
  if (selection.top < 1) throw InputError("--top counts from 1");
}

ImageView checked_view(const ImageInMemory& image) {
  const auto fault = [&image](std::string_view cause, std::string_view mend = {}) {
    return InputError(fmt::format("an image of height {}, width {} and {} channels {}", image.height, image.width,
                                  image.channels, cause),
                      mend);
  };
  const auto& [bytes, height, width, channels, bgr] = image;
  if (channels != 1 && channels != 3)
    throw fault("is neither grey nor RGB", "Put the channels last, and leave out any alpha channel.");
  if (height < 1 || width < 1) throw fault("has no pixels");
  if (height > most_image_pixels / width)
    throw fault(fmt::format("is past the limit of {} pixels", with_thousands(most_image_pixels)),
                "Scale it down first.");
  if (std::ssize(bytes) != height * width * channels) {
    throw fault(fmt::format("takes {} bytes, but {} were given", height * width * channels, bytes.size()),
                "Give one byte for each value, with no gaps between the rows.");
  }
  return {{channels, height, width}, bytes, bgr};
}

}  // namespace snugnet
