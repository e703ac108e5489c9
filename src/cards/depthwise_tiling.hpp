#pragma once

// How the CUDA kernels share a depthwise convolution out among blocks. A plan needs it too, for the count of shares.

#include "cards/tiling.hpp"
#include "kernels/convolution_kernels.hpp"

namespace snugnet::cuda {

inline constexpr int depthwise_threads = 128;
inline constexpr int strip = 4;        // the pixels of a row that a thread computes at once
inline constexpr int chunk_words = 4;  // a word is the channels in four bytes, which is what a thread computes

/// Blocks for each multiprocessor. Going backward, the weights' gradients fill the registers.
constexpr int depthwise_residents(int side, bool backward) { return side == 7 ? 2 : backward && side == 5 ? 3 : 4; }

/// One axis of it. A dilated convolution is a plain one on each lattice of pixels that lie `dilation` apart.
struct TiledAxis {
  int inputs, outputs, padding, dilation;
  int start;   // of the first tile, in steps along a lattice from the start of the padding
  int length;  // of a tile: outputs going forward, inputs going backward
  int staged;  // the pixels of the other tensor that a tile reads
  int tiles;   // on all lattices
};

/// A block takes some channels through one tile after another.
struct DepthwiseTiling {
  int side;    // 3, 5 or 7: the smallest that holds the window
  int stride;  // 1 or 2
  TiledAxis down, across;
  int chunks;   // of channels in a block
  int columns;  // of blocks, over the channels
  int shares;   // rows of blocks, over the tiles
  int tiles;
  int row_words, plane_words;  // in shared memory, each word of channels has a plane
  int shared_bytes;
};

/// Whether the kernels can run it.
bool is_tiled_depthwise(const kernel::ConvolutionProblem& problem);

DepthwiseTiling tile_depthwise(const kernel::ConvolutionProblem& problem, const Chip& chip);

}  // namespace snugnet::cuda
