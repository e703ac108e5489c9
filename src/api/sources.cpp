#include "api/sources.hpp"

#include <fnmatch.h>
#include <glob.h>

#include <cctype>

#include "base/text.hpp"
#include "data/folders.hpp"
#include "data/written_path.hpp"
#include "image/image.hpp"
#include "video/address.hpp"

namespace snugnet {
namespace {

constexpr std::string_view list_endings = ".txt .list .lst";
constexpr std::string_view any_folders = "**/";

bool is_named_as_video(const Path& file) { return has_ending(file, video::endings); }

/// What is there wins, as in photo[1].jpg.
bool is_glob(const Path& input) {
  std::error_code absent;
  return input.native().find_first_of("*?[") != std::string::npos && !exists(symlink_status(input, absent));
}

/// In the order of the bytes, as a folder's files are, whatever the locale.
std::vector<std::string> matches_of(const std::string& pattern) {
  glob_t found = {};
  glob(pattern.c_str(), GLOB_NOSORT | GLOB_TILDE, nullptr, &found);
  std::vector<std::string> matches(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  std::ranges::sort(matches);
  return matches;
}

/// Whether the pattern fits the path, after none or more of its leading folders.
bool ends_as(const Path& path, const std::string& pattern) {
  for (std::string_view rest = path.native();; rest.remove_prefix(rest.find('/') + 1)) {
    if (fnmatch(pattern.c_str(), rest.data(), FNM_PATHNAME) == 0) return true;
    if (rest.find('/') == std::string_view::npos) return false;
  }
}

bool lies_beside_its_image(const Path& labels) {
  return std::ranges::any_of(split(image_endings, " "), [&](std::string_view ending) {
    std::string capitals(ending);
    std::ranges::transform(ending, capitals.begin(), [](unsigned char letter) { return std::toupper(letter); });
    return is_file(Path(labels).replace_extension(ending)) || is_file(Path(labels).replace_extension(capitals));
  });
}

/// Calls `use` with the number and the text of each line, and with the file that it names if that is there.
void read_listed(const Path& list, const std::function<void(int, std::string_view, std::optional<Path>)>& use) {
  int number = 0;
  read_text_in_pieces(list, "list of images", [&](std::string_view text) {
    for (const std::string_view line : split_lines(text)) {
      ++number;
      const std::string_view written = unquoted(trim(line));
      if (written.empty()) continue;
      const FoundFile found = find_file(written, {list.parent_path()});
      const bool is_comment = trim(line).starts_with('#') && (found.moved || !found.path());
      if (!is_comment) use(number, written, found.path());
    }
  });
}

}  // namespace

Path Source::name() const { return video::without_secrets(path.native()); }

Sources::Sources(const PredictRequest& request, IsDrawing is_drawing) : is_drawing_(std::move(is_drawing)) {
  for (int64_t index = 0; index < std::ssize(request.images); ++index) {
    const Path& input = request.images[index];
    has_live_video_ |= video::is_live(input);
    try {
      if (request.all_are_videos || video::is_live(input)) {
        add(input, {.input = index, .is_video = true});
      } else {
        add_input(input, {.input = index});
      }
    } catch (const InputError& fault) {
      faults_.push_back({input, fault.what(), true});
    }
  }
  if (request.images.empty() || size() > 0 || !faults_.empty()) return;
  throw InputError({request.images.front().string()},
                   drawings_ > 0 ? "there is nothing here other than earlier drawings" : "these are an image's labels",
                   "Name the images themselves.");
}

Source Sources::operator[](int64_t index) const {
  const std::vector<char> path = paths_.read(index);
  return {std::string(path.begin(), path.end()), origins_.read(index, 1).front()};
}

void Sources::add_input(const Path& input, Source::Origin origin) {
  const int64_t seen_before = size() + drawings_;
  const auto require_some = [&](std::string_view cause, std::string_view mend) {
    if (size() + drawings_ == seen_before) throw InputError({input.string()}, cause, mend);
  };
  if (is_folder(input)) {
    add_folder(input, origin);
    require_some("the folder holds no image or video", "Check the path. They are known by endings such as .jpg.");
  } else if (is_glob(input)) {
    add_matches(input, origin);
    require_some("no image or video matches this", "Check the path. `**/` stands for any number of folders.");
  } else if (has_ending(input, list_endings)) {
    add_list(input, origin);
  } else {
    add(input, origin);
  }
}

void Sources::add_folder(const Path& top, Source::Origin origin, const std::string& pattern) {
  walk_folders(top, [&](const Path& folder) {
    const Path inner = folder == top ? Path() : folder.lexically_relative(top);
    origin.folders = static_cast<int>(std::distance(inner.begin(), inner.end()));
    try {
      for (const Path& file : files_in(folder)) {
        if (pattern.empty() || ends_as(inner / file.filename(), pattern)) add_found(file, origin);
      }
      return true;
    } catch (const InputError& fault) {
      if (folder == top) throw;
      faults_.push_back({folder, fault.what()});
      return false;
    }
  });
}

void Sources::add_matches(const std::string& pattern, Source::Origin origin) {
  const size_t mark = pattern.find(any_folders);
  if (mark == 0) return add_folder(".", origin, pattern.substr(any_folders.size()));
  const std::string below = mark == std::string::npos ? "" : pattern.substr(mark + any_folders.size());
  for (const std::string& match : matches_of(pattern.substr(0, mark))) {
    is_folder(match) ? add_folder(match, origin, below) : add_found(match, origin);
  }
}

void Sources::add_list(const Path& list, Source::Origin origin) {
  // Missing files count only in what is a list at all. A shell's `photos/*` also gives each image's labels.
  bool is_list = false;
  std::vector<std::pair<int, Path>> held_back;
  origin.named = false;
  read_listed(list, [&](int line, std::string_view written, const std::optional<Path>& found) {
    is_list |= found.has_value();
    held_back.emplace_back(line, found.value_or(video::without_secrets(written)));
    if (!is_list) return;
    for (const auto& [number, path] : std::exchange(held_back, {})) {
      origin.line = number;
      add(path, origin);
    }
  });
  if (is_list || lies_beside_its_image(list)) return;
  const std::string first = held_back.empty() ? "" : ", such as " + excerpt(held_back.front().second.native());
  throw InputError({list.string()}, "the list names no file that is there" + first,
                   "Write a path on each line: in full, or from the working directory or the list's folder.");
}

void Sources::add_found(const Path& file, Source::Origin origin) {
  if (!is_named_as_image(file) && !is_named_as_video(file)) return;
  origin.named = false;
  is_drawing_(file) ? void(++drawings_) : add(file, origin);
}

void Sources::add(const Path& path, Source::Origin origin) {
  // A list's line is a file, whatever it looks like: only the caller may send Snugnet to the network or a camera.
  origin.is_video |= is_named_as_video(path) && !video::is_live(path);
  videos_ += origin.is_video ? 1 : 0;
  paths_.push_back(path.native());
  origins_.push_back(origin);
}

}  // namespace snugnet
