#pragma once

#include <fmt/core.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <cstdlib>
#include <set>

#include "api/snugnet.hpp"
#include "formats/darknet/cfg.hpp"
#include "formats/darknet/weights.hpp"
#include "support/files.hpp"
#include "support/networks.hpp"
#include "tasks/detection/shapes.hpp"

namespace snugnet::testing {

/// No test may reach huggingface.co or the user's cache, in this process or in one that it starts.
inline const class Isolation {
 public:
  Isolation() noexcept {
    setenv("HF_HUB_OFFLINE", "1", 1);
    setenv("XDG_CACHE_HOME", caches_.path().c_str(), 1);
  }

 private:
  ScratchFolder caches_;
} isolation;

struct Outcome {
  int exit_code = 0;  // -1 after a signal
  std::string out;
  std::string err;
  int64_t peak_bytes = 0;  // of the computer's memory
};

/// A user's folder, with net.data and net.cfg.
class Project : public ScratchFolder {
 public:
  /// A copy of a case in tests/steps.
  explicit Project(std::string_view step_case) {
    std::filesystem::copy(source_folder() / "tests/steps" / step_case, path());
  }

  /// Generated shapes, and a tiny detector made of YOLOv3's layers that takes them at their own size.
  Project(int64_t training_images, int64_t validation_images) {
    rename(write_shapes_data_set(path(), {shapes_side, shapes_side}, training_images, validation_images), data());
    copy_file(source_folder() / "tests/api/tiny.cfg", model());
  }

  static constexpr int64_t shapes_side = 48;

  Path data() const { return path() / "net.data"; }
  Path model() const { return path() / "net.cfg"; }
  Path checkpoint(std::string_view tag) const { return path() / "out" / fmt::format("net_{}.weights", tag); }
  TrainRequest request() const { return {.data = data(), .model = model(), .out = path() / "out"}; }

  std::string read(const Path& name) const { return read_file(path() / name, "test file"); }

  Network network() const { return read_darknet_cfg(model(), {}, Options().warn).network; }

  Weights weights(const Path& name) const {
    Weights loaded = initial_weights(network(), 0);
    read_darknet_weights(path() / name, network(), loaded);
    return loaded;
  }

  /// The place of a parameter among the weights.
  ParameterId id(std::string_view name) const { return id_of(network(), name); }

  /// All of a layer's parameters in a file.
  ParameterValues layer_in(const Path& name, int layer) const { return layer_values(network(), weights(name), layer); }

  /// Replaces the first `from` in a file.
  void edit(const Path& name, std::string_view from, std::string_view to) const {
    std::string text = read(name);
    write(name, text.replace(text.find(from), from.size(), to));
  }

  std::set<std::string> files_in(const Path& folder) const {
    std::set<std::string> names;
    std::error_code absent;
    for (const auto& entry : std::filesystem::directory_iterator(path() / folder, absent))
      names.insert(entry.path().filename());
    return names;
  }

  /// Runs a shell command in this folder.
  Outcome shell(std::string_view command) const {
    const std::string line = fmt::format("cd '{}' && ({}) >stdout 2>stderr", path().string(), command);
    const char* words[] = {"sh", "-c", line.c_str(), nullptr};
    pid_t child = 0;
    int status = 0;
    rusage usage = {};
    ensure(posix_spawnp(&child, "sh", nullptr, nullptr, const_cast<char**>(words), environ) == 0 &&
               wait4(child, &status, 0, &usage) == child,
           "a shell can be started");
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read("stdout"), read("stderr"), usage.ru_maxrss * 1024};
  }
};

inline Options repeatable_on(const std::string& device, decltype(Options::overrides) overrides = {}) {
  return {.device = device, .precision = "fp32", .seed = 1, .deterministic = true, .overrides = std::move(overrides)};
}

}  // namespace snugnet::testing
