#pragma once

// Rewrites a routine so that no buffer on the device is much larger than a tile:
//
//   const Routine staged = with_ports_on_host(step, routine, tile_bytes);
//   const Routine tiled = in_tiles(step, staged, sweep_ends(staged), tile_bytes);
//
// The result is the same up to the order of sums. Which tiles are on the device when is for the planner to say.

#include <span>

#include "step/step.hpp"

namespace snugnet {

/// Moves the inputs and outputs that are larger than a tile to the host, where the caller still finds them whole.
Routine with_ports_on_host(Step& step, Routine routine, Bytes tile_bytes);

/// A *sweep* is a run of calls that pass each tile on before they start the next. It ends at a barrier, such as batch
/// norm's statistics. For each, gives the index of the call after it.
std::vector<size_t> sweep_ends(const Routine& routine);

/// Adds the tiles to the step's buffers.
Routine in_tiles(Step& step, const Routine& routine, std::span<const size_t> sweep_ends, Bytes tile_bytes);

/// What tiles make of a routine, for far less than the price of cutting it.
struct TileSurvey {
  struct OfCall {
    int64_t pieces = 1;
    std::vector<Kernel> largest;  // the kernels of that piece
    Bytes operand_bytes = 0;      // the most that one of those needs on the device
    Bytes copied_bytes = 0;       // what the piece holds beside tiles: bands with their halos, and terms of sums
    Bytes halo_bytes = 0;         // of the neighbouring tiles that wait for it
  };

  TileSurvey(const Step& step, const Routine& routine, Bytes tile_bytes);

  std::vector<OfCall> calls;
  std::map<BufferId, int64_t> tile_counts;  // of the buffers that are cut
};

}  // namespace snugnet
