#include "tasks/detection/layouts/voc.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <pugixml.hpp>
#include <unordered_map>

#include "data/folders.hpp"

namespace snugnet {
namespace {

class VocFile {
 public:
  explicit VocFile(const Path& file) : file_(file.string()), text_(read_text_file(file, "label file")) {
    const auto parsed = document_.load_buffer(text_.data(), text_.size(), pugi::parse_default, pugi::encoding_utf8);
    if (!parsed) throw InputError(at(parsed.offset), lower_case(parsed.description()), "");
    if (!root()) {
      throw InputError(
          {file_}, fmt::format("it starts with <{}>, not with VOC's <annotation>", document_.document_element().name()),
          "");
    }
  }

  pugi::xml_node root() const { return document_.child("annotation"); }
  Location where(pugi::xml_node node) const { return at(node.offset_debug()); }

  /// Only a direct child counts, since an object's parts have boxes of their own.
  pugi::xml_node child(pugi::xml_node parent, const char* name) const {
    if (const pugi::xml_node found = parent.child(name)) return found;
    throw InputError(where(parent), fmt::format("<{}> has no <{}>", parent.name(), name), "");
  }

  double number(pugi::xml_node parent, const char* name) const {
    const pugi::xml_node node = child(parent, name);
    std::string written(trim(node.child_value()));
    std::ranges::replace(written, ',', '.');
    if (const auto value = parse_real(written); value && std::abs(*value) <= INT32_MAX) return *value;
    throw InputError(where(node), fmt::format("<{}> is {}, not a number of pixels", name, excerpt(written)), "");
  }

  /// labelImg writes 0 for an image that it could not measure.
  std::optional<Size> size() const {
    const auto side = [&](const char* name) {
      const double stated = parse_real(trim(root().child("size").child_value(name))).value_or(0);
      return static_cast<int64_t>(std::clamp<double>(stated, 0, INT32_MAX));
    };
    const Size stated = {side("height"), side("width")};
    return stated.height > 0 && stated.width > 0 ? std::optional(stated) : std::nullopt;
  }

  Edges edges(pugi::xml_node object) const {
    const pugi::xml_node box = child(object, "bndbox");
    const auto [left, right] = std::minmax({number(box, "xmin"), number(box, "xmax")});
    const auto [top, bottom] = std::minmax({number(box, "ymin"), number(box, "ymax")});
    if (left == right || top == bottom) return {left, top, right, bottom};  // a stray click
    // Pixels count from 1, and both ends belong to the box.
    return {left - 1, top - 1, right, bottom};
  }

 private:
  Location at(ptrdiff_t offset) const {
    const std::string_view before = std::string_view(text_).substr(0, offset + 1);
    return {file_, static_cast<int>(split_lines(before).size())};
  }

  std::string file_, text_;
  pugi::xml_document document_;
};

}  // namespace

ImageLabels VocReader::parse(const Path& file, const Path& image, int64_t order) {
  const VocFile voc(file);
  const std::optional<Size> stated = voc.size();
  ImageLabels labels = {.drawn_on = stated ? *stated : size_of_image(image, orientation_)};
  int64_t objects = 0;
  for (const pugi::xml_node object : voc.root().children("object")) {
    if (++objects > most_boxes_in_image) {
      throw InputError(
          {file.string()},
          fmt::format("it has more boxes than the limit of {} for one image", with_thousands(most_boxes_in_image)), "");
    }
    const std::string name = class_name(voc.child(object, "name").child_value(), {file.string()});
    const auto where = [&] { return fmt::format("object {} of {}", objects, file.string()); };
    const std::optional<Box> box = boxes_.convert(voc.edges(object), labels.drawn_on, order, where);
    const bool difficult = is_among(lower_case(trim(object.child_value("difficult"))), "1 true");
    if (box) {
      labels.objects.push_back({clipped(*box, whole_image), classes_.number_of(name),
                                difficult ? Annotation::Kind::difficult : Annotation::Kind::plain});
    }
  }
  return labels;
}

ImageLabels VocReader::read(const Path& file, const Path& image, int64_t order) {
  try {
    return parse(file, image, order);
  } catch (const InputError& fault) {
    faults_.add(order, std::string(split_lines(fault.what()).front()));
    return {};
  }
}

void VocReader::report(const Path& source, const Audit& audit) const {
  if (faults_.count() > 0) {
    audit.refuse("malformed labels", faults_.count(),
                 InputError({source.string()},
                            fmt::format("cannot read {}:{}", counted(faults_.count(), "label file", "label files"),
                                        faults_.examples()),
                            "Each must be well-formed XML in UTF-8, with an <object> for each box that has a <name> "
                            "and a <bndbox> of xmin, ymin, xmax and ymax."));
  }
  boxes_.report(source, audit);
}

void read_voc_ids(const Path& list, const Path& folder, const Audit& audit, const UseImages& use) {
  std::unordered_map<std::string, std::string> by_id;
  images_under(folder, [&](const Path& image) {
    Path below = image.lexically_relative(folder);
    by_id.emplace(below, image);
    by_id.emplace(below.replace_extension(), image);
  });
  Tally missing;
  int line = 0;
  int64_t found = 0;
  read_text_in_pieces(list, "list of images", [&](std::string_view text) {
    std::vector<ListedImage> images;
    for (const std::string_view written : split_lines(text)) {
      ++line;
      const std::string_view id = unquoted(trim(written));
      auto image = by_id.find(to_path(id));
      if (image == by_id.end()) image = by_id.find(to_path(id).filename());
      if (image != by_id.end()) {
        images.push_back({.path = image->second, .line = line});
      } else if (!id.empty() && !id.starts_with('#')) {
        missing.add(line, located({list.string(), line}, excerpt(id)));
      }
    }
    use(images);
    audit.progress("reading " + list.string(), found += std::ssize(images));
  });
  if (missing.count() + found == 0)
    throw InputError({list.string()}, "the list names no image", "Write one image's name on each line.");
  refuse_missing_images(list, missing, found,
                        fmt::format("Each line is the name of an image in {}, without its ending.", folder.string()),
                        audit);
}

}  // namespace snugnet
