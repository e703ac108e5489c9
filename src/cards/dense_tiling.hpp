#pragma once

// How the CUDA kernels share out a convolution whose weights fit into shared memory. It is a matrix product with a row
// for each output pixel, and a block takes one tile of pixels after another. Small groups run as dense convolutions on
// slices of the channels, with zeros between the groups.

#include <optional>

#include "cards/tiling.hpp"
#include "kernels/convolution_kernels.hpp"

namespace snugnet::cuda {

inline constexpr int chunk_channels = 8;  // in 16 bytes
inline constexpr int fragment_side = 16;  // of what the tensor cores take at once
inline constexpr int warp_rows = 32;      // of a warp's part of a product

struct BlockShape {
  int warps;
  int residents;  // blocks for each multiprocessor, if shared memory allows
  int fragments;  // side by side in a warp's part of the output, or of the weights' gradient, which stays in registers
};

inline constexpr BlockShape forward_block = {8, 2, 4};
inline constexpr BlockShape backward_block = {8, 2, 2};
inline constexpr BlockShape wide_backward_block = {12, 1, 3};

/// A 1x1 convolution has all its pixels in one row.
struct DenseAxis {
  int inputs, outputs, padding, size;
  int length;  // of a tile, in outputs
  int staged_inputs, staged_outputs;
  int lead;  // staged outputs before the tile's own
  int tiles;
};

/// Where things start in shared memory, in chunks. Rows are an odd count of chunks apart, so that any eight in a row
/// lie in different banks.
struct DenseLayout {
  int output_table, lines, weights, inputs, outputs, values, results, end;
  int weights_pitch;
};

struct DenseTiling {
  DenseAxis down, across;
  int stride;
  int row_shift;                    // a tile's pixel number, shifted by this, is its row
  int input_chunks, output_chunks;  // of a slice
  int group_channels;
  int slices, tiles;
  int shares;  // blocks for each slice
  BlockShape block;
  DenseLayout layout;
  double cycles;  // about what a multiprocessor takes for its tiles, were memory no limit
};

/// Nothing if the kernels cannot run it.
std::optional<DenseTiling> tile_dense(const kernel::ConvolutionProblem& problem, const Chip& chip);

}  // namespace snugnet::cuda
