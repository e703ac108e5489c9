#include "cli/prediction_printer.hpp"

#include <cstring>

#include "base/output.hpp"
#include "cli/command.hpp"
#include "cli/signals.hpp"

namespace snugnet::cli {

PredictionPrinter::PredictionPrinter(Program& program)
    : text_of([](const ImageResult& image) { return as_text(image); }), program_(program) {}

PredictResult PredictionPrinter::run(PredictRequest request) {
  if (prints_jsonl() && program_.json)
    throw InputError("--json and --jsonl cannot share standard output", "Give --jsonl a file.");
  if (jsonl && !prints_jsonl()) {
    if (request.out && weakly_canonical(absolute(*request.out)) == weakly_canonical(absolute(*jsonl)))
      throw InputError({jsonl->string()}, "the drawings go here too", "Give --jsonl another file.");
    ensure_writable_file(*jsonl);
    request.other_outputs.push_back(*jsonl);
  }
  request.on_image = [this](const ImageResult& image) { take(image); };
  request.on_progress = [this, also = request.on_progress](const PredictProgress& progress) {
    program_.console.show(progress);
    if (also) also(progress);
  };
  request.should_stop = [is_over = request.should_stop] { return stop_signal() != 0 || (is_over && is_over()); };
  catch_stop_signals("\nfinishing what has been read; Ctrl-C again stops at once\n");
  stop_on_broken_pipe();

  PredictResult result = predict(request, program_.options);
  program_.console.clear();
  if (jsonl && !prints_jsonl()) write_jsonl("");  // no earlier job's lines may pass for this one's
  if (program_.json) {
    print_json(result);
  } else if (sums_up && !prints_jsonl()) {
    print(as_text(result));
  }
  if (result.stopped && stop_signal() != 0) program_.exit_code = stopped_exit_code();
  return result;
}

void PredictionPrinter::take(const ImageResult& image) {
  if (prints_jsonl()) return print(as_json_line(image));
  if (jsonl) write_jsonl(as_json_line(image));
  if (!program_.json) return print(text_of(image));
  const std::string piece = printable(json_.next(image));
  json_so_far_.append(std::as_bytes(std::span(piece)));
}

void PredictionPrinter::print(const std::string& text) {
  program_.console.print_above([&] { program_.print(text); });
}

void PredictionPrinter::write_jsonl(const std::string& line) {
  const Path file = jsonl.value_or("");
  if (!jsonl_file_.is_open()) jsonl_file_.open(file);  // only now has predict() checked that it is no input
  if (jsonl_file_ << printable(line) << std::flush || stop_signal() != 0) return;
  throw Error({file.string()}, std::string("cannot write the file: ") + std::strerror(errno),
              "Check its permissions, and that the disk has room.");
}

void PredictionPrinter::print_json(const PredictResult& result) {
  for (Bytes done = 0; done < json_so_far_.size(); done += mebibyte) {
    std::string piece(std::min(mebibyte, json_so_far_.size() - done), ' ');
    json_so_far_.read(done, std::as_writable_bytes(std::span(piece)));
    program_.write(piece);
  }
  program_.print(json_.end(result));
}

}  // namespace snugnet::cli
