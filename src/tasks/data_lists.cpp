#include "tasks/data_lists.hpp"

#include "data/folders.hpp"

namespace snugnet {

const Path& training_list_of(const DataFile& file) {
  if (file.train) return *file.train;
  throw InputError({file.path.string()}, "there is no list of training images",
                   "Add a line such as `train = train.txt`, naming a file with one image on each line.");
}

const Path& validation_list_of(const DataFile& file) {
  if (file.valid) return *file.valid;
  throw InputError({file.path.string()}, "there is no list of validation images",
                   "Add a line such as `valid = valid.txt`, naming a file with one image on each line.");
}

void supply_validation_list(DataFile& file, const DataWanted& wanted, const Audit& audit) {
  if (!wanted.must_validate || file.valid || file.lost.valid) return;
  audit.warn(located({file.path.string()}, "there is no `valid` list, so the scores are those of the training images"));
  file.valid = file.train;
}

void require_file_or_folder(const Path& data) {
  if (!exists(data)) throw InputError({data.string()}, "there is no such file or folder", "Check the path.");
}

bool is_csv(const Path& file) { return has_ending(file, ".csv"); }

bool is_layout(const Path& data) { return is_folder(data) || has_ending(data, ".yaml .yml .json"); }

}  // namespace snugnet
