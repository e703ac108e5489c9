#pragma once

#include <fstream>
#include <functional>

#include "api/snugnet.hpp"
#include "base/file.hpp"
#include "base/spill.hpp"
#include "report/json.hpp"

namespace snugnet::cli {

struct Program;

/// Runs predict() for a command, and prints each prediction as it comes, so that none stays in memory.
class PredictionPrinter {
 public:
  explicit PredictionPrinter(Program& program);

  /// With progress, and until a signal stops it.
  PredictResult run(PredictRequest request);

  std::optional<Path> jsonl;  // "-" is standard output, which then has nothing else
  std::function<std::string(const ImageResult&)> text_of;
  bool sums_up = true;  // the text ends with the videos, and with what was skipped

 private:
  bool prints_jsonl() const { return jsonl == "-" || jsonl == "/dev/stdout"; }
  void take(const ImageResult& image);
  void print(const std::string& text);
  void write_jsonl(const std::string& line);
  void print_json(const PredictResult& result);

  Program& program_;
  std::ofstream jsonl_file_;
  PredictionsAsJson json_;
  Spill json_so_far_;  // held back, since after a failure standard output must be that failure's object alone
};

}  // namespace snugnet::cli
