#include "cli/darknet_order.hpp"

#include <algorithm>
#include <array>

#include "base/file.hpp"
#include "base/text.hpp"
#include "image/image.hpp"
#include "video/address.hpp"

namespace snugnet::cli {
namespace {

enum Place : uint8_t { data_place, model_place, weights_place, image_place, place_count };

bool has_ending(const std::string& file, std::string_view endings) {
  return is_among(lower_case(Path(file).extension().string()), endings);
}

std::optional<Place> place_of(const std::string& file) {
  if (has_ending(file, ".data")) return data_place;
  if (has_ending(file, ".cfg")) return model_place;
  if (has_ending(file, ".weights") || has_ending(Path(file).stem(), ".conv")) return weights_place;
  const bool is_video = has_ending(file, video::endings) || video::is_live(file);
  return is_video || has_ending(file, image_endings) ? std::optional(image_place) : std::nullopt;
}

/// Files with other endings fill the gaps. If two claim one place, all stay as they were.
std::vector<std::string> sorted_files(const std::vector<std::string>& files, Place first) {
  std::array<std::string, place_count> places;
  std::vector<std::string> others;
  for (const std::string& file : files) {
    const std::optional<Place> place = place_of(file);
    if (place && !places[*place].empty()) return files;
    (place ? places[*place] : others.emplace_back()) = file;
  }
  auto other = others.begin();
  std::vector<std::string> sorted;
  for (int place = 0; place < place_count; ++place) {
    if (places[place].empty() && place >= first && other != others.end()) places[place] = *other++;
    if (!places[place].empty()) sorted.push_back(places[place]);
  }
  sorted.insert(sorted.end(), other, others.end());
  return sorted;
}

}  // namespace

std::vector<std::string> in_usual_order(std::vector<std::string> words) {
  if (words.front() == "partial") return words;
  std::vector<std::string> command = {words.front()};
  words.erase(words.begin());
  if (command.front() != "detect") {
    const auto function = std::ranges::find_if(words, [](const std::string& word) {
      return is_among(word, "train map test demo valid predict calc_anchors calcanchors");
    });
    if (function == words.end()) {
      words.insert(words.begin(), command.front());
      return words;
    }
    command.push_back(*function);
    words.erase(function);
  }
  std::vector<std::string> names_option;
  const auto names = std::ranges::find_if(words, [](const std::string& word) { return has_ending(word, ".names"); });
  if (names != words.end()) {
    if (is_among(command.back(), "test demo detect predict")) names_option = {"--names", *names};
    words.erase(names);
    const bool has_data =
        std::ranges::any_of(words, [](const std::string& word) { return place_of(word) == data_place; });
    if (command.back() == "test" && !has_data) command = {"detect"};
  }
  for (const auto& part : {sorted_files(words, command.front() == "detect" ? model_place : data_place), names_option})
    command.insert(command.end(), part.begin(), part.end());
  return command;
}

}  // namespace snugnet::cli
