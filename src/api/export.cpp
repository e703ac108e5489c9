#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "api/inputs.hpp"
#include "base/output.hpp"
#include "base/text.hpp"
#include "formats/onnx/encoding.hpp"
#include "formats/onnx/translation.hpp"
#include "formats/safetensors/weights.hpp"
#include "train/class_names.hpp"
#include "train/protected_files.hpp"
#include "train/weights_files.hpp"

namespace snugnet {
namespace {

bool ends_in(const Path& path, std::string_view ending) { return lower_case(path.extension().string()) == ending; }

/// Checks OUT, which must have this ending, and reads the model.
TrainedModel begin_export(const ExportRequest& request, const Options& options, std::string_view ending) {
  ProtectedFiles({request.model, request.weights, request.names}).check(request.out, "OUT");
  if (!ends_in(request.out, ending) || is_directory(request.out)) {
    throw InputError({request.out.string()}, "OUT is not the name of an .onnx file",
                     fmt::format("Give one such as {0}.onnx, or {0}.safetensors for the weights alone.",
                                 (request.model.empty() ? request.weights : request.model).stem().string()));
  }
  if (const std::string precision = lower_case(options.precision); precision != "auto" && precision != "fp32")
    options.warn("an exported model is always in fp32, so --precision has no effect");
  return read_trained_model(request.model, request.weights, options);
}

void check_size(const Path& model, Bytes bytes) {
  if (bytes <= onnx::most_model_bytes) return;
  throw InputError({model.string()},
                   fmt::format("it takes {}, and an ONNX file holds under 2 GiB", format_bytes(bytes)),
                   "Use fewer filters or outputs, or a smaller width and height.");
}

/// What the program round the graph must know to predict as predict() does.
onnx::Metadata metadata_of(const Model& model, const TrainedModel& trained, const ExportRequest& request,
                           const Options& options) {
  const Network& network = model.network;
  const tasks::Task& task = tasks::task_of(network);
  onnx::Metadata metadata = task.export_metadata(model);
  metadata["answers"] = task.traits.outputs;
  metadata["pixels"] = network.input.channels == 1 ? "grey, 0 to 1" : "RGB, 0 to 1";
  if (!model.recipe.aligns_corners) metadata["align_corners"] = "0";
  if (has_class_names(task, request.names, options.warn)) {
    metadata["names"] =
        nlohmann::json(class_names(request.names, trained, request.weights, network.classes(), options.note)).dump();
  }
  return metadata;
}

ExportedTensor described(const onnx::Port& port) { return {port.name, port.shape}; }

ExportResult export_safetensors(const ExportRequest& request, const Options& options) {
  const TrainedModel trained = begin_export(request, options, ".safetensors");
  const auto [network, recipe] = parse_model(trained.source, options.warn);
  const Weights weights = read_whole_weights(request.weights, network);
  RunRecord record = {.model = trained.source,
                      .names = trained.names,
                      .batch = recipe.batch(),
                      .mini_batch = recipe.mini_batch,
                      .image_marks = trained.data.image_marks,
                      .held_out = trained.data.held_out};
  record.model.name = Path(trained.source.name).filename().string();
  if (request.names && !network.heads().empty() &&
      has_class_names(tasks::task_of(network), request.names, options.warn))
    record.names = class_names(request.names, trained, request.weights, network.classes(), options.note);
  ensure_writable_file(request.out);
  write_safetensors_weights(request.out, network, weights, record);
  return {.path = request.out,
          .file_bytes = static_cast<int64_t>(file_size(request.out)),
          .tensors = std::ssize(network.parameters)};
}

}  // namespace

ExportResult export_onnx(const ExportRequest& request, const Options& options) {
  const TrainedModel trained = begin_export(request, options, ".onnx");
  const Model model = parse_model_with_head(trained.source, options.warn);
  check_size(trained.source.name, parameter_count(model.network) * static_cast<Bytes>(sizeof(float)));
  const onnx::Metadata metadata = metadata_of(model, trained, request, options);
  const onnx::Graph graph = onnx::translate(model.network, read_whole_weights(request.weights, model.network));
  const std::string bytes = onnx::encode(graph, metadata);
  check_size(trained.source.name, std::ssize(bytes));
  ensure_writable_file(request.out);
  write_file(request.out, bytes);

  ExportResult result = {request.out, std::ssize(bytes), onnx::opset, described(graph.input()), {}, metadata};
  for (const onnx::Port& output : graph.outputs()) result.outputs.push_back(described(output));
  return result;
}

ExportResult export_model(const ExportRequest& request, const Options& options) {
  return (ends_in(request.out, ".safetensors") ? export_safetensors : export_onnx)(request, options);
}

}  // namespace snugnet
