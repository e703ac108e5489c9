// The C++ API for python/snugnet, which alone calls it. Results cross as the command's JSON and text.

#include "arguments.hpp"

namespace snugnet::python {
namespace {

using OptionalPath = std::optional<std::filesystem::path>;

PlanRequest plan_request_from(nb::handle arguments) {
  PlanRequest request;
  take(arguments, "model", request.model);
  take(arguments, "framework", request.framework);
  take(arguments, "build", request.build);
  take(arguments, "map", request.map);
  take(arguments, "inference", request.inference);
  return request;
}

template <class Request>
Request data_request_from(nb::handle arguments) {
  Request request;
  take(arguments, "data", request.data);
  take(arguments, "model", request.model);
  take(arguments, "weights", request.weights);
  take(arguments, "allow_missing_labels", request.allow_missing_labels);
  take(arguments, "skip_bad_images", request.skip_bad_images);
  take(arguments, "ignore_orientation", request.ignore_orientation);
  return request;
}

TrainRequest run_request_from(nb::handle arguments) {
  auto request = data_request_from<TrainRequest>(arguments);
  take(arguments, "out", request.out);
  take(arguments, "resume", request.resume);
  take(arguments, "clear", request.clear);
  take(arguments, "fine_tune", request.fine_tune);
  take(arguments, "from_scratch", request.from_scratch);
  take(arguments, "pretrained", request.pretrained);
  request.on_check = [arguments](const CheckProgress& progress) {
    heed_signals();
    const nb::gil_scoped_acquire held;
    arguments.attr("on_check")(progress.done, progress.total, to_python(progress_line(progress)));
  };
  return request;
}

nb::dict fields_of(const Progress& progress) {
  nb::dict fields;
  fields["iteration"] = progress.iteration;
  fields["iterations"] = progress.iterations;
  fields["loss"] = progress.loss;
  fields["average_loss"] = progress.average_loss;
  fields["learning_rate"] = progress.learning_rate;
  fields["images_per_second"] = progress.images_per_second;
  fields["seconds_left"] = progress.seconds_left;
  fields["epochs"] = progress.epochs;
  fields["device_bytes"] = progress.device_bytes;
  return fields;
}

void report_to(nb::handle watcher, TrainRequest& request) {
  request.on_start = [watcher](const PlanResult& plan) {
    const nb::gil_scoped_acquire held;
    watcher.attr("on_start")(to_python(start_line(plan)));
  };
  request.on_iteration = [watcher](const Progress& progress) {
    const nb::gil_scoped_acquire held;
    watcher.attr("on_iteration")(fields_of(progress), to_python(progress_line(progress)));
  };
  request.on_validation = [watcher](int64_t iteration, const EvalResult& result) {
    const nb::gil_scoped_acquire held;
    watcher.attr("on_validation")(iteration, report(result));
  };
  request.should_stop = [watcher] {
    const nb::gil_scoped_acquire held;
    return nb::cast<bool>(watcher.attr("should_stop")());
  };
}

nb::tuple plan_job(nb::handle arguments) {
  const Options options = options_from(arguments);
  const PlanRequest request = plan_request_from(arguments);
  if (request.framework == "snugnet") {
    PlanResult ours = without_gil([&] { return (request.inference ? plan_inference : plan)(request.model, options); });
    ours.tensors.clear();
    return report(ours);
  }
  if (!request.framework.empty()) return report(without_gil([&] { return plan_darknet(request, options); }));
  Comparison both = without_gil([&] { return compare(request, options); });
  if (!both.snugnet) throw InputError(both.snugnet_refusal, "For Darknet's forecast alone, use framework=\"darknet\".");
  both.snugnet->tensors.clear();
  if (both.snugnet_on_gpu) both.snugnet_on_gpu->tensors.clear();
  return report(both);
}

nb::tuple fit_job(nb::handle arguments) {
  const Options options = options_from(arguments);
  FitRequest request = {plan_request_from(arguments)};
  take(arguments, "vary", request.vary);
  take(arguments, "max_slowdown", request.max_slowdown);
  take(arguments, "write", request.write);
  return report(without_gil([&] { return fit(request, options); }));
}

nb::tuple models_job(nb::handle arguments) {
  const Options options = options_from(arguments);
  return report(without_gil([&] { return models(options); }));
}

nb::tuple train_job(nb::handle arguments, nb::handle watcher) {
  const Options options = options_from(arguments);
  TrainRequest request = run_request_from(arguments);
  OptionalPath chart;
  take(arguments, "chart", chart);
  if (chart) request.charts = {*chart};
  take(arguments, "samples", request.samples);
  report_to(watcher, request);
  return report(without_gil([&] { return train(request, options); }));
}

nb::tuple check_job(nb::handle arguments) {
  const Options options = options_from(arguments);
  const TrainRequest request = run_request_from(arguments);
  return report(without_gil([&] { return check(request, options); }));
}

nb::tuple doctor_job(nb::handle arguments) {
  const Options options = options_from(arguments);
  return report(without_gil([&] { return doctor(options); }));
}

nb::tuple evaluate_job(nb::handle arguments) {
  const Options options = options_from(arguments);
  auto request = data_request_from<EvalRequest>(arguments);
  take(arguments, "threshold", request.threshold);
  take(arguments, "iou", request.iou_threshold);
  take(arguments, "points", request.recall_points);
  take(arguments, "html", request.html);
  return report(without_gil([&] { return evaluate(request, options); }));
}

nb::tuple export_job(nb::handle arguments) {
  const Options options = options_from(arguments);
  ExportRequest request;
  take(arguments, "model", request.model);
  take(arguments, "weights", request.weights);
  take(arguments, "out", request.out);
  take(arguments, "names", request.names);
  return report(without_gil([&] { return export_model(request, options); }));
}

nb::tuple bench_job(nb::handle arguments) {
  const Options options = options_from(arguments);
  BenchRequest request;
  take(arguments, "model", request.model);
  take(arguments, "iterations", request.iterations);
  take(arguments, "breakdown", request.breakdown);
  return report(without_gil([&] { return bench(request, options); }));
}

void raise_as(const char* type, const Error& error) {
  PyErr_SetObject(nb::module_::import_("snugnet.errors").attr(type).ptr(), to_python(error.what()).ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    raise_as("InputError", error);
  } catch (const DoesNotFit& error) {
    raise_as("DoesNotFit", error);
  } catch (const Error& error) {
    raise_as("Error", error);
  }
}

}  // namespace
}  // namespace snugnet::python

NB_MODULE(_core, core) {
  using namespace snugnet::python;
  nb::register_exception_translator(translate);
  nb::set_leak_warnings(false);  // PyTorch keeps compiled graphs until the process ends
  core.attr("version") = SNUGNET_VERSION;
  core.def("plan", plan_job);
  core.def("fit", fit_job);
  core.def("models", models_job);
  core.def("train", train_job);
  core.def("check", check_job);
  core.def("doctor", doctor_job);
  core.def("evaluate", evaluate_job);
  core.def("export", export_job);
  core.def("bench", bench_job);
  add_predictions(core);
  add_graph(core);
  add_guest(core);
}
