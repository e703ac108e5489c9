#include "tasks/detection/layouts/layout_sets.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "data/folders.hpp"
#include "tasks/detection/layouts/coco_set.hpp"
#include "tasks/detection/layouts/layout.hpp"
#include "tasks/detection/layouts/voc.hpp"
#include "tasks/hold_out.hpp"

namespace snugnet {
namespace {

class LayoutReader {
 public:
  LayoutReader(const Path& data, const DataWanted& wanted, const Audit& audit)
      : data_(data), wanted_(wanted), audit_(audit), layout_(find_layout(data, wanted.training, audit)) {}

  LayoutSets read() {
    const bool is_split = !layout_.validation.empty();
    // Where only the labels tell the classes, every command must see them all to number them alike.
    const bool needs_all = is_voc() ? wanted_.trained_names.empty() : layout_.names.empty() && wanted_.training;
    if (wanted_.training || needs_all || !is_split) read_set(layout_.training, layout_.other_splits, sets_.training);
    if (is_split && (wanted_.validation || needs_all)) read_set(layout_.validation, {}, sets_.validation);
    std::vector<const DetectionSet*> distinct;
    for (const DetectionSet* set : each_set()) distinct.push_back(set);
    check_labels_are_own(distinct, audit_);

    DataFile file = {.path = data_, .names = settle_classes(), .backup = usual_backup, .decides_classes = true};
    audit_.note(located({data_.string()}, summary(std::ssize(file.names))));
    if (!is_split && sets_.training) {
      const ImageFiles& all = *sets_.training;
      sets_ = hold_out(std::move(sets_.training), all, wanted_, file, audit_);
    }
    sets_.keep(wanted_);
    return {std::move(file), std::move(sets_)};
  }

 private:
  bool is_voc() const { return layout_.format == Layout::Format::voc; }
  Orientation orientation() const {
    return wanted_.ignore_orientation ? Orientation::as_stored : Orientation::as_viewed;
  }

  std::vector<DetectionSet*> each_set() const {
    std::vector sets = {sets_.training.get(), sets_.validation.get()};
    std::erase(sets, nullptr);
    return sets;
  }

  void read_set(std::span<const Path> sources, std::span<const Path> except, std::unique_ptr<DetectionSet>& set) {
    audit_.attempt("list", [&] {
      set = layout_.format == Layout::Format::coco
                ? read_coco_set(sources.front(), layout_.root, classes_, orientation(), audit_)
                : read_label_files(sources, except);
    });
  }

  std::unique_ptr<DetectionSet> read_label_files(std::span<const Path> sources, std::span<const Path> except) {
    auto set = std::make_unique<DetectionSet>(sources.size() == 1 ? sources.front() : data_);
    LabelReader rows(layout_.names.empty() ? most_layout_classes : std::ssize(layout_.names), layout_.dialect);
    VocReader xml(classes_, orientation());
    LabelFiles files(*set, is_voc() ? static_cast<LabelFormat&>(xml) : rows, layout_.find_labels,
                     wanted_.allow_missing_labels ? Unlabelled::background : layout_.unlabelled);
    const auto add = [&](std::span<const ListedImage> images) { files.add(images); };
    for (const Path& source : sources) {
      if (is_folder(source)) {
        read_image_folder(source, except, audit_, add);
      } else if (layout_.listed_by_id) {
        read_voc_ids(source, *layout_.listed_by_id, audit_, add);
      } else {
        read_image_list(source, layout_.root, audit_, add, Base::own_folder);
      }
    }
    files.report(audit_);
    return set;
  }

  /// As they were read.
  std::set<int32_t> used_classes() const {
    std::set<int32_t> used;
    for (const DetectionSet* set : each_set()) {
      for (int64_t index = 0; index < set->size(); ++index) {
        for (const Annotation& object : set->annotations(index)) used.insert(object.class_id);
      }
    }
    return used;
  }

  std::vector<std::string> settle_classes() {
    const std::vector<std::string>& trained = wanted_.trained_names;
    if (layout_.format == Layout::Format::yolo && layout_.names == with_numbered_rest({}, std::ssize(layout_.names))) {
      int64_t count = std::ssize(layout_.names);
      if (count == 0) {
        const std::set<int32_t> used = used_classes();
        count = std::max<int64_t>(wanted_.least_classes, used.empty() ? 1 : *used.rbegin() + 1);
      }
      return std::ssize(trained) == count ? trained : with_numbered_rest({}, count);
    }
    ClassTable::Order order = layout_.format == Layout::Format::yolo ? listed_order() : classes_.order();
    if (is_voc()) renumber_as(layout_.names, order);
    renumber_as(trained, order);
    for (DetectionSet* set : each_set()) set->renumber(order.classes);
    return with_numbered_rest(std::move(order.names), 1);
  }

  ClassTable::Order listed_order() const {
    ClassTable::Order order = {layout_.names};
    for (int32_t index = 0; index < std::ssize(order.names); ++index) order.classes.push_back(index);
    return order;
  }

  /// Only if the list has every class that has a box here.
  void renumber_as(const std::vector<std::string>& names, ClassTable::Order& order) const {
    if (names.empty() || names == order.names) return;
    std::vector<int32_t> classes(order.classes.size());
    for (const int32_t used : used_classes()) {
      const auto known = std::ranges::find(names, order.names[order.classes[used]]);
      if (known == names.end()) return;
      classes[used] = static_cast<int32_t>(known - names.begin());
    }
    order = {names, classes};
  }

  std::string summary(int64_t classes) const {
    const auto listed = [](const std::vector<Path>& sources) {
      return fmt::format("{}", fmt::join(std::vector<std::string>(sources.begin(), sources.end()), " and "));
    };
    std::string text = fmt::format("{}, with {}", layout_.kind, counted(classes, "class", "classes"));
    if (layout_.validation.empty()) return text;
    if (wanted_.training) text += "; training on " + listed(layout_.training);
    return text + "; validating on " + listed(layout_.validation);
  }

  const Path& data_;
  const DataWanted& wanted_;
  const Audit& audit_;
  Layout layout_;
  ClassTable classes_;
  SetPair<DetectionSet> sets_;
};

}  // namespace

LayoutSets read_layout_sets(const Path& data, const DataWanted& wanted, const Audit& audit) {
  return LayoutReader(data, wanted, audit).read();
}

}  // namespace snugnet
