#include "step/tiles/cutter.hpp"

#include "maths/yolo_loss.hpp"
#include "step/tiles/halos.hpp"
#include "step/tiles/strided_pieces.hpp"

namespace snugnet {
namespace {

template <class Kind, class... Kinds>
concept AnyOf = (std::is_same_v<Kind, Kinds> || ...);

template <class Kind, class Change>
void change_operands(Kind& call, const Change& change) {
  Kind::operands(call, [&](Access, auto&... views) { ((views ? change(views) : void()), ...); });
}

/// A head's outputs for the band that its grid is now of.
View band_of_outputs(const View& outputs, const YoloGrid& grid) {
  const int64_t per_row = outputs.shape.channels / grid.rows;
  return outputs.channels(grid.band.above * per_row, grid.band.rows_of(grid.rows) * per_row);
}

}  // namespace

template <class Emit>
void Cutter::for_each_region(int64_t images, int64_t rows, const Emit& emit) {
  const std::vector<Region> regions = regions_of(images, rows, depth_);
  piece_count_ = std::ssize(regions);
  for (piece_index_ = samples_ ? piece_count_ - 1 : 0; piece_index_ < piece_count_; ++piece_index_)
    emit(pieces_.emplace_back(Piece{regions[piece_index_].progress, layer_}), regions[piece_index_]);
}

template <class Kind, class Emit>
void Cutter::for_each_part(const Kind& call, const View& driver, Cuts cuts, const Emit& emit) {
  for_each_region(driver.images, cuts == Cuts::bands ? driver.shape.height : 1, [&](Piece& piece, Region region) {
    if (cuts == Cuts::images) region.rows = {0, driver.shape.height};
    Kind part = call;
    change_operands(part, [&](View& view) {
      if (view.images == driver.images && tiles_.buffer_of(view).lifetime != Lifetime::run)
        view = region.images_of(view);
    });
    emit(piece, part, region);
  });
}

template <class Kind, class Emit>
void Cutter::for_each_band(const Kind& call, const View& driver, Cuts cuts, const Emit& emit) {
  for_each_part(call, driver, cuts, [&](Piece& piece, Kind& part, const Region& region) {
    change_operands(part, [&](View& view) {
      if (view.shape.size() == driver.shape.size()) view = rows_of(view, region.rows);
    });
    emit(piece, part, region);
  });
}

template <class Kind>
void Cutter::cut_by_pixels(const Kind& call, const View& driver, Cuts cuts) {
  for_each_band(call, driver, cuts, [&](Piece& piece, Kind& part, const Region& region) {
    if constexpr (requires { part.grid; }) part.grid.band = margins_of(region.rows, driver.shape.height);
    if constexpr (AnyOf<Kind, kernel::YoloDecode>) part.boxes = band_of_outputs(part.boxes, part.grid);
    if constexpr (AnyOf<Kind, kernel::RegionDecode>) part.outputs = band_of_outputs(part.outputs, part.grid);
    tiles_.emit(piece, part);
  });
}

template <class Kind>
void Cutter::cut_with_halos(const Kind& call, const View& driver) {
  for_each_part(call, driver, Cuts::bands, [&](Piece& piece, Kind& part, const Region& region) {
    if constexpr (AnyOf<Kind, kernel::Convolve>) {
      const bool for_weights = call.direction == kernel::Direction::weight_gradient;
      if (for_weights) part.weights = term_of(call.weights, call.weights, piece);
    }
    region.rows.length() == driver.shape.height ? tiles_.emit(piece, part)
                                                : emit_band(tiles_, piece, part, region.rows);
  });
}

template <class Kind>
void Cutter::cut_reduce(const Kind& call) {
  for_each_band(call, call.x, Cuts::bands, [&](Piece& piece, Kind& part, const Region&) {
    const kernel::FoldSums fold = own_sums(part.sums.memory, tiles_.step().target.shares(part), part.x);
    part.sums = fold.tile;
    tiles_.emit(piece, part);
    tiles_.emit(piece, fold);
  });
}

void Cutter::emit_whole(const Kernel& kernel, double progress) {
  tiles_.emit(pieces_.emplace_back(Piece{progress, layer_}), kernel);
}

View Cutter::term_of(const View& gradient, const View& model, const Piece& piece) {
  return terms_[gradient.buffer].emplace_back(piece.progress, tiles_.scratch_like(model)).second;
}

kernel::FoldSums Cutter::own_sums(View& memory, int shares, const View& x) {
  Step& step = tiles_.step();
  kernel::PartialSums& whole = folded_[memory.buffer];
  if (!whole.memory) whole = step.add_partial_sums(x, static_cast<int>(piece_count_), layer_);
  const kernel::PartialSums own = step.add_partial_sums(x, shares, layer_);
  memory = own.memory;
  return {own, whole, static_cast<int>(piece_index_), x.shape.channels};
}

kernel::PartialSums Cutter::folded(const kernel::PartialSums& sums) const {
  const auto found = folded_.find(sums.memory.buffer);
  return found != folded_.end() ? kernel::PartialSums{found->second.memory, found->second.shares, sums.pixels} : sums;
}

template <class Kind>
void Cutter::cut_kind(const Kind& call) {
  using namespace kernel;
  if constexpr (AnyOf<Kind, BatchNormFinish, GradientFinish>) {
    Kind finish = call;
    finish.sums = folded(call.sums);
    emit_whole(finish);
  } else if constexpr (AnyOf<Kind, BatchNormReduce, GradientReduce, FusedActivateBackward>) {
    cut_reduce(call);
  } else if constexpr (AnyOf<Kind, LoadImages, LoadScaled, Clear, Sum, Activate, kernel::Multiply, kernel::LayerNorm,
                             Lrn, kernel::NormaliseChannels>) {
    cut_by_pixels(call, call.y);
  } else if constexpr (AnyOf<Kind, ActivateBackward, LrnBackward, NormaliseChannelsBackward, YoloDecode, RegionLoss,
                             RegionDecode>) {
    cut_by_pixels(call, call.x);
  } else if constexpr (AnyOf<Kind, Copy>) {
    tiles_.buffer_of(call.to).lifetime == Lifetime::run ? emit_whole(call) : cut_by_pixels(call, call.to);
  } else if constexpr (AnyOf<Kind, Overlay>) {
    cut_by_pixels(call, call.y, call.x.shape.size() == call.y.shape.size() ? Cuts::bands : Cuts::images);
  } else if constexpr (AnyOf<Kind, kernel::SpaceToDepth>) {
    cut_by_pixels(call, call.y, Cuts::images);
  } else if constexpr (AnyOf<Kind, ImageMoments>) {
    cut_by_pixels(call, call.bytes, Cuts::images);
  } else if constexpr (AnyOf<Kind, AnchorFreeDecode>) {
    cut_by_pixels(call, call.outputs, Cuts::images);
  } else if constexpr (AnyOf<Kind, Pool, Average, kernel::Upsample, kernel::Resize>) {
    cut_with_halos(call, call.y);
  } else if constexpr (AnyOf<Kind, PoolBackward, AverageBackward, UpsampleBackward>) {
    cut_with_halos(call, call.dx);
  } else {
    emit_whole(call);
  }
}

void Cutter::cut_kind(const kernel::Convolve& call) {
  cut_with_halos(call, call.direction == kernel::Direction::input_gradient ? call.x : call.y);
}

/// A fused kernel would activate a band's padding, and count its halo in its sums.
void Cutter::cut_kind(const kernel::FusedConvolve& call) {
  const Cuts cuts = call.problem().is_pointwise() ? Cuts::bands : Cuts::images;
  for_each_band(call, call.y, cuts, [&](Piece& piece, kernel::FusedConvolve& part, const Region&) {
    if (!call.sums.memory) return tiles_.emit(piece, part);
    const kernel::FoldSums fold = own_sums(part.sums.memory, tiles_.step().target.shares(part), part.y);
    part.sums = fold.tile;
    tiles_.emit(piece, part);
    tiles_.emit(piece, fold);
  });
}

void Cutter::cut_kind(const kernel::FusedConvolveBackward& call) {
  const Cuts cuts = call.problem().is_pointwise() ? Cuts::bands : Cuts::images;
  for_each_band(call, call.dy, cuts, [&](Piece& piece, kernel::FusedConvolveBackward& part, const Region&) {
    part.shares = tiles_.step().target.shares(part);
    if (call.dweights)
      part.dweights = term_of(call.dweights, call.dweights.range(0, part.shares * call.weights.elements()), piece);
    const auto fold = call.sums ? std::optional(own_sums(part.sums, part.shares, part.dx)) : std::nullopt;
    tiles_.emit(piece, part);
    if (fold) tiles_.emit(piece, *fold);
  });
}

void Cutter::cut_kind(const kernel::LayerNormBackward& call) {
  for_each_band(call, call.x, Cuts::bands, [&](Piece& piece, kernel::LayerNormBackward& part, const Region&) {
    const int64_t length = tiles_.step().target.shares(part) * call.x.shape.channels;
    for (View* shares : {&part.dscale, &part.dbias}) *shares = term_of(*shares, shares->range(0, length), piece);
    tiles_.emit(piece, part);
  });
}

void Cutter::cut_kind(const kernel::Accumulate& call) {
  const auto found = terms_.find(call.gradient.buffer);
  if (found == terms_.end()) return emit_whole(call);
  // The loss scale steers by the whole gradient, so then the terms are added up apart first.
  const View sum = call.loss_scale ? tiles_.scratch_like(call.total) : call.total;
  if (call.loss_scale) emit_whole(kernel::Clear{sum}, found->second.front().first);
  for (const auto& [progress, term] : found->second) emit_whole(kernel::Accumulate{term, sum}, progress);
  if (call.loss_scale) emit_whole(kernel::Accumulate{sum, call.total, call.loss_scale});
}

/// Each band's sum gets a pixel, and those are summed in turn: adding them one by one would round each time.
void Cutter::cut_kind(const kernel::SumPixels& call) {
  const View& x = call.a.x;
  const int64_t bands = std::ssize(regions_of(x.images, x.shape.height, depth_)) / x.images;
  if (bands <= 1) return cut_by_pixels(call, x, Cuts::images);
  const View of_bands = tiles_.scratch_like(call.y.reshaped(x.images, {x.shape.channels, bands, 1}));
  for_each_band(call, x, Cuts::bands, [&](Piece& piece, kernel::SumPixels& part, const Region& region) {
    part.y = region.images_of(of_bands).some_rows(piece_index_ % bands, 1);
    tiles_.emit(piece, part);
  });
  emit_whole(kernel::SumPixels{1, {of_bands}, {}, call.y});
}

void Cutter::cut_kind(const kernel::Drop& call) {
  for_each_band(call, call.y, Cuts::bands, [&](Piece& piece, kernel::Drop& part, const Region& region) {
    part.first_image = region.images.first;
    part.first_pixel = region.rows.first * call.y.shape.width;
    tiles_.emit(piece, part);
  });
}

void Cutter::cut_kind(const kernel::Cut& call) {
  for_each_part(call, call.y, Cuts::images, [&](Piece& piece, kernel::Cut& part, const Region& region) {
    part.first_image = region.images.first;
    tiles_.emit(piece, part);
  });
}

void Cutter::cut_kind(const kernel::YoloLoss& call) {
  const View carried = tiles_.scratch_like(call.loss.range(0, sizeof(YoloSums) / sizeof(float)));
  for_each_band(call, call.x, Cuts::bands, [&](Piece& piece, kernel::YoloLoss& part, const Region& region) {
    if (piece_index_ == 0) tiles_.emit(piece, kernel::Clear{carried});
    part.grid.band = margins_of(region.rows, call.x.shape.height);
    part.carried = carried;
    if (piece_index_ + 1 < piece_count_) part.loss = {};
    tiles_.emit(piece, part);
  });
}

void Cutter::cut_kind(const kernel::AnchorFreeLoss& call) {
  kernel::AnchorFreeLoss second = call;
  second.quality = tiles_.scratch_like(call.loss.range(0, sizeof(Word64) / sizeof(float)));
  kernel::AnchorFreeLoss first = second;
  first.dx = {};
  emit_whole(kernel::Clear{second.quality}, 0);
  for (const kernel::AnchorFreeLoss& round : {first, second}) cut_by_pixels(round, call.targets, Cuts::images);
}

void Cutter::cut_kind(const kernel::Strided& call) {
  // A call that writes only a part of y must leave all of its tiles there for the next.
  kernel::Strided own = call;
  const bool clears = !call.keeps_rest && kernel::turns_of(call.kept) < call.y.elements();
  own.keeps_rest |= clears;
  StridedPieces loops(tiles_, own, depth_);
  if (!loops.pays()) return emit_whole(call);
  if (clears) cut_by_pixels(kernel::Clear{call.y}, call.y);
  for_each_region(loops.outer_length(), loops.inner_length(),
                  [&](Piece& piece, const Region& region) { tiles_.emit(piece, loops.part(region)); });
  if (const std::optional<kernel::Strided> total = loops.total()) emit_whole(*total);
}

std::vector<Piece> Cutter::cut(const Call& call) {
  layer_ = call.layer;
  depth_ = 0;
  piece_count_ = 1;
  for_each_operand(call.kernel,
                   [&](const View& view, Access) { depth_ = std::max(depth_, tiles_.depth_of(view.buffer)); });
  const auto cut_any = [&]<class Kind>(const Kind& kind) {
    const bool follows_pieces = AnyOf<Kind, kernel::BatchNormFinish, kernel::GradientFinish, kernel::Accumulate>;
    depth_ > 0 || follows_pieces ? cut_kind(kind) : emit_whole(call.kernel);
  };
  std::visit(cut_any, call.kernel);
  return std::exchange(pieces_, {});
}

}  // namespace snugnet
