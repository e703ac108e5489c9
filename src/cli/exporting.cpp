#include "cli/command.hpp"

namespace snugnet::cli {

void add_export_command(Program& program) {
  const auto request = std::make_shared<ExportRequest>();
  const auto files = std::make_shared<std::vector<std::filesystem::path>>();
  const auto run = [&program, request, files] {
    const std::vector<std::filesystem::path> rest =
        take_model_and_weights(*files, "OUT", request->model, request->weights);
    if (rest.size() > 1) throw CLI::ExtrasError({rest.back().string()});
    request->out = rest.front();
    program.print_result(export_model(*request, program.options));
  };
  CLI::App& command = program.add_command(program.app, "export",
                                          "Writes a trained model as an ONNX file, or its weights as safetensors", run);
  add_model_and_weights(command, *files, "OUT", "The .onnx or .safetensors file to write");
  add_path(command, "--names", request->names, "The classes' names (the run's, or a .names file beside MODEL)");
}

}  // namespace snugnet::cli
