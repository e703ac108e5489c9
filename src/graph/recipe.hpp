#pragma once

#include <cstdint>
#include <vector>

#include "graph/network.hpp"
#include "maths/optimiser.hpp"

namespace snugnet {

enum class Method : uint8_t { sgd, adam, adagrad, adamw };

/// SGD works on the mean gradient, with the learning rate applied outside the momentum.
struct Optimiser {
  float momentum = 0.9F;  // SGD's
  float decay = 0.0001F;  // of each group that states none
  Method method = Method::sgd;
  float beta1 = 0.9F;  // these two are Adam's
  float beta2 = 0.999F;
  float epsilon = 1e-6F;  // against the sum of a batch's gradients, or under AdamW their mean
  float ema_decay = 0;    // how much of itself the weights' moving average keeps in an iteration; 0: there is none
  int64_t ema_settling = 1000;  // the average replaces the weights so long before the end, for batch norm to follow

  /// How many values it keeps for each weight from one iteration to the next.
  int kept_vectors() const {
    return (method == Method::adam || method == Method::adamw ? 2 : 1) + (ema_decay > 0 ? 1 : 0);
  }

  bool operator==(const Optimiser&) const = default;
};

enum class Policy : uint8_t { constant, steps, step, exponential, polynomial, sigmoid, random, warm_restarts, stages };

struct Schedule {
  /// From this iteration on, the rate is multiplied by `scale`.
  struct Drop {
    int64_t iteration = 0;
    double scale = 1;

    bool operator==(const Drop&) const = default;
  };

  double rate = 0.001;
  int64_t iterations = 0;  // of the whole run
  int64_t burn_in = 0;
  Policy policy = Policy::constant;
  double power = 4;               // of burn-in, polynomial and random
  std::vector<Drop> drops;        // steps
  int64_t step = 1;               // step's period; sigmoid's midpoint
  double scale = 1;               // step
  double gamma = 1;               // exponential, sigmoid
  double least_rate = 1e-5;       // warm restarts
  int64_t first_cycle = 0;        // warm restarts; 0: the whole run
  int64_t cycle_growth = 2;       // warm restarts
  std::vector<double> stages;     // factors on the rate, each for an equal share of the run
  int64_t epochs = 0;             // gives `iterations` once the data set is known, if those are 0
  int64_t validation_epochs = 4;  // from one validation to the next

  /// Iterations count from 1.
  double rate_at(int64_t iteration, uint64_t seed) const;
  bool operator==(const Schedule&) const = default;
};

struct Augmentation {
  float jitter = 0;      // each edge moves by up to this fraction of the image
  float zoom = 1;        // the crop grows or shrinks by up to this factor; below 1 it only grows
  float hue = 0;         // the largest turn of the colour wheel, as a fraction of it
  float saturation = 1;  // the largest factor, either way
  float exposure = 1;    // the largest factor, either way
  bool flip = false;
  bool mosaic = false;  // half of the samples are tiled from four images

  bool operator==(const Augmentation&) const = default;
};

/// How a detector's samples are made in place of Augmentation's jitter, zoom and mosaic: each image is scaled from the
/// size at which it fits the sample, and a part of it is shown.
struct ScaleJitter {
  float zoom = 1;    // the largest factor, either way
  float aspect = 1;  // likewise
  bool flips_vertically = false;
  int64_t mosaic_until = 0;  // the last iteration whose samples are tiled from four images
  float mixup = 0;           // the share of those samples that are blended with another

  bool operator==(const ScaleJitter&) const = default;
};

/// How a classifier's samples are made, beside Augmentation's colours, flip and mosaic.
struct Framing {
  // An image's shorter side is scaled to between these, and the sample is cut from anywhere in it.
  int64_t least_side = 0;
  int64_t most_side = 0;
  float aspect = 1;   // the largest factor, either way
  float angle = 0;    // the largest, in degrees
  float stretch = 0;  // each axis grows or shrinks by up to this fraction
  float elastic = 0;  // the strength of a smooth random displacement
  float noise = 0;    // the most that is added to an intensity, of 1
  int64_t blur = 0;   // a quarter of the samples are blurred, by a window of this side
  bool mixup = false;
  bool cutmix = false;
  int64_t margin = 0;         // outside training, the image is scaled to this much more than the input
  int64_t voting_epochs = 0;  // how often validation also takes a vote among several views; 0: never
  bool shrinks = false;       // a large image is scaled down to `most_side` once, as it is decoded

  bool operator==(const Framing&) const = default;
};

/// How a pose's sample is cut from its image.
struct PoseCrop {
  // The box round the joints is enlarged by between these factors.
  float least_padding = 1.5F;
  float most_padding = 2;
  float shift = 5;  // the most, in pixels of the image

  bool operator==(const PoseCrop&) const = default;
};

/// Training at an input size that changes every ten iterations.
struct MultiScale {
  float range = 1;  // the largest factor on the model's size, either way; 1: a fixed size
  int64_t step = 32;

  bool operator==(const MultiScale&) const = default;
};

/// Non-maximum suppression takes IoU - (relative centre distance ^ exponent) as the overlap of two boxes.
struct Suppression {
  bool weighs_distance = false;  // if not, plain IoU
  float exponent = 0.6F;
  float most_overlap = 0.45F;  // of two boxes of one class

  bool operator==(const Suppression&) const = default;
};

/// A new run takes the weights of its first layers from a model of huggingface.co.
struct Pretraining {
  std::string repository;    // "timm/resnet18.a1_in1k"
  std::string architecture;  // "resnet18"
  int layers = 0;

  bool operator==(const Pretraining&) const = default;
};

inline constexpr int64_t most_boxes_in_sample = 100'000;

/// How a network is trained and its outputs are read.
struct Recipe {
  int64_t mini_batch = 1;    // the images that batch norm sees at once
  int64_t subdivisions = 1;  // mini-batches for each update
  int64_t max_boxes = 200;   // targets for each image
  bool letterbox = false;    // images keep their aspect ratio
  Optimiser optimiser;
  Schedule schedule;
  Augmentation augmentation;
  MultiScale multi_scale;
  Suppression suppression;
  Framing framing;
  PoseCrop pose_crop;
  std::optional<ScaleJitter> scale_jitter;
  std::optional<Pretraining> pretraining;
  bool aligns_corners = true;      // as Darknet resizes an image for inference; if not, as OpenCV does
  bool ranks_by_map50_95 = false;  // a detector's best weights; if not, by the mAP at one IoU

  int64_t batch() const { return mini_batch * subdivisions; }

  /// The optimiser's state was zero after iteration `restarted`.
  StepScalars scalars_at(int64_t iteration, int64_t first_image, uint64_t seed, int64_t restarted = 0) const;
  /// The first iteration at which the weights are averaged.
  int64_t ema_start() const { return schedule.iterations / 2; }

  /// Every input size that training can use, smallest first.
  std::vector<Size> training_sizes(Size nominal) const;
  Size training_size(Size nominal, int64_t iteration, uint64_t seed) const;

  bool operator==(const Recipe&) const = default;
};

/// What a model file holds.
struct Model {
  Network network;
  Recipe recipe;
};

}  // namespace snugnet
