#pragma once

// The images and videos behind the inputs of predict(). Not public.

#include "api/snugnet.hpp"
#include "base/file.hpp"
#include "base/spill.hpp"

namespace snugnet {

/// One image or video.
struct Source {
  struct Origin {
    int64_t input = 0;  // its place in the request
    bool named = true;  // the input is this very file
    bool is_video = false;
    int line = 0;     // if the input is a list
    int folders = 0;  // between it and the input, if that is a folder
  };

  Path path;  // empty for pixels in memory. It may be a URL with a password
  Origin origin;

  /// What may be shown of the path.
  Path name() const;
};

/// All are found before the first is read, so that they can be counted and no output lands on one. They wait on disk.
class Sources {
 public:
  /// Is asked of each file in a folder or a glob's matches.
  using IsDrawing = std::function<bool(const Path&)>;

  /// Throws InputError if all that it finds is what it passes over.
  Sources(const PredictRequest& request, IsDrawing is_drawing);

  int64_t size() const { return origins_.size(); }
  Source operator[](int64_t index) const;

  template <class Visit>
  void for_each(const Visit& visit) const {
    for (int64_t index = 0; index < size(); ++index) visit((*this)[index]);
  }

  int64_t videos() const { return videos_; }
  bool has_live_video() const { return has_live_video_; }
  int64_t drawings_passed_over() const { return drawings_; }
  /// Folders, lists and globs that could not be read, or that gave nothing.
  const std::vector<SkippedInput>& faults() const { return faults_; }

 private:
  void add_input(const Path& input, Source::Origin origin);
  void add_folder(const Path& top, Source::Origin origin, const std::string& pattern = "");
  void add_matches(const std::string& pattern, Source::Origin origin);
  void add_list(const Path& list, Source::Origin origin);
  void add_found(const Path& file, Source::Origin origin);
  void add(const Path& path, Source::Origin origin);

  IsDrawing is_drawing_;
  SpilledRows<char> paths_;
  SpilledList<Source::Origin> origins_;
  std::vector<SkippedInput> faults_;
  int64_t videos_ = 0;
  int64_t drawings_ = 0;
  bool has_live_video_ = false;
};

}  // namespace snugnet
