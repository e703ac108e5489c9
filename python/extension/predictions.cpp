// Predictions cross as tuples, and pixels where they lie: a frame has no time for JSON or for copies.

#include <algorithm>
#include <cmath>

#include "arguments.hpp"
#include "video/address.hpp"

namespace snugnet::python {
namespace {

/// The pixels of a memoryview of bytes, height by width or height by width by channels. It must outlive this object.
class Pixels {
 public:
  explicit Pixels(nb::handle view) {
    if (!PyMemoryView_Check(view.ptr())) throw nb::type_error("pixels come as a memoryview");
    const Py_buffer& buffer = *PyMemoryView_GET_BUFFER(view.ptr());
    const bool has_channels = buffer.ndim == 3;
    first_ = static_cast<const uint8_t*>(buffer.buf);
    image_ = {{}, buffer.shape[0], buffer.shape[1], has_channels ? buffer.shape[2] : 1};
    row_step_ = buffer.strides[0];
    pixel_step_ = buffer.strides[1];
    channel_step_ = has_channels ? buffer.strides[2] : 1;
    if (image_.channels == 3 && channel_step_ == -1) {  // OpenCV's frame[..., ::-1]
      image_.bgr = true;
      first_ -= 2;
      channel_step_ = 1;
    }
  }

  /// Copies them only if they have gaps, as a crop has. It needs no GIL.
  ImageInMemory packed() {
    const int64_t row_bytes = image_.width * image_.channels;
    const auto bytes = static_cast<size_t>(image_.height * row_bytes);
    const bool rows_are_packed = channel_step_ == 1 && pixel_step_ == image_.channels;
    image_.bytes = {first_, bytes};
    if (rows_are_packed && row_step_ == row_bytes) return image_;
    copy_.resize(bytes);
    uint8_t* to = copy_.data();
    for (int64_t y = 0; y < image_.height; ++y) {
      const uint8_t* row = first_ + y * row_step_;
      to = rows_are_packed ? std::copy_n(row, row_bytes, to) : gather(row, to);
    }
    image_.bytes = copy_;
    return image_;
  }

 private:
  uint8_t* gather(const uint8_t* row, uint8_t* to) const {
    const auto [width, channels] = std::pair(image_.width, image_.channels);
    const auto [pixel_step, channel_step] = std::pair(pixel_step_, channel_step_);  // a byte's store may alias members
    for (int64_t x = 0; x < width; ++x) {
      for (int64_t channel = 0; channel < channels; ++channel) *to++ = row[x * pixel_step + channel * channel_step];
    }
    return to;
  }

  ImageInMemory image_;
  const uint8_t* first_;
  int64_t row_step_, pixel_step_, channel_step_;
  std::vector<uint8_t> copy_;
};

/// As the JSON has it.
double six_digits(double value) { return std::round(value * 1e6) / 1e6; }

nb::dict fields_of(const ImageResult& image) {
  nb::list objects;
  nb::list classes;
  nb::list joints;
  for (const auto& [class_id, name, confidence, box] : image.objects) {
    objects.append(
        nb::make_tuple(class_id, name, six_digits(confidence),
                       nb::make_tuple(six_digits(box[0]), six_digits(box[1]), six_digits(box[2]), six_digits(box[3]))));
  }
  for (const auto& [class_id, name, confidence] : image.classes)
    classes.append(nb::make_tuple(class_id, name, six_digits(confidence)));
  for (const auto& [x, y] : image.joints) joints.append(nb::make_tuple(six_digits(x), six_digits(y)));

  nb::dict fields;
  const bool is_url = image.frame && !video::scheme_of(image.path.native()).empty();  // which pathlib would spoil
  fields["path"] = image.path.empty() || is_url ? nb::none() : nb::cast(image.path);
  fields["width"] = image.width;
  fields["height"] = image.height;
  fields["objects"] = objects;
  fields["classes"] = classes;
  fields["joints"] = joints;
  if (is_url) fields["url"] = to_python(image.path.native());
  if (image.drawing) fields["drawing"] = *image.drawing;
  if (image.frame) {
    fields["frame"] = *image.frame;
    fields["time"] = six_digits(image.time);
  }
  fields["_text"] = to_python(as_text(image));
  return fields;
}

void report_to(nb::handle arguments, PredictRequest& request) {
  request.on_image = [arguments](const ImageResult& image) {
    const nb::gil_scoped_acquire held;
    arguments.attr("on_image")(image.input, fields_of(image));
  };
  request.on_progress = [arguments](const PredictProgress& progress) {
    const nb::gil_scoped_acquire held;
    arguments.attr("on_progress")(progress.done, progress.total, to_python(progress_line(progress)));
  };
  request.should_stop = [arguments] {
    heed_signals();
    const nb::gil_scoped_acquire held;
    return nb::cast<bool>(arguments.attr("should_stop")());
  };
}

void predict_job(nb::handle arguments, const nb::list& views) {
  const Options options = options_from(arguments);
  PredictRequest request;
  take(arguments, "model", request.model);
  take(arguments, "weights", request.weights);
  take(arguments, "files", request.images);
  take(arguments, "threshold", request.threshold);
  take(arguments, "nms", request.most_overlap);
  take(arguments, "top", request.top);
  take(arguments, "names", request.names);
  take(arguments, "out", request.out);
  take(arguments, "skip_bad_images", request.skip_bad_images);
  take(arguments, "ignore_orientation", request.ignore_orientation);
  report_to(arguments, request);
  std::vector<Pixels> arrays;
  for (const nb::handle view : views) arrays.emplace_back(view);
  without_gil([&] {
    for (Pixels& array : arrays) request.pixels.push_back(array.packed());
    predict(request, options);
  });
}

Predictor load(nb::handle arguments) {
  const Options options = options_from(arguments);
  PredictorRequest request;
  take(arguments, "model", request.model);
  take(arguments, "weights", request.weights);
  take(arguments, "names", request.names);
  take(arguments, "batch", request.batch);
  take(arguments, "ignore_orientation", request.ignore_orientation);
  return without_gil([&] { return Predictor(request, options); });
}

/// Each image is a path or a memoryview.
nb::list predict_with(const Predictor& predictor, const nb::list& images, float threshold, std::optional<float> nms,
                      int64_t top) {
  std::vector<Predictor::Input> inputs(images.size());
  std::vector<std::optional<Pixels>> arrays(images.size());
  for (size_t index = 0; index < images.size(); ++index) {
    const nb::object image = images[index];
    if (PyMemoryView_Check(image.ptr())) {
      arrays[index].emplace(image);
    } else {
      inputs[index] = nb::cast<std::filesystem::path>(image);
    }
  }
  const std::vector<ImageResult> results = without_gil([&] {
    for (size_t index = 0; index < arrays.size(); ++index) {
      if (std::optional<Pixels>& array = arrays[index]) inputs[index] = array->packed();
    }
    return predictor.predict(inputs, {threshold, nms, top});
  });
  nb::list found;
  for (const ImageResult& result : results) found.append(fields_of(result));
  return found;
}

}  // namespace

void add_predictions(nb::module_& core) {
  core.def("predict", predict_job);
  nb::class_<Predictor>(core, "Predictor")
      .def_static("load", load, nb::keep_alive<0, 1>())  // its options hold a handle of the arguments
      .def("predict", predict_with, nb::arg("images"), nb::arg("threshold"), nb::arg("nms").none(), nb::arg("top"))
      .def("names", &Predictor::names)
      .def("plan", [](const Predictor& predictor) { return report(predictor.plan()); });
}

}  // namespace snugnet::python
