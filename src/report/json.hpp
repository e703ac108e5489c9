#pragma once

#include <string>
#include <string_view>

#include "api/check_results.hpp"
#include "api/plan_results.hpp"

namespace snugnet {

// Each gives one JSON object and a line end. Keys may be added in later releases, but never renamed or removed.

std::string as_json(const PlanResult& result);
std::string as_json(const DarknetResult& result);
std::string as_json(const Comparison& both);
std::string as_json(const FitResult& result);
std::string as_json(const SweepResult& sweep);
std::string as_json(const std::vector<CardInfo>& cards);
std::string as_json(const std::vector<ModelInfo>& models);
std::string as_json(const TrainResult& result);
std::string as_json(const EvalResult& result);
std::string as_json(const PredictResult& result);
std::string as_json(const ExportResult& result);
std::string as_json(const BenchResult& result);
std::string as_json(const CheckResult& result);
std::string as_json(const DoctorResult& result);
std::string as_json(const AnchorResult& result);
std::string files_as_json(const std::vector<std::filesystem::path>& written);

std::string failure_as_json(std::string_view message, int exit_code);

/// One line of JSON Lines.
std::string as_json_line(const ImageResult& image);

/// The JSON of a PredictResult in pieces, for images that are too many to hold.
class PredictionsAsJson {
 public:
  std::string next(const ImageResult& image);
  /// All but the result's `images`.
  std::string end(const PredictResult& result) const;

 private:
  bool is_open_ = false;
};

/// One JSON string, with no line end.
std::string quoted_as_json(const std::string& text);

}  // namespace snugnet
