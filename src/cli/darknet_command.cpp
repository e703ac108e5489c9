#include "cli/darknet_command.hpp"

#include <fmt/core.h>

#include "api/inputs.hpp"
#include "base/output.hpp"
#include "base/text.hpp"
#include "runtime/team.hpp"
#include "tasks/task.hpp"

namespace snugnet::cli {

void print_lines(const Program& program, const std::string& lines) {
  if (!program.json) program.print(lines);
}

CLI::App& add_darknet_command(Program& program, CLI::App& parent, const std::string& name, const std::string& help,
                              const std::function<void()>& action) {
  return program.add_command(parent, name, help, [&program, action, trains = name == "train", scores = name == "map"] {
    program.flags.apply_common(program.options);
    if (!started_as_rank()) program.flags.warn_of_missed(program.options.warn);
    if (program.flags.has("skip_classes") && (trains || scores))
      program.options.warn("-skip_classes does nothing here: every class is trained and scored");
    if (!trains && !program.options.gpus.empty()) program.options.gpus.resize(1);
    if (const std::optional<Path> log = program.flags.text("log")) {
      inputs_of(program).check_text(*log, "-log");
      ensure_writable_file(*log);
      program.log.open(*log, std::ios::app);
      if (!program.log) throw InputError({log->string()}, "cannot write the log", "Name another file.");
    }
    action();
  });
}

void check_task(const Program& program, const Path& model, bool detector) {
  Options quiet = program.options;
  quiet.warn = [](const std::string&) {};  // the job reads the model again
  const tasks::Traits& traits = tasks::task_of(read_model(model, quiet).network).traits;
  const std::string_view family = detector ? "detector" : "classifier";
  if (traits.darknet_family == family) return;
  throw InputError({model.string()}, fmt::format("this model gives {}, so it is not a {}", traits.outputs, family),
                   "Snugnet's own train, eval and predict take a model of any kind.");
}

ProtectedFiles inputs_of(const Program& program) {
  ProtectedFiles inputs = {"/dev/stdin"};
  for (const Path file : program.flags.operands()) {
    inputs.add(file);
    if (!is_among(file.extension().string(), ".cfg .weights")) inputs.add_data(file);
  }
  return inputs;
}

}  // namespace snugnet::cli
