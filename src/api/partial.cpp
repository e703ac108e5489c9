#include "api/inputs.hpp"
#include "train/protected_files.hpp"
#include "train/weights_files.hpp"

namespace snugnet {

void write_partial(const PartialRequest& request, const Options& options) {
  ProtectedFiles({request.model, request.weights}).check(request.out, "OUT");
  const Model model = parse_model(read_trained_model(request.model, request.weights, options).source, options.warn);
  write_first_layers(request.weights, model.network, request.layers, request.out);
}

}  // namespace snugnet
