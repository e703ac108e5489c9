#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "api/inputs.hpp"
#include "base/output.hpp"
#include "base/text.hpp"
#include "formats/onnx/encoding.hpp"
#include "formats/onnx/translation.hpp"
#include "train/class_names.hpp"
#include "train/protected_files.hpp"
#include "train/weights_files.hpp"

namespace snugnet {
namespace {

void check_destination(const ExportRequest& request) {
  ProtectedFiles({request.model, request.weights, request.names}).check(request.out, "OUT");
  if (lower_case(request.out.extension().string()) != ".onnx" || is_directory(request.out)) {
    throw InputError({request.out.string()}, "OUT is not the name of an .onnx file",
                     fmt::format("Give one such as {}.onnx.", request.model.stem().string()));
  }
}

void check_size(const Path& model, Bytes bytes) {
  if (bytes <= onnx::most_model_bytes) return;
  throw InputError({model.string()},
                   fmt::format("it takes {}, and an ONNX file holds under 2 GiB", format_bytes(bytes)),
                   "Use fewer filters or outputs, or a smaller width and height.");
}

Bytes weight_bytes(const Network& network) {
  int64_t values = 0;
  for (const WeightCounts& counts : weight_counts(network)) values += counts.kernel + counts.bias;
  return values * static_cast<Bytes>(sizeof(float));
}

/// What the program round the graph must know to predict as predict() does.
onnx::Metadata metadata_of(const Model& model, const TrainedModel& trained, const ExportRequest& request,
                           const Options& options) {
  const Network& network = model.network;
  const tasks::Task& task = tasks::task_of(network);
  onnx::Metadata metadata = task.export_metadata(model);
  metadata["answers"] = task.traits.outputs;
  metadata["pixels"] = network.input.channels == 1 ? "grey, 0 to 1" : "RGB, 0 to 1";
  if (has_class_names(task, request.names, options.warn)) {
    metadata["names"] =
        nlohmann::json(class_names(request.names, trained, request.weights, network.classes(), options.note)).dump();
  }
  return metadata;
}

ExportedTensor described(const onnx::Port& port) { return {port.name, port.shape}; }

}  // namespace

ExportResult export_onnx(const ExportRequest& request, const Options& options) {
  check_destination(request);
  if (const std::string precision = lower_case(options.precision); precision != "auto" && precision != "fp32")
    options.warn("an exported model is always in fp32, so --precision has no effect");
  const TrainedModel trained = read_trained_model(request.model, request.weights, options);
  const Model model = parse_model_with_head(trained.source, options.warn);
  check_size(request.model, weight_bytes(model.network));
  const onnx::Metadata metadata = metadata_of(model, trained, request, options);
  const onnx::Graph graph = onnx::translate(model.network, read_whole_weights(request.weights, model.network));
  const std::string bytes = onnx::encode(graph, metadata);
  check_size(request.model, std::ssize(bytes));
  ensure_writable_file(request.out);
  write_file(request.out, bytes);

  ExportResult result = {request.out, std::ssize(bytes), onnx::opset, described(graph.input()), {}, metadata};
  for (const onnx::Port& output : graph.outputs()) result.outputs.push_back(described(output));
  return result;
}

}  // namespace snugnet
