#pragma once

// What a band of a windowed kernel's result needs of its operands. Each function is given the kernel on one image, and
// adds the calls for the band to the piece.

#include "step/tiles/tiles.hpp"

namespace snugnet {

/// The rows are those of x for the input's gradient, and otherwise those of y.
void emit_band(Tiles& tiles, Piece& piece, kernel::Convolve call, IndexRange rows);

// The rows are those of the result.
void emit_band(Tiles& tiles, Piece& piece, kernel::Pool call, IndexRange rows);
void emit_band(Tiles& tiles, Piece& piece, kernel::PoolBackward call, IndexRange rows);
void emit_band(Tiles& tiles, Piece& piece, kernel::Average call, IndexRange rows);
void emit_band(Tiles& tiles, Piece& piece, kernel::AverageBackward call, IndexRange rows);
void emit_band(Tiles& tiles, Piece& piece, kernel::Upsample call, IndexRange rows);
void emit_band(Tiles& tiles, Piece& piece, kernel::UpsampleBackward call, IndexRange rows);
void emit_band(Tiles& tiles, Piece& piece, kernel::Resize call, IndexRange rows);

inline Margins margins_of(IndexRange rows, int64_t height) {
  return {static_cast<int>(rows.first), static_cast<int>(height - rows.end)};
}

}  // namespace snugnet
