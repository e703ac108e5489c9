#include "api/predict_job.hpp"

#include <fmt/core.h>

#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "data/lent_images.hpp"
#include "video/reader.hpp"
#include "video/writer.hpp"

namespace snugnet {
namespace {

class PredictJob {
 public:
  PredictJob(const PredictRequest& request, const Sources& sources, LoadedModel& model, Selection selection,
             std::optional<DrawingPaths> drawings, Warn warn)
      : request_(request),
        sources_(sources),
        model_(model),
        inference_(model.inference()),
        selection_(std::move(selection)),
        drawings_(std::move(drawings)),
        warn_(std::move(warn)),
        images_{.total = sources.size() - sources.videos() + std::ssize(request.pixels)} {}

  PredictResult run() {
    for (const SkippedInput& fault : sources_.faults()) skip(fault);
    for (int64_t index = 0; index < sources_.size() && !stops(); ++index) {
      const Source source = sources_[index];
      source.origin.is_video ? run_video(source) : queue({source});
    }
    for (int64_t index = 0; index < std::ssize(request_.pixels) && !stops(); ++index)
      queue(
          {.source = {.origin = {std::ssize(request_.images) + index}}, .view = checked_view(request_.pixels[index])});
    run_queue();
    if (!has_results_ && !result_.skipped.empty() && !result_.stopped)
      throw InputError(fmt::format("none of the {} inputs could be read", with_thousands(std::ssize(result_.skipped))));
    while (request_.next_image && !stops() && run_next_image()) continue;
    return std::move(result_);
  }

 private:
  struct Queued {
    Source source;
    ImageView view;
    Image image;  // as it was decoded, and then as it is drawn
    std::optional<InputError> fault;
    ImageResult result;
  };

  bool stops() { return result_.stopped = request_.should_stop && request_.should_stop(); }

  void queue(Queued image) {
    queue_.push_back(std::move(image));
    if (std::ssize(queue_) == inference_.batch()) run_queue();
  }

  void run_queue() {
    std::vector<Queued> batch = std::exchange(queue_, {});
    if (batch.empty()) return;
    const Stopwatch watch;
    run_images(batch);
    for (Queued& image : batch) image.fault ? skip(image.source, *image.fault) : deliver(std::move(image.result));
    images_.done += std::ssize(batch);
    images_.seconds += watch.seconds();
    if (request_.on_progress) request_.on_progress(images_);
  }

  bool run_next_image() {
    const std::optional<Path> path = request_.next_image();
    if (!path) return false;
    try {
      Queued image = {{*path}};
      run_images({&image, 1});
      if (image.fault) throw InputError(*image.fault);
      deliver(std::move(image.result));
    } catch (const InputError& fault) {
      if (!request_.on_fault) throw;
      request_.on_fault(fault);
    }
    return true;
  }

  /// Gives each its result or its fault.
  void run_images(std::span<Queued> batch) {
    inference_.side_by_side(std::ssize(batch), [&](int64_t index) {
      Queued& each = batch[index];
      try {
        if (each.view.pixels.empty()) each.view = each.image = read(each.source, inference_.shape().channels);
      } catch (const InputError& fault) {
        each.fault = fault;
      }
    });
    std::vector<Queued*> sound;
    std::vector<ImageView> views;
    for (Queued& each : batch) {
      if (!each.fault) views.push_back(sound.emplace_back(&each)->view);
    }
    model_.predict(views, selection_, [&](int64_t index, tasks::Prediction prediction) {
      Queued& each = *sound[index];
      each.result = from(each.source, std::move(prediction.result));
      if (!drawings_) return;
      each.result.drawing = drawings_->for_image(each.source, each.view.shape.size());
      if (each.image.shape.channels != 3)
        each.image = each.source.path.empty() ? LentImages(views).read(index, 3) : read(each.source, 3);
      prediction.draw(each.image);
    });
    if (!drawings_) return;
    inference_.side_by_side(std::ssize(sound), [&](int64_t index) {
      write_image(sound[index]->result.drawing.value_or(""), sound[index]->image);
    });
  }

  void run_video(const Source& source) {
    run_queue();
    VideoResult done = {source.name()};
    if (drawings_) done.drawing = drawings_->for_video(source);
    const std::optional<InputError> fault = run_frames(source, done);
    if (done.frames > 0) result_.videos.push_back(std::move(done));
    if (fault) skip(source, *fault);
  }

  /// The frames before a fault still count, and are drawn.
  std::optional<InputError> run_frames(const Source& source, VideoResult& done) {
    std::optional<video::Reader> reader;
    std::optional<video::Writer> writer;
    std::optional<InputError> fault;
    const auto next = [&](video::Frame& frame) {
      try {
        if (!reader) reader.emplace(source.path, warn_, [this] { return stops(); });
        return reader->next(frame);
      } catch (const InputError& failure) {
        fault = failure;
        return false;
      }
    };
    Stopwatch watch;
    std::vector<video::Frame> frames(inference_.batch());
    for (bool has_more = true; has_more && !stops();) {
      std::vector<ImageView> views;
      while (views.size() < frames.size() && (has_more = next(frames[views.size()])))
        views.emplace_back(frames[views.size()].image);
      if (views.empty()) break;
      if (done.frames == 0) watch = {};  // a stream may take seconds to start
      if (done.drawing && !writer) writer.emplace(*done.drawing, frames.front(), reader->claims().frame_rate);
      model_.predict(views, selection_, [&](int64_t index, tasks::Prediction prediction) {
        if (writer) {
          prediction.draw(frames[index].image);
          writer->write(frames[index]);
        }
        ImageResult result = from(source, std::move(prediction.result));
        result.drawing = done.drawing;
        result.frame = done.frames++;
        result.time = frames[index].time;
        deliver(std::move(result));
      });
      if (request_.on_progress)
        request_.on_progress({done.path, done.frames, reader->claims().frames, watch.seconds()});
    }
    if (writer) writer->finish();
    return fault;
  }

  Image read(const Source& source, int64_t channels) const {
    return read_image(source.path, channels,
                      request_.ignore_orientation ? Orientation::as_stored : Orientation::as_viewed);
  }

  static ImageResult from(const Source& source, ImageResult result) {
    result.path = source.name();
    result.input = source.origin.input;
    return result;
  }

  void deliver(ImageResult result) {
    has_results_ = true;
    request_.on_image ? request_.on_image(result) : result_.images.push_back(std::move(result));
  }

  void skip(const Source& source, const InputError& fault) {
    const Source::Origin& origin = source.origin;
    const Location list = origin.line > 0 ? Location{request_.images[origin.input], origin.line} : Location{};
    skip({source.name(), located(list, fault.what()), origin.named});
  }

  void skip(SkippedInput input) {
    const bool is_all = sources_.size() + sources_.faults().size() + request_.pixels.size() == 1 && !has_results_;
    if (is_all || (input.named && !request_.skip_bad_images)) throw InputError(input.error);
    input.error.resize(std::min(input.error.rfind("\n  "), input.error.size()));  // a mend for each would be noise
    warn_(input.error);
    result_.skipped.push_back(std::move(input));
  }

  const PredictRequest& request_;
  const Sources& sources_;
  LoadedModel& model_;
  const Inference& inference_;
  Selection selection_;
  std::optional<DrawingPaths> drawings_;
  Warn warn_;
  std::vector<Queued> queue_;
  PredictProgress images_;
  PredictResult result_;
  bool has_results_ = false;
};

}  // namespace

PredictResult run_predictions(const PredictRequest& request, const Sources& sources, LoadedModel& model,
                              const Selection& selection, std::optional<DrawingPaths> drawings, const Warn& warn) {
  return PredictJob(request, sources, model, selection, std::move(drawings), warn).run();
}

}  // namespace snugnet
