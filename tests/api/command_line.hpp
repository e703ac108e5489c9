#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "api/project.hpp"

namespace snugnet::testing {

using Json = nlohmann::json;

/// Runs the program in a small project.
class CommandLine : public ::testing::Test {
 protected:
  static Path build_folder() { return std::filesystem::read_symlink("/proc/self/exe").parent_path(); }

  /// An environment for run().
  static std::string preloading(std::string_view mock) {
    return fmt::format("ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 LD_PRELOAD='{}/lib{}.so'",
                       build_folder().string(), mock);
  }

  /// `environment` is put before the command.
  Outcome run(std::string_view arguments, std::string_view environment = "") const {
    return project.shell(fmt::format("{} '{}' {}", environment, (build_folder() / "snugnet").string(), arguments));
  }

  /// Parsing fails unless standard output is exactly one value.
  Json json_of(const std::string& arguments, int exit_code = 0) const {
    const Outcome outcome = run(arguments + " --device cpu --json");
    EXPECT_EQ(outcome.exit_code, exit_code) << arguments << "\n" << outcome.err;
    Json json = Json::parse(outcome.out);
    EXPECT_TRUE(json.is_object()) << arguments;
    return json;
  }

  /// The message, which must be on standard error too.
  std::string failure_of(const std::string& arguments, int exit_code) const {
    const Json json = json_of(arguments, exit_code);
    EXPECT_EQ(json.at("exit_code"), exit_code);
    std::string message = json.at("error");
    EXPECT_THAT(project.read("stderr"), ::testing::HasSubstr("error: " + message));
    return message;
  }

  static void expect_positive(const Json& json, std::initializer_list<const char*> keys) {
    for (const char* key : keys) EXPECT_GT(json.at(key).get<double>(), 0) << key;
  }

  Project project{"yolo-mse"};
};

}  // namespace snugnet::testing
