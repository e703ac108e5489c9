#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <cstdlib>

#include "api/snugnet.hpp"
#include "base/bytes.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"
#include "report/json.hpp"
#include "report/text.hpp"

namespace snugnet {
namespace {

enum ExitCode : uint8_t { done = 0, failed = 1, bad_input = 2, does_not_fit = 3 };

/// The commands and their arguments. Parsing a command line runs its command.
class CommandLine {
 public:
  CommandLine() {
    options_.warn = [this](const std::string& warning) { console_.say("warning: " + warning); };
    app_.set_version_flag("--version", "snugnet " SNUGNET_VERSION);
    app_.require_subcommand(0, 1);
    app_.footer("Exit codes: 0 done, 1 failed, 2 bad input or usage, 3 does not fit.");
    add_plan();
    add_train();
    add_eval();
    add_predict();
    add_bench();
    app_.add_subcommand("cards", "Lists the cards that --card knows")
        ->callback([this] { print(cards()); })
        ->add_flag("--json")
        ->description("Prints the list as one JSON object");
  }

  int run(int count, char** words) {
    // Known before parsing, so that a fault in the arguments is reported as JSON too.
    json_ = std::find(words, words + count, std::string_view("--json")) != words + count;
    try {
      app_.parse(count, words);
      if (app_.get_subcommands().empty()) return fail(bad_input, "no command was given\n\n" + app_.help());
      return exit_code_;
    } catch (const CLI::Success& answer) {
      return app_.exit(answer);
    } catch (const CLI::ParseError& error) {
      const auto commands = app_.get_subcommands();
      const std::string command = commands.empty() ? "" : commands.front()->get_name() + " ";
      return fail(bad_input, error.what() + ("\n  " + suggestion() + "See `snugnet " + command + "--help`."));
    } catch (const InputError& error) {
      return fail(bad_input, error.what());
    } catch (const DoesNotFit& error) {
      return fail(does_not_fit, error.what());
    } catch (const std::bad_alloc&) {
      return fail(does_not_fit, "the computer's own memory ran out\n  Lower --host-memory, or close other programs.");
    } catch (const std::exception& error) {
      return fail(failed, error.what());
    }
  }

 private:
  /// Offers the command or option that a stray word may stand for, such as Darknet's `-clear`.
  std::string suggestion() const {
    const auto commands = app_.get_subcommands();
    const CLI::App& parsed = commands.empty() ? app_ : *commands.front();
    std::vector<std::string> names;
    for (const CLI::App* command : parsed.get_subcommands({})) names.push_back(command->get_name());
    for (const CLI::Option* option : parsed.get_options()) {
      if (option->nonpositional()) names.push_back(option->get_name());
    }
    for (const std::string& word : parsed.remaining()) {
      const auto nearest = nearest_word(word, std::vector<std::string_view>(names.begin(), names.end()));
      if (nearest) return "Did you mean " + std::string(*nearest) + "? ";
    }
    return "";
  }

  int fail(ExitCode code, const std::string& message) {
    console_.say("error: " + message);
    if (json_) std::fputs(failure_as_json(message, code).c_str(), stdout);
    return code;
  }

  template <class Result>
  void print(const Result& result) const {
    std::fputs((json_ ? as_json(result) : as_text(result)).c_str(), stdout);
    if (std::fflush(stdout) != 0) throw Error("cannot write to standard output");
  }

  /// An option whose text goes to `take`, once for each time that it is given.
  static CLI::Option* add_text(CLI::App& command, const std::string& name, const std::string& value_name,
                               const std::string& help, const std::function<void(const std::string&)>& take) {
    return command.add_option(name, CLI::callback_t{}, help)->each(take)->type_name(value_name);
  }

  template <class AnyPath>
  static CLI::Option* add_path(CLI::App& command, const std::string& name, AnyPath& path, const std::string& help) {
    return add_text(command, name, name.starts_with("--") ? "PATH" : "", help,
                    [&path](const std::string& text) { path = text; });
  }

  template <class Count>
  static void add_count(CLI::App& command, const std::string& name, std::optional<Count>& count,
                        const std::string& help) {
    add_text(command, name, "N", help, [&count, name](const std::string& text) {
      const auto number = parse_integer(text);
      if (!number || *number < 0) throw InputError(name + " takes a whole number from 0, not '" + text + "'");
      count = *number;
    });
  }

  static void add_threshold(CLI::App& command, float& threshold, const std::string& help) {
    add_text(command, "--threshold", "T", help + " (0.25)", [&threshold](const std::string& text) {
      const auto number = parse_real(text);
      if (!number || *number < 0 || *number > 1)
        throw InputError("--threshold takes a fraction from 0 to 1, not '" + text + "'");
      threshold = static_cast<float>(*number);
    });
  }

  void add_override(const std::string& text) {
    const size_t sign = text.find('=');
    if (sign == std::string::npos)
      throw InputError("--set takes KEY=VALUE, not '" + text + "'", "For example: --set width=608");
    options_.overrides.emplace_back(text.substr(0, sign), text.substr(sign + 1));
  }

  CLI::App& add_command(const std::string& name, const std::string& help, std::function<void()> action) {
    CLI::App& command = *app_.add_subcommand(name, help)->callback(std::move(action));
    add_text(command, "--memory", "SIZE",
             "The most to use, such as 2GiB: on a GPU, all that nvidia-smi shows (what is free)",
             [this](const std::string& text) { options_.memory = parse_bytes(text); });
    add_text(command, "--host-memory", "SIZE",
             "The most to use for offloaded tensors and cached images (half of the computer's)",
             [this](const std::string& text) { options_.host_memory = parse_bytes(text); });
    command.add_option("--device", options_.device, "auto, cpu, cuda or cuda:N")->type_name("DEVICE");
    command.add_option("--precision", options_.precision, "auto, fp32, bf16 or fp16")->type_name("TYPE");
    add_count(command, "--seed", options_.seed, "Fixes the starting weights and every random draw");
    command.add_flag("--deterministic", options_.deterministic, "The same bits in every run; turns TF32 off");
    add_text(command, "--set", "KEY=VALUE", "Overrides a [net] key, random or classes; subdivisions may be auto",
             [this](const std::string& text) { add_override(text); })
        ->take_all();
    command.add_flag("--json")->description("Prints the result as one JSON object");
    return command;
  }

  void add_plan() {
    CLI::App& command = add_command("plan", "Says how much memory training needs, and whether it fits", [this] {
      PlanResult result = plan(plan_model_, options_);
      if (!explain_) result.tensors.clear();
      print(result);
      exit_code_ = result.fits ? done : does_not_fit;
    });
    add_path(command, "MODEL", plan_model_, "A Darknet .cfg file")->required();
    add_text(command, "--card", "NAME", "Plans for a card that need not be here; `snugnet cards` lists them",
             [this](const std::string& text) { options_.card = text; });
    command.add_flag("--explain", explain_, "Says why each tensor is kept, recomputed or offloaded");
    command.add_option("--framework")->description("Whose memory to forecast")->check(CLI::IsMember({"snugnet"}));
    command.add_flag("--map")->description("With validation, for which Snugnet always plans");
  }

  void add_train() {
    train_.on_start = [this](const PlanResult& plan) { console_.say(start_line(plan)); };
    train_.on_note = [this](const std::string& note) { console_.say(note); };
    train_.on_iteration = [this](const Progress& progress) { console_.show(progress); };
    train_.on_validation = [this](int64_t iteration, const EvalResult& result) {
      console_.say(validation_line(iteration, result));
    };
    CLI::App& command = add_command("train", "Trains a model", [this] { print(train(train_, options_)); });
    add_path(command, "DATA", train_.data, "A Darknet .data file")->required();
    add_path(command, "MODEL", train_.model, "A Darknet .cfg file")->required();
    add_path(command, "WEIGHTS", train_.weights, "Whole or partial weights to start from");
    add_path(command, "--out", train_.out, "The folder for checkpoints (the .data file's backup)");
    command.add_flag("--resume", train_.resume, "Goes on from the last checkpoint, if there is one");
    command.add_flag("--clear", train_.clear, "Starts the schedule afresh, however far WEIGHTS was trained");
    command.add_flag("--allow-missing-labels", train_.allow_missing_labels,
                     "Takes images without labels as background");
    command.add_flag("--map")->description("Validates, as Snugnet does whenever DATA has a validation list");
  }

  void add_eval() {
    CLI::App& command =
        add_command("eval", "Scores weights on the validation list", [this] { print(evaluate(eval_, options_)); });
    add_path(command, "DATA", eval_.data, "A Darknet .data file")->required();
    add_path(command, "MODEL", eval_.model, "A Darknet .cfg file")->required();
    add_path(command, "WEIGHTS", eval_.weights, "Trained weights")->required();
    add_threshold(command, eval_.threshold, "The least confidence that counts as found or false");
    command.add_flag("--allow-missing-labels", eval_.allow_missing_labels, "Takes images without labels as background");
  }

  void add_predict() {
    if (access(".", W_OK) == 0) predict_.out = "predictions";
    CLI::App& command = add_command("predict", "Finds objects in images, and draws them",
                                    [this] { print(predict(predict_, options_)); });
    add_path(command, "MODEL", predict_.model, "A Darknet .cfg file")->required();
    add_path(command, "WEIGHTS", predict_.weights, "Trained weights")->required();
    add_text(command, "IMAGE", "", "Images", [this](const std::string& text) { predict_.images.emplace_back(text); })
        ->expected(1, CLI::detail::expected_max_vector_size)
        ->allow_extra_args()
        ->required();
    add_threshold(command, predict_.threshold, "The least confidence");
    add_path(command, "--names", predict_.names, "The classes' names (a .names file beside MODEL)");
    add_path(command, "--out", predict_.out, "A folder for the drawings, or one image's .png or .jpg (predictions)");
  }

  void add_bench() {
    CLI::App& command = add_command("bench", "Measures training speed and memory on generated images",
                                    [this] { print(bench(bench_, options_)); });
    add_path(command, "MODEL", bench_.model, "A Darknet .cfg file")->required();
    add_count(command, "--iterations", bench_.iterations, "How many to time (about three seconds' worth)");
  }

  CLI::App app_{"Snugnet trains Darknet models inside the memory that you have.", "snugnet"};
  Console console_;
  bool json_ = false;
  bool explain_ = false;
  ExitCode exit_code_ = done;
  Options options_;
  std::filesystem::path plan_model_;
  TrainRequest train_;
  EvalRequest eval_;
  PredictRequest predict_;
  BenchRequest bench_;
};

}  // namespace
}  // namespace snugnet

int main(int count, char** words) {
  // By default OpenMP's idle threads spin for milliseconds, which slows training manyfold once another thread wants
  // their core. It reads this as the CPU backend loads.
  if (std::getenv("OMP_WAIT_POLICY") == nullptr) setenv("GOMP_SPINCOUNT", "2000", 0);
  try {
    return snugnet::CommandLine().run(count, words);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return snugnet::failed;
  }
}
