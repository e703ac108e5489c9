#include "backend/cuda/engine_rules.hpp"

#include <algorithm>

namespace snugnet::cuda {
namespace {

using kernel::Direction;

/// An engine that is faulty on some cards. These are the ones that PyTorch 2.16 bans for 2-D convolutions.
struct Erratum {
  Direction direction;
  int64_t engine;
  int first_capability, last_capability;
  size_t first_version, mended_version;
};

constexpr size_t not_mended = SIZE_MAX;

constexpr Erratum errata[] = {
    // Its results vary from run to run, though it is noted as deterministic.
    {Direction::forward, 5, 86, 86, 92301, 92400},
    // Illegal accesses, in a kernel of cuBLASLt. cuBLAS 13.6.1 mends it, but which one cuDNN loads is not known here.
    // They were seen on 12.0, whose code 12.1 runs too.
    {Direction::forward, 58, 120, 121, 92300, not_mended},
    {Direction::input_gradient, 63, 120, 121, 92300, not_mended},
    {Direction::weight_gradient, 63, 120, 121, 92300, not_mended}};

}  // namespace

bool EngineRules::allow(const EngineTraits& engine, Direction direction, DataType type) const {
  const bool faulty = std::ranges::any_of(errata, [&](const Erratum& erratum) {
    return erratum.direction == direction && erratum.engine == engine.index &&
           card.capability >= erratum.first_capability && card.capability <= erratum.last_capability &&
           cudnn_version >= erratum.first_version && cudnn_version < erratum.mended_version;
  });
  if (faulty || engine.narrows_sums || (type == DataType::fp32 && engine.narrows_inputs)) return false;
  // cuDNN offers these to every Turing, and those without tensor cores emulate the instructions, slowly.
  if (engine.tensor_cores && !card.has_tensor_cores()) return false;
  return !deterministic || !(engine.uses_tf32(type) || engine.nondeterministic);
}

}  // namespace snugnet::cuda
