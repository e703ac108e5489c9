#pragma once

#include "step/tiles/tiles.hpp"

namespace snugnet {

/// Cuts calls into pieces, each as finely as its finest operand. It is given a routine's calls in order, since a sum
/// that one takes in pieces changes the call that finishes it. A kernel with no rule here runs whole, on copies.
class Cutter {
 public:
  /// Under `samples`, a call gives only its largest piece, to stand for all.
  explicit Cutter(Tiles& tiles, bool samples = false) : tiles_(tiles), samples_(samples) {}

  std::vector<Piece> cut(const Call& call);

  /// Of the last call.
  int64_t piece_count() const { return piece_count_; }

 private:
  enum class Cuts : uint8_t { images, bands };

  /// Calls emit(piece, region) for each region of a tensor of this size.
  template <class Emit>
  void for_each_region(int64_t images, int64_t rows, const Emit& emit);
  /// Calls emit(piece, part, region) for each region of `driver`. The part is the call on that region's images.
  template <class Kind, class Emit>
  void for_each_part(const Kind& call, const View& driver, Cuts cuts, const Emit& emit);
  /// The same for a kernel that takes each pixel by itself. The part is on the region's rows too.
  template <class Kind, class Emit>
  void for_each_band(const Kind& call, const View& driver, Cuts cuts, const Emit& emit);
  template <class Kind>
  void cut_by_pixels(const Kind& call, const View& driver, Cuts cuts = Cuts::bands);
  template <class Kind>
  void cut_with_halos(const Kind& call, const View& driver);
  template <class Kind>
  void cut_reduce(const Kind& call);

  void emit_whole(const Kernel& kernel, double progress = 1);
  /// The place for a piece's term of a gradient, which the Accumulate of the whole will add in.
  View term_of(const View& gradient, const View& model, const Piece& piece);
  /// Gives a piece its own sums over `x`, and returns the call that adds them to those of all.
  kernel::FoldSums own_sums(View& memory, int shares, const View& x);
  kernel::PartialSums folded(const kernel::PartialSums& sums) const;

  template <class Kind>
  void cut_kind(const Kind& call);
  void cut_kind(const kernel::Convolve& call);
  void cut_kind(const kernel::FusedConvolve& call);
  void cut_kind(const kernel::FusedConvolveBackward& call);
  void cut_kind(const kernel::LayerNormBackward& call);
  void cut_kind(const kernel::Accumulate& call);
  void cut_kind(const kernel::SumPixels& call);
  void cut_kind(const kernel::Drop& call);
  void cut_kind(const kernel::Cut& call);
  void cut_kind(const kernel::YoloLoss& call);
  void cut_kind(const kernel::AnchorFreeLoss& call);
  void cut_kind(const kernel::Strided& call);

  Tiles& tiles_;
  bool samples_;
  std::map<BufferId, kernel::PartialSums> folded_;
  std::map<BufferId, std::vector<std::pair<double, View>>> terms_;  // with the progress of their pieces

  // Of the call whose turn it is:
  int layer_ = no_layer;
  int depth_ = 0;
  int64_t piece_count_ = 1;
  int64_t piece_index_ = 0;
  std::vector<Piece> pieces_;
};

}  // namespace snugnet
