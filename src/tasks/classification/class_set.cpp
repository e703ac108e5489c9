#include "tasks/classification/class_set.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <cctype>
#include "base/text.hpp"
#include "base/workers.hpp"
#include "data/image_list.hpp"
#include "data/splits.hpp"
#include "data/tally.hpp"
#include "data/written_path.hpp"

namespace snugnet {
namespace {

bool holds(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

/// Also in the plural. A digit ends a word too.
bool holds_word(std::string_view text, std::string_view word) {
  const auto is_letter = [&](size_t at) {
    return at < text.size() && std::isalpha(static_cast<unsigned char>(text[at])) != 0;
  };
  for (size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    size_t end = at + word.size();
    end += text.substr(end).starts_with("es") ? 2 : text.substr(end).starts_with('s') ? 1 : 0;
    if (!is_letter(at - 1) && !is_letter(end)) return true;
  }
  return false;
}

class LabelMatcher {
 public:
  explicit LabelMatcher(std::span<const std::string> labels) : labels_(labels) {
    for (const std::string& label : labels) lowered_.push_back(lower_case(label));
  }

  /// The class that the nearest such folder is named as.
  std::optional<int32_t> folder_class(const Path& path) const {
    for (Path folder = path.parent_path(); folder.has_filename(); folder = folder.parent_path()) {
      const std::string name = folder.filename();
      if (const auto exact = std::ranges::find(labels_, name); exact != labels_.end()) return exact - labels_.begin();
      const auto alike = std::ranges::find(lowered_, lower_case(name));
      if (alike != lowered_.end()) return alike - lowered_.begin();
    }
    return std::nullopt;
  }

  /// The classes that a path may stand for, by the strongest evidence that it has.
  std::vector<int32_t> classes_in(const Path& path) const {
    if (const auto named = folder_class(path)) return {*named};
    const std::string name = path.filename();
    if (std::vector<int32_t> found = search(name, holds_word); !found.empty()) return found;
    for (Path folder = path.parent_path(); folder.has_filename(); folder = folder.parent_path()) {
      if (std::vector<int32_t> found = search(folder.filename(), holds_word); found.size() == 1) return found;
    }
    if (std::vector<int32_t> found = search(name, holds); !found.empty()) return found;
    for (Path folder = path.parent_path(); folder.has_filename(); folder = folder.parent_path()) {
      if (std::vector<int32_t> found = search(folder.filename(), holds); !found.empty()) return found;
    }
    return search(path, holds);  // a label may have a slash in it
  }

 private:
  using Match = bool (*)(std::string_view, std::string_view);

  /// In the labels' own case if any matches so, and otherwise in any.
  std::vector<int32_t> search(const std::string& text, Match matches) const {
    std::vector<int32_t> exact = search(text, labels_, matches);
    return exact.empty() ? search(lower_case(text), lowered_, matches) : exact;
  }

  /// "dog" gives way to "dogfish".
  static std::vector<int32_t> search(std::string_view text, std::span<const std::string> labels, Match matches) {
    std::vector<int32_t> found;
    for (int32_t index = 0; index < std::ssize(labels); ++index) {
      if (matches(text, labels[index])) found.push_back(index);
    }
    std::vector<int32_t> whole;
    for (const int32_t index : found) {
      const auto covers = [&](int32_t other) {
        return labels[other] != labels[index] && holds(labels[other], labels[index]);
      };
      if (std::ranges::none_of(found, covers)) whole.push_back(index);
    }
    return whole;
  }

  std::span<const std::string> labels_;
  std::vector<std::string> lowered_;
};

/// A set of one picture cannot help it.
bool has_one_class(const ClassSet& set, const ImageFiles& files) {
  bool several_pictures = false;
  for (int64_t index = 1; index < files.size(); ++index) {
    if (set.class_of(index) != set.class_of(0)) return false;
    several_pictures = several_pictures || files.image_path(index) != files.image_path(0);
  }
  return several_pictures;
}

}  // namespace

std::unique_ptr<ClassSet> ClassSet::side(bool held_out) const {
  const auto& all = dynamic_cast<const ImageFiles&>(*images_);
  auto files = std::make_unique<ImageFiles>(all.source());
  ImageFiles& chosen = *files;
  auto own = std::make_unique<ClassSet>(std::move(files));
  for (int64_t index = 0; index < size(); ++index) {
    const Path image = all.image_path(index);
    if (is_held_out(image) != held_out) continue;
    chosen.add(image);
    own->add_class(class_of(index));
  }
  return own->size() > 0 ? std::move(own) : nullptr;
}

std::unique_ptr<ClassSet> read_class_list(const Path& list, const Path& data_folder,
                                          std::span<const std::string> labels, const Audit& audit, bool trains) {
  auto owned = std::make_unique<ImageFiles>(list);
  ImageFiles& files = *owned;
  auto set = std::make_unique<ClassSet>(std::move(owned));
  const LabelMatcher matcher(labels);
  Tally unclear;
  Workers workers;
  read_image_list(list, data_folder, audit, [&](std::span<const ListedImage> images) {
    std::vector<int32_t> classes(images.size(), -1);
    const auto classify = [&](int64_t index) {
      const auto& [path, written, line, moved] = images[index];
      const std::vector<int32_t> found = matcher.classes_in(to_path(written));
      if (found.size() == 1) {
        classes[index] = found.front();
        return;
      }
      const std::string held =
          found.empty() ? "no label"
                        : fmt::format("both {} and {}", excerpt(labels[found[0]]), excerpt(labels[found[1]]));
      unclear.add(line, located({list.string(), line}, fmt::format("{} holds {}", excerpt(written), held)));
    };
    workers.for_each(std::ssize(images), classify).get();
    for (size_t index = 0; index < images.size(); ++index) {
      if (classes[index] < 0) continue;
      files.add(images[index].path);
      set->add_class(classes[index]);
    }
  });
  constexpr std::string_view mend =
      "Put each in a folder that is named as its label, or put just one label into its name.";
  if (const int64_t count = unclear.count(); count > 0) {
    const std::string cause =
        fmt::format("cannot tell the class of {}:{}", counted(count, "image", "images"), unclear.examples());
    audit.refuse("unclear classes", count, InputError({list.string()}, cause, mend));
  } else if (labels.size() > 1 && has_one_class(*set, files) &&
             (trains || !matcher.folder_class(files.image_path(0)))) {
    audit.refuse("unclear classes", 1,
                 InputError({list.string()},
                            fmt::format("all {} would be of the class {}, which {} and every other path holds",
                                        counted(files.size(), "image", "images"), excerpt(labels[set->class_of(0)]),
                                        excerpt(files.image_path(0).string())),
                            fmt::format("{} Rename a folder above them that is named as a label by chance.", mend)));
  }
  return set;
}

}  // namespace snugnet
