#pragma once

// What the tasks share in reading the lists that a .data file names.

#include <memory>

#include "tasks/data_sets.hpp"

namespace snugnet {

/// Either may be null.
template <class Set>
struct SetPair {
  std::unique_ptr<Set> training, validation;

  /// Drops those that are not.
  void keep(const DataWanted& wanted) {
    if (!wanted.training) training.reset();
    if (!wanted.validation) validation.reset();
  }

  const Set& operator[](Split split) const { return split == Split::training ? *training : *validation; }
};

/// Each throws an InputError if the file names none.
const Path& training_list_of(const DataFile& file);
const Path& validation_list_of(const DataFile& file);

/// read(list, split) makes a set of one of the file's lists.
template <class Set, class Read>
SetPair<Set> read_lists(const DataFile& file, const DataWanted& wanted, const Audit& audit, const Read& read) {
  SetPair<Set> sets;
  if (wanted.training && !file.lost.train)
    audit.attempt("list", [&] { sets.training = read(training_list_of(file), Split::training); });
  if (wanted.validation && !file.lost.valid && (file.valid || !wanted.training))
    audit.attempt("list", [&] { sets.validation = read(validation_list_of(file), Split::validation); });
  return sets;
}

/// Where a run must validate and the file has no list for that, names the training list, with a warning.
void supply_validation_list(DataFile& file, const DataWanted& wanted, const Audit& audit);

/// For DATA that may be a file or a folder. Throws InputError.
void require_file_or_folder(const Path& data);

bool is_csv(const Path& file);

/// Whether DATA is a data set as it was downloaded: a folder, a data.yaml or a COCO JSON.
bool is_layout(const Path& data);

}  // namespace snugnet
