#include "cli/command.hpp"

#include <cstdio>

#include <csignal>
#include "base/bytes.hpp"
#include "cli/signals.hpp"
#include "formats/weights_file.hpp"

namespace snugnet::cli {

CLI::App& Program::add_command(CLI::App& parent, const std::string& name, const std::string& help,
                               std::function<void()> action) {
  CLI::App& command = *parent.add_subcommand(name, help)->callback(std::move(action))->prefix_command(false);
  add_text(command, "--memory", "SIZE",
           "The most to use, such as 2GiB: on a GPU, all that nvidia-smi shows (what is free)",
           [this](const std::string& text) { options.memory = parse_bytes(text); });
  add_text(command, "--host-memory", "SIZE",
           "The most to use for offloaded tensors and cached images (half of the computer's)",
           [this](const std::string& text) { options.host_memory = parse_bytes(text); });
  add_text(command, "--seed", "N", "Fixes the starting weights and every random draw",
           [this](const std::string& text) { options.seed = parse_count("--seed", text); });
  command.add_flag("--deterministic", options.deterministic, "The same bits in every run; turns TF32 off");
  add_text(command, "--set", "KEY=VALUE", "Overrides one of the model's keys; subdivisions and anchors may be auto",
           [this](const std::string& text) {
             options.overrides.push_back(parse_assignment(text, "--set takes KEY=VALUE", "--set width=608"));
           })
      ->take_all();
  add_device_options(command);
  return command;
}

void Program::add_device_options(CLI::App& command) {
  command.add_option("--device", options.device, "Where to run; cuda:N is GPU number N (a GPU if one works)")
      ->type_name("auto|cpu|cuda");
  command.add_option("--precision", options.precision, "Of activations and gradients (the best for the device)")
      ->type_name("auto|fp32|bf16|fp16");
  command.add_flag("--json")->description("Prints the result as one JSON object");
}

void Program::write(const std::string& bytes) const {
  if (log.is_open()) log << bytes << std::flush;
  std::fputs(bytes.c_str(), stdout);
  // A run that was asked to stop has yet to save, whatever became of its reader.
  if (std::fflush(stdout) != 0 && stop_signal() == 0) throw Error("cannot write to standard output");
}

ExitCode stopped_exit_code() {
  if (stop_signal() == SIGPIPE) return broken_pipe;
  return stop_signal() == SIGINT ? interrupted : stop_signal() == SIGHUP ? hung_up : terminated;
}

CLI::Option* add_text(CLI::App& command, const std::string& name, const std::string& value_name,
                      const std::string& help, const std::function<void(const std::string&)>& take) {
  return command.add_option(name, CLI::callback_t{}, help)->each(take)->type_name(value_name);
}

void add_paths(CLI::App& command, const std::string& name, std::vector<std::filesystem::path>& paths,
               const std::string& help) {
  add_text(command, name, "", help, [&paths](const std::string& text) { paths.emplace_back(text); })
      ->expected(1, CLI::detail::expected_max_vector_size)
      ->allow_extra_args()
      ->required();
}

CLI::Option* add_model_and_weights(CLI::App& command, std::vector<Path>& files, const std::string& last,
                                   const std::string& help) {
  const auto take = [&files](const std::string& text) { files.emplace_back(text); };
  add_text(command, "MODEL", "", std::string(model_help) + ". Leave it out to use the one that the run stored", take);
  add_text(command, "WEIGHTS", "", "Trained weights", take);
  return add_text(command, last, "", help, take);
}

std::vector<Path> take_model_and_weights(std::vector<Path> files, const std::string& last, Path& model, Path& weights) {
  const auto take = [&](const std::string& name) {
    if (files.empty()) throw CLI::RequiredError(name);
    Path first = files.front();
    files.erase(files.begin());
    return first;
  };
  if (!files.empty() && !is_weights_file(files.front())) model = take("MODEL");
  weights = take("WEIGHTS");
  if (files.empty()) throw CLI::RequiredError(is_weights_file(weights) ? last : "WEIGHTS");
  return files;
}

void add_fraction(CLI::App& command, const std::string& name, float& value, const std::string& help) {
  add_text(command, name, "T", help, [name, &value](const std::string& text) { value = parse_fraction(name, text); });
}

void add_orientation_flag(CLI::App& command, bool& ignored) {
  command.add_flag("--ignore-orientation", ignored, "Reads images as they are stored, whatever their EXIF data says");
}

}  // namespace snugnet::cli
