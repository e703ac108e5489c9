#include "train/detector.hpp"

#include <algorithm>

#include "data/fit_image.hpp"
#include "metrics/suppression.hpp"

namespace snugnet {

Detector::Detector(Executor& executor, const Model& model, Workers& workers)
    : executor_(executor),
      model_(model),
      workers_(workers),
      pass_(executor.step().inference),
      images_(executor.backend().allocate_staging(pass_.images.extent())),
      boxes_(executor.backend().allocate_staging(pass_.boxes.extent())) {}

std::vector<Detection> Detector::read_boxes(int64_t image, float threshold, const Box& placement) const {
  const int64_t classes = model_.network.classes();
  const float* first = reinterpret_cast<const float*>(boxes_.get()) + image * pass_.boxes.pitch;
  std::vector<Detection> candidates;
  for (const float* slot = first; slot < first + pass_.boxes.pitch; slot += value_first_class + classes) {
    if (slot[value_object] <= threshold) continue;
    const Box box = to_original({slot[value_x], slot[value_y], slot[value_width], slot[value_height]}, placement);
    if (!std::isfinite(box.x + box.y + box.area())) continue;
    for (int32_t class_id = 0; class_id < classes; ++class_id) {
      const float confidence = slot[value_object] * slot[value_first_class + class_id];
      if (confidence > threshold) candidates.push_back({box, class_id, confidence});
    }
  }
  return suppress_overlaps(std::move(candidates), model_.recipe.suppression);
}

void Detector::detect(int64_t count, const std::function<Path(int64_t)>& path_of, float threshold,
                      const std::function<void(int64_t, std::vector<Detection>)>& found) {
  const int64_t at_once = pass_.images.images;
  const Shape shape = pass_.images.shape;
  const Bytes image_bytes = pass_.images.extent() / at_once;
  std::vector<Box> placements(at_once);
  std::vector<std::vector<Detection>> detections(at_once);
  for (int64_t first = 0; first < count; first += at_once) {
    const int64_t images = std::min(at_once, count - first);
    const auto load = [&](int64_t image) {
      const std::span pixels(reinterpret_cast<uint8_t*>(images_.get()) + image * image_bytes, image_bytes);
      const Image original = read_image(path_of(first + image), shape.channels);
      placements[image] = fit_image(original, shape.size(), model_.recipe.letterbox, pixels);
    };
    const auto read = [&](int64_t image) { detections[image] = read_boxes(image, threshold, placements[image]); };

    workers_.for_each(images, load).get();
    executor_.upload(pass_.images, images_.get());
    executor_.run(pass_.infer);
    executor_.download(pass_.boxes, boxes_.get());
    executor_.wait();
    workers_.for_each(images, read).get();
    for (int64_t image = 0; image < images; ++image) found(first + image, std::move(detections[image]));
  }
}

DetectionScore Detector::score(const DetectionSet& set, float threshold) {
  constexpr float least_confidence = 0.005F;  // Darknet's
  DetectionScorer scorer(model_.network.classes());
  detect(
      set.size(), [&](int64_t index) { return set.image_path(index); }, least_confidence,
      [&](int64_t index, const std::vector<Detection>& detections) {
        scorer.add_image(detections, set.truths(index));
      });
  return scorer.score(threshold);
}

}  // namespace snugnet
