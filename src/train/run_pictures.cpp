#include "train/run_pictures.hpp"

#include "train/protected_files.hpp"

namespace snugnet {

void check_pictures_spare_inputs(const TrainRequest& request, const DataSets& data) {
  std::vector<std::pair<Path, std::string_view>> outputs;
  for (const Path& chart : request.charts) outputs.emplace_back(chart, "the chart");
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(request.samples.value_or(""), absent)) {
    if (entry.path().filename().string().starts_with("aug_")) outputs.emplace_back(entry.path(), "a sample's picture");
  }
  if (outputs.empty()) return;
  // Asking the disk about every image would take long, and only one of an output's name is at risk.
  std::set<std::string> names;
  for (const auto& [file, writer] : outputs) names.insert({file.filename(), canonical(file, absent).filename()});
  ProtectedFiles inputs = {request.model, request.weights};
  inputs.add_data(data.file());
  for (const ImageSet* set : {data.training(), data.validation()}) {
    const auto* files = dynamic_cast<const ImageFiles*>(set);
    for (int64_t index = 0; files != nullptr && index < files->size(); ++index) {
      if (names.contains(files->name(index))) inputs.add(files->image_path(index));
    }
  }
  for (const auto& [file, writer] : outputs) inputs.check(file, writer);
}

}  // namespace snugnet
