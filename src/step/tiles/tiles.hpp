#pragma once

#include <map>
#include <set>

#include "step/step.hpp"
#include "step/tiles/regions.hpp"

namespace snugnet {

/// A call's work on one region: its kernel, with the copies that bring halos in and take results out.
struct Piece {
  double progress = 1;
  int layer = no_layer;
  std::vector<Call> calls;
};

/// How often a buffer must be halved for its tiles to hold no more than `tile_bytes`, as far as it can be.
int depth_for(const Buffer& buffer, Bytes tile_bytes);

/// Gives each tile of a routine's large tensors a buffer of its own, and moves calls from the tensors to those.
class Tiles {
 public:
  /// Cuts only the local buffers that the step has by now.
  Tiles(Step& step, Bytes tile_bytes) : step_(step), tile_bytes_(tile_bytes), tensors_(step.buffers.size()) {}

  Step& step() const { return step_; }
  const Buffer& buffer_of(const View& view) const { return step_.buffers[index_of(view.buffer)]; }

  /// For a buffer whose first dimension is not the images, such as a weight's gradient.
  void keep_whole(BufferId buffer) { whole_.insert(buffer); }

  /// 0 if it stays whole.
  int depth_of(BufferId buffer) const;

  /// Adds the kernel to the piece. An operand that spans tiles goes through a copy.
  void emit(Piece& piece, Kernel kernel);
  /// Between views of the same shape, either of which may span tiles.
  void copy(Piece& piece, View from, View to);

  /// A new packed tensor that is never cut.
  View scratch_like(const View& model);
  /// These rows of an image. Those beyond its edges are zero.
  View padded(Piece& piece, const View& image, IndexRange rows);

 private:
  struct Located {
    View view;       // from where it starts in its tile
    int64_t pixels;  // of it that start there too
  };

  Located locate(const View& view);

  Step& step_;
  Bytes tile_bytes_;
  size_t tensors_;
  std::set<BufferId> whole_;
  std::map<BufferId, std::map<Bytes, BufferId>> tiles_;  // of each tensor, by the offset at which they end
};

}  // namespace snugnet
