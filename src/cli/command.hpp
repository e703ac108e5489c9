#pragma once

// What the commands have in common: their options, and the way they print.

#include <CLI/CLI.hpp>

#include <fstream>
#include "api/snugnet.hpp"
#include "base/encoding.hpp"
#include "cli/colour.hpp"
#include "cli/console.hpp"
#include "cli/darknet_flags.hpp"
#include "cli/values.hpp"
#include "report/json.hpp"
#include "report/table.hpp"
#include "report/text.hpp"

namespace snugnet::cli {

enum ExitCode : uint8_t {
  done = 0,
  failed = 1,
  bad_input = 2,
  does_not_fit = 3,
  hung_up = 129,
  interrupted = 130,
  broken_pipe = 141,
  terminated = 143
};

/// The state of one run of the program. Parsing a command line runs its command.
struct Program {
  /// With the options of every job.
  CLI::App& add_command(CLI::App& parent, const std::string& name, const std::string& help,
                        std::function<void()> action);

  /// --device, --precision and --json.
  void add_device_options(CLI::App& command);

  /// Control characters are spelt out, since the text may hold the user's.
  void print(const std::string& text) const { write(printable(text)); }
  void write(const std::string& bytes) const;

  template <class Result>
  void print_result(const Result& result) const {
    json ? print(as_json(result)) : write(coloured_for(stdout, printable(as_text(result))));
  }

  CLI::App app{"Snugnet trains detectors and classifiers inside the memory that you have.", "snugnet"};
  Console console;
  Options options;
  DarknetFlags flags;
  mutable std::ofstream log;  // gets a copy of standard output
  bool json = false;
  ExitCode exit_code = done;
};

/// For a run that the signal of stop_signal() has stopped.
ExitCode stopped_exit_code();

/// An option whose text goes to `take`, once for each time that it is given.
CLI::Option* add_text(CLI::App& command, const std::string& name, const std::string& value_name,
                      const std::string& help, const std::function<void(const std::string&)>& take);

template <class AnyPath>
CLI::Option* add_path(CLI::App& command, const std::string& name, AnyPath& path, const std::string& help) {
  return add_text(command, name, name.starts_with("--") ? "PATH" : "", help,
                  [&path](const std::string& text) { path = text; });
}

void add_fraction(CLI::App& command, const std::string& name, float& value, const std::string& help);

/// One or more.
void add_paths(CLI::App& command, const std::string& name, std::vector<std::filesystem::path>& paths,
               const std::string& help);

inline constexpr const char* model_help = "A built-in model, a Darknet .cfg file, or a CUDA-CNN config";

/// [MODEL] WEIGHTS and a `last` argument, whose option it returns. All their words go to `files`, since only those tell
/// whether MODEL is there.
CLI::Option* add_model_and_weights(CLI::App& command, std::vector<std::filesystem::path>& files,
                                   const std::string& last, const std::string& help);
/// Returns the files after those two, of which there is at least one. `model` stays empty if it was left out.
std::vector<std::filesystem::path> take_model_and_weights(std::vector<std::filesystem::path> files,
                                                          const std::string& last, std::filesystem::path& model,
                                                          std::filesystem::path& weights);

// What Snugnet's commands and Darknet's share. The request must outlive the command.
/// What a run reads, which `check` takes too.
void add_run_inputs(Program& program, CLI::App& command, TrainRequest& request);
/// Lets MODEL be left out, and adds what only the built-in models take.
void add_built_in_options(CLI::App& command, TrainRequest& request);
void add_train_options(Program& program, CLI::App& command, TrainRequest& request);
void run_training(Program& program, TrainRequest& request);
void add_eval_options(CLI::App& command, EvalRequest& request);
/// `usual_out` is where drawings go, if the working directory may be written to.
void add_predict_options(CLI::App& command, PredictRequest& request, const std::string& usual_out);
void add_jsonl_option(CLI::App& command, std::optional<std::filesystem::path>& file);
void add_missing_labels_flag(CLI::App& command, bool& allowed);
void add_orientation_flag(CLI::App& command, bool& ignored);
void add_gpus_option(Program& program, CLI::App& command);
void add_card_option(Program& program, CLI::App& command);

/// plan, fit and cards.
void add_planning_commands(Program& program);

/// train, eval, predict and bench.
void add_running_commands(Program& program);
void add_predict_command(Program& program);
void add_export_command(Program& program);
/// check and doctor.
void add_checking_commands(Program& program);
/// detector, classifier, detect and partial.
void add_darknet_commands(Program& program);

}  // namespace snugnet::cli
