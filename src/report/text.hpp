#pragma once

#include <string>

#include "api/check_results.hpp"
#include "api/plan_results.hpp"

namespace snugnet {

// Results for people. Each ends in a line end.

std::string as_text(const PlanResult& result);
std::string as_text(const DarknetResult& result);
std::string as_text(const Comparison& both);
std::string as_text(const FitResult& result);
std::string as_text(const std::vector<CardInfo>& cards);
std::string as_text(const std::vector<ModelInfo>& models);
std::string as_text(const TrainResult& result);
std::string as_text(const EvalResult& result);
std::string as_text(const ImageResult& image);
std::string as_text(const PredictResult& result);
std::string as_text(const ExportResult& result);
std::string as_text(const BenchResult& result);
std::string as_text(const CheckResult& result);
std::string as_text(const DoctorResult& result);

// Single lines for a run under way, without a line end.

std::string start_line(const PlanResult& plan);
std::string progress_line(const Progress& progress);
std::string progress_line(const CheckProgress& progress);
std::string progress_line(const PredictProgress& progress);
std::string validation_line(int64_t iteration, const EvalResult& result);

}  // namespace snugnet
