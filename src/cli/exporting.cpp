#include "cli/command.hpp"

namespace snugnet::cli {

void add_export_command(Program& program) {
  const auto request = std::make_shared<ExportRequest>();
  const auto run = [&program, request] { program.print_result(export_model(*request, program.options)); };
  CLI::App& command = program.add_command(program.app, "export",
                                          "Writes a trained model as an ONNX file, or its weights as safetensors", run);
  add_path(command, "MODEL", request->model, model_help)->required();
  add_path(command, "WEIGHTS", request->weights, "Trained weights")->required();
  add_path(command, "OUT", request->out, "The .onnx or .safetensors file to write")->required();
  add_path(command, "--names", request->names, "The classes' names (the run's, or a .names file beside MODEL)");
}

}  // namespace snugnet::cli
