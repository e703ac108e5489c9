#include "data/image_check.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "base/workers.hpp"
#include "data/tally.hpp"

namespace snugnet {
namespace {

using Record = CheckedImages::Record;

class FileCheck {
 public:
  FileCheck(ImageFiles& files, int64_t channels, CheckedImages& memory)
      : files_(files), channels_(channels), memory_(memory) {}

  ImageSurvey run(const Audit& audit) {
    Workers workers(std::max<int64_t>(usable_cores(), 4));  // fewer than for text, as each holds a whole image
    for (int64_t first = 0; first < files_.size(); first += reading_batch) {
      std::vector<Outcome> outcomes(std::min(reading_batch, files_.size() - first));
      workers.for_each(std::ssize(outcomes), [&](int64_t index) { outcomes[index] = check(first + index); }).get();
      take(first, outcomes);
      audit.progress("decoding the images of " + files_.source().string(), first + std::ssize(outcomes), files_.size());
    }
    report(audit);
    files_.leave_out(unusable_);
    return survey_;
  }

 private:
  struct Outcome {
    std::optional<Record> record;  // none if it is damaged
    bool remembered = false;
  };

  Outcome check(int64_t index) {
    const Path path = files_.image_path(index);
    const uint64_t key = CheckedImages::key_of(path, files_.orientation);
    if (const auto record = memory_.find(key)) return {record, true};
    try {
      const auto [image, turned] = read_tagged_image(path, channels_, files_.orientation);
      return {Record{key, static_cast<uint32_t>(image.shape.height), static_cast<uint32_t>(image.shape.width), turned}};
    } catch (const InputError& error) {
      damaged_.add(index, std::string(split_lines(error.what()).front()));
      return {};
    }
  }

  void take(int64_t index, std::span<const Outcome> outcomes) {
    const auto pixels = [](Size size) { return size.height * size.width; };
    std::vector<Record> news;
    for (const auto& [record, remembered] : outcomes) {
      const std::optional<std::string> misfit = record ? files_.misfit(index, record->size()) : std::nullopt;
      if (misfit) misfits_.add(index, *misfit);
      if (record && !misfit) {
        const Size size = record->size();
        if (pixels(survey_.smallest) == 0 || pixels(size) < pixels(survey_.smallest)) survey_.smallest = size;
        if (pixels(size) > pixels(survey_.largest)) survey_.largest = size;
        if (record->turned && ++survey_.turned == 1) first_turned_ = files_.image_path(index);
        if (!remembered) news.push_back(*record);
      } else {
        unusable_.push_back(index);
      }
      ++index;
    }
    memory_.add(news);
  }

  void report(const Audit& audit) const {
    const Location list = {files_.source().string()};
    const auto refuse = [&](const Tally& faults, std::string_view kind, std::string_view what, std::string_view mend) {
      const int64_t count = faults.count();
      if (count == 0) return;
      const std::string cause = fmt::format("{} {}:{}", what, counted(count, "image", "images"), faults.examples());
      if (std::ssize(unusable_) == files_.size()) return audit.refuse(kind, count, InputError(list, cause, mend));
      audit.refuse_images(kind, count, list, cause, mend);
    };
    refuse(damaged_, "damaged images", "cannot use", "Replace each with a whole JPEG or PNG, or take it off the list.");
    refuse(misfits_, files_.misfit_words.kind, files_.misfit_words.cause, files_.misfit_words.mend);
    if (survey_.turned == 0 || files_.orientation == Orientation::as_stored) return;
    audit.warn(
        located(list, fmt::format("turned {} upright by the EXIF orientation (first {})\n  If the labels were drawn on "
                                  "the pictures as they are stored, pass --ignore-orientation.",
                                  counted(survey_.turned, "image", "images"), first_turned_.string())));
  }

  ImageFiles& files_;
  int64_t channels_;
  CheckedImages& memory_;
  ImageSurvey survey_;
  Tally damaged_{100};  // each must be dealt with by name
  Tally misfits_;
  std::vector<int64_t> unusable_;
  Path first_turned_;
};

}  // namespace

ImageSurvey check_images(ImageSet& set, int64_t channels, CheckedImages& memory, const Audit& audit) {
  check_image_channels(channels);
  if (auto* files = dynamic_cast<ImageFiles*>(&set)) return FileCheck(*files, channels, memory).run(audit);
  const Size size = set.read(0, channels).shape.size();  // packed images are alike, and were checked as they were read
  return {size, size};
}

}  // namespace snugnet
