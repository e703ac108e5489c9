#pragma once

#include "api/command_line.hpp"

namespace snugnet::testing {

/// A project whose files a test spoils, as users do.
class UsersProject : public CommandLine {
 protected:
  static constexpr const char* inputs = "net.data net.cfg";

  /// The weights that a run ends with. Its standard error stays in `said`.
  std::string trained(const std::string& more = "") {
    const Json json = json_of(fmt::format("train {} --deterministic {}", inputs, more));
    said = project.read("stderr");
    return json.contains("weights") ? project.read(json.at("weights").get<std::string>()) : said;
  }

  /// `train` must refuse before it trains, in the words that `check` gives as a fault of this kind.
  std::string refusal(std::string_view kind, const std::string& more = "", int exit_code = 2) const {
    std::string message = failure_of(fmt::format("train {} {}", inputs, more), exit_code);
    EXPECT_THAT(project.read("stderr"), ::testing::Not(::testing::HasSubstr("images/s")));
    const Json faults = json_of(fmt::format("check {} {}", inputs, more), exit_code).at("faults");
    EXPECT_EQ(faults.size(), 1) << faults;
    EXPECT_EQ(faults.at(0).at("kind"), kind);
    if (kind != "memory") {  // what is free changes meanwhile
      EXPECT_EQ(faults.at(0).at("message"), message);
    }
    return message;
  }

  /// Adds an image to the list, with the scene's labels unless there are others.
  void add_image(const std::string& name, std::string_view bytes, const std::optional<std::string>& labels = {}) const {
    project.write(name, bytes);
    project.write(Path(name).replace_extension(".txt"), labels.value_or(project.read("scene.txt")));
    project.write("train.txt", project.read("train.txt") + name + "\n");
  }

  std::string scene = project.read("scene.png");
  std::string said;
};

}  // namespace snugnet::testing
