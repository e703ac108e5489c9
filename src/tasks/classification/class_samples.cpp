#include "tasks/classification/class_samples.hpp"

#include <algorithm>
#include <cmath>

#include "data/colour_jitter.hpp"
#include "data/epoch_order.hpp"
#include "image/rectangle.hpp"

namespace snugnet {
namespace {

Point to_point(Size size) { return {static_cast<float>(size.width), static_cast<float>(size.height)}; }

int64_t draw_between(Random& random, int64_t least, int64_t most) { return least + random.below(most - least + 1); }

Viewpoint draw_viewpoint(Random& random, const Recipe& recipe, Size image, Size sample) {
  const Framing& framing = recipe.framing;
  const Point whole = to_point(image);
  const float aspect = random.factor(framing.aspect);
  const float step = std::min(whole.y, whole.x / aspect) /
                     static_cast<float>(draw_between(random, framing.least_side, framing.most_side));
  // By whole pixels, so that an image at its own scale stays sharp.
  const auto centre = [&](float length, float own_step, int64_t side) {
    const int64_t spare = std::max<int64_t>(0, std::llround(length / own_step) - side);
    return length / 2 + own_step * (static_cast<float>(draw_between(random, 0, spare)) - static_cast<float>(spare) / 2);
  };
  const Point middle = {centre(whole.x, step * aspect, sample.width), centre(whole.y, step, sample.height)};
  const auto stretched = [&](float length) { return length * (1 + random.uniform(-framing.stretch, framing.stretch)); };
  const float mirror = recipe.augmentation.flip && random.coin() ? -1 : 1;
  const Point steps = {stretched(mirror * step * aspect), stretched(step)};
  return {sample, middle, steps, random.uniform(-framing.angle, framing.angle)};
}

/// Between these fractions of a side.
int64_t draw_part(Random& random, int64_t side, float least, float most) {
  return static_cast<int64_t>(random.uniform(least, most) * static_cast<float>(side));
}

std::vector<Rectangle> draw_patch(Random& random, Size sample) {
  const Size size = {draw_part(random, sample.height, 0.3F, 0.8F), draw_part(random, sample.width, 0.3F, 0.8F)};
  return {{draw_between(random, 0, sample.height - size.height), draw_between(random, 0, sample.width - size.width),
           size.height, size.width}};
}

/// All but the top left one.
std::vector<Rectangle> draw_quarters(Random& random, Size sample) {
  const Size cut = {draw_part(random, sample.height, 0.2F, 0.8F), draw_part(random, sample.width, 0.2F, 0.8F)};
  const Size rest = {sample.height - cut.height, sample.width - cut.width};
  return {{0, cut.width, cut.height, rest.width},
          {cut.height, 0, rest.height, cut.width},
          {cut.height, cut.width, rest.height, rest.width}};
}

}  // namespace

ClassSamples::ClassSamples(const ClassSet& set, Recipe recipe, uint64_t seed, Bytes cache_bytes)
    : set_(set), recipe_(std::move(recipe)), seed_(seed), cache_(set.images(), cache_bytes) {}

void ClassSamples::render(Random& random, int64_t image, const Shape& shape, std::span<uint8_t> pixels) const {
  const auto most_scale = [&framing = recipe_.framing](Size size) {
    return framing.shrinks
               ? static_cast<double>(framing.most_side) / static_cast<double>(std::min(size.height, size.width))
               : 1;
  };
  const auto source = cache_.get(image, shape.channels, most_scale);
  const Viewpoint viewpoint = draw_viewpoint(random, recipe_, source->image.shape.size(), shape.size());
  const float elastic = recipe_.framing.elastic;
  const Displacement displacement = elastic > 0 ? elastic_displacement(random, shape.size(), elastic) : Displacement{};
  warp(source->image, viewpoint, displacement, draw_colour(random, recipe_.augmentation), pixels);
}

void ClassSamples::mix(Random& random, int32_t own_class, const SampleSlot& slot) const {
  enum class Mix : uint8_t { blend, patch, quarters };
  std::vector<Mix> choices;
  if (recipe_.framing.mixup) choices.push_back(Mix::blend);
  if (recipe_.framing.cutmix) choices.push_back(Mix::patch);
  if (recipe_.augmentation.mosaic) choices.push_back(Mix::quarters);
  if (choices.empty() || random.coin()) return;

  const Mix choice = choices[random.below(std::ssize(choices))];
  const auto [channels, height, width] = slot.shape;
  const std::vector<Rectangle> areas = choice == Mix::blend   ? std::vector<Rectangle>{{0, 0, height, width}}
                                       : choice == Mix::patch ? draw_patch(random, slot.shape.size())
                                                              : draw_quarters(random, slot.shape.size());
  const float cover = choice == Mix::blend ? 0.5F : 1;
  std::vector<uint8_t> other(slot.pixels.size());
  for (const Rectangle& area : areas) {
    const int64_t image = random.below(set_.images().size());
    render(random, image, slot.shape, other);
    for (int64_t row = area.top; row < area.bottom(); ++row) {
      for (int64_t at = (row * width + area.left) * channels; at < (row * width + area.right()) * channels; ++at) {
        slot.pixels[at] =
            to_byte((1 - cover) * static_cast<float>(slot.pixels[at]) + cover * static_cast<float>(other[at]));
      }
    }
    const float share = cover * area.as_box(slot.shape.size()).area();
    slot.values[own_class] -= share;
    slot.values[set_.class_of(image)] += share;
  }
}

void ClassSamples::draw(int64_t iteration, int64_t index, const SampleSlot& slot) const {
  Random random(seed_, Draw::sample, iteration, index);
  const int64_t image = image_in_epochs((iteration - 1) * recipe_.batch() + index, set_.images().size(), seed_);
  const int32_t class_id = set_.class_of(image);
  render(random, image, slot.shape, slot.pixels);
  std::ranges::fill(slot.values, 0);
  slot.values[class_id] = 1;
  mix(random, class_id, slot);

  const Framing& framing = recipe_.framing;
  if (framing.blur > 0 && random.below(4) == 0) blur(slot.shape, slot.pixels, framing.blur);
  if (framing.noise == 0) return;
  for (uint8_t& value : slot.pixels) {
    const float noise = full_intensity * random.uniform(-framing.noise, framing.noise);
    value = to_byte(clamped(static_cast<float>(value) + noise, 0, full_intensity));
  }
}

Viewpoint Glance::at(Size image, Size sample, int64_t margin) const {
  const Point whole = to_point(image);
  const Point room = to_point({sample.height + margin, sample.width + margin});
  const float step = std::min(whole.x / room.x, whole.y / room.y);
  return {sample,
          {whole.x / 2 + step * shift.x, whole.y / 2 + step * shift.y},
          {step * stretch.x, step * stretch.y},
          degrees};
}

std::vector<Glance> voting_glances(const Recipe& recipe) {
  const Framing& framing = recipe.framing;
  const auto either_way = [](float most) { return most > 0 ? std::vector{0.F, -most, most} : std::vector{0.F}; };
  const float reach = static_cast<float>(framing.margin) / 2;
  std::vector<Point> shifts = {{0, 0}};
  if (reach > 0) shifts.insert(shifts.end(), {{-reach, -reach}, {reach, -reach}, {-reach, reach}, {reach, reach}});

  std::vector<Glance> glances;
  for (const Point shift : shifts) {
    for (const float across : either_way(framing.stretch)) {
      for (const float down : either_way(framing.stretch)) {
        for (const float degrees : either_way(framing.angle)) {
          glances.push_back({shift, {1 + across, 1 + down}, degrees});
          if (recipe.augmentation.flip) glances.push_back({shift, {-1 - across, 1 + down}, degrees});
        }
      }
    }
  }
  return glances;
}

}  // namespace snugnet
