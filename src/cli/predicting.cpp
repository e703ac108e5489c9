#include <unistd.h>

#include "cli/command.hpp"

namespace snugnet::cli {

void add_predict_options(CLI::App& command, PredictRequest& request, const std::string& usual_out) {
  if (access(".", W_OK) == 0) request.out = usual_out;
  add_fraction(command, "--threshold", request.threshold, "The least confidence of an object (0.25)");
  add_text(command, "--top", "N", "How many of a classifier's best guesses (5)",
           [&request](const std::string& text) { request.top = parse_count("--top", text); });
  add_path(command, "--names", request.names, "The classes' names (the run's, or a .names file beside MODEL)");
  add_path(command, "--out", request.out, "A folder for the drawings, or one image's .png or .jpg (" + usual_out + ")");
  add_orientation_flag(command, request.ignore_orientation);
}

void add_predict_command(Program& program) {
  const auto request = std::make_shared<PredictRequest>();
  const auto run = [&program, request] { program.print_result(predict(*request, program.options)); };
  CLI::App& command =
      program.add_command(program.app, "predict", "Finds the objects, classes or joints of images", run);
  add_path(command, "MODEL", request->model, model_help)->required();
  add_path(command, "WEIGHTS", request->weights, "Trained weights")->required();
  add_paths(command, "IMAGE", request->images, "Images");
  add_predict_options(command, *request, "predictions");
}

}  // namespace snugnet::cli
