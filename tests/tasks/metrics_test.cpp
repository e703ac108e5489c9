#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <algorithm>
#include <cmath>

#include "maths/random.hpp"
#include "tasks/detection/anchors.hpp"
#include "tasks/detection/average_precision.hpp"
#include "tasks/detection/box_errors.hpp"
#include "tasks/detection/coco_score.hpp"
#include "tasks/detection/suppression.hpp"

namespace snugnet {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;
using Detections = std::vector<Detection>;
using Truths = std::vector<Annotation>;
using Kind = Annotation::Kind;

Box square_at(float x) { return {x, 0.5F, 0.2F, 0.2F}; }

std::vector<float> confidences(const Detections& detections) {
  std::vector<float> found;
  for (const Detection& detection : detections) found.push_back(detection.confidence);
  return found;
}

/// Crowded boxes of many sizes, some off the image. The most confident comes first, and no two tie.
Detections crowd(Random& random, int count, int classes) {
  Detections detections;
  for (int rank = 0; rank < count; ++rank) {
    const Box box = {random.uniform(-0.1F, 1.1F), random.uniform(-0.1F, 1.1F), std::exp(random.uniform(-3, 0.5F)),
                     std::exp(random.uniform(-3, 0.5F))};
    detections.push_back({box, static_cast<int32_t>(random.below(classes)), 1 / static_cast<float>(rank + 1)});
  }
  return detections;
}

TEST(SuppressOverlaps, OnlyASurvivorOfTheSameClassSuppresses) {
  const Detections candidates = {{square_at(0.40F), 0, 0.7F},
                                 {square_at(0.35F), 0, 0.8F},
                                 {square_at(0.30F), 0, 0.9F},
                                 {square_at(0.3F), 1, 0.75F}};
  EXPECT_THAT(confidences(suppress_overlaps(candidates, {})), ElementsAre(0.9F, 0.75F, 0.7F));
  EXPECT_TRUE(suppress_overlaps({}, {}).empty());
}

TEST(SuppressOverlaps, DistanceSavesABoxThatIoUAloneWouldDrop) {
  // IoU is 0.6 and the relative distance 0.0025 / 0.1025, so the overlap is 0.492 with exponent 0.6 and 0.576 with 1.
  const Detections pair = {{square_at(0.30F), 0, 0.9F}, {square_at(0.35F), 0, 0.8F}};
  EXPECT_EQ(suppress_overlaps(pair, {.most_overlap = 0.5F}).size(), 1);
  EXPECT_EQ(suppress_overlaps(pair, {true, 0.6F, 0.5F}).size(), 2);
  EXPECT_EQ(suppress_overlaps(pair, {true, 0.6F, 0.49F}).size(), 1);
  EXPECT_EQ(suppress_overlaps(pair, {true, 1, 0.5F}).size(), 1);
}

TEST(SuppressOverlaps, TiesFallTheSameWayInAnyOrder) {
  const Detection left = {square_at(0.30F), 0, 0.5F};
  const Detection right = {square_at(0.32F), 0, 0.5F};
  EXPECT_EQ(suppress_overlaps({left, right}, {}).at(0).box.x, suppress_overlaps({right, left}, {}).at(0).box.x);
}

TEST(SuppressOverlaps, CopesWithADivergedNetwork) {
  const Detections candidates = {{{NAN, 0.5F, 0.1F, 0.1F}, 0, 0.9F},
                                 {{0.5F, 0.5F, INFINITY, 0}, 0, 0.8F},
                                 {square_at(0.5F), 0, NAN},
                                 {{0.5F, 0.5F, 0, 0}, 0, 0.6F},
                                 {{1e30F, -1e30F, 3e38F, 1}, 0, 0.5F}};
  EXPECT_THAT(confidences(suppress_overlaps(candidates, {})), ElementsAre(0.6F, 0.5F));
}

TEST(SuppressOverlaps, AgreesWithComparingEveryPair) {
  EXPECT_TRUE(rc::check([](uint64_t seed, bool weighs_distance) {
    Random random(seed, Draw::generated_data);
    const float most = *rc::gen::element(0.0F, 0.1F, 0.3F, 0.45F, 0.7F);
    Detections candidates = crowd(random, 1000, 2);
    Detections expected;
    for (const Detection& next : candidates) {
      const auto suppresses = [&](const Detection& kept) {
        const float penalty = weighs_distance ? std::pow(relative_centre_distance(kept.box, next.box), 0.6F) : 0;
        return kept.class_id == next.class_id && iou(kept.box, next.box) - penalty > most;
      };
      if (std::ranges::none_of(expected, suppresses)) expected.push_back(next);
    }
    std::ranges::reverse(candidates);
    RC_ASSERT(confidences(suppress_overlaps(candidates, {weighs_distance, 0.6F, most})) == confidences(expected));
  }));
}

// Comparing every pair would take minutes.
TEST(SuppressOverlaps, TakesAQuarterOfAMillionBoxesOfOneClass) {
  constexpr int side = 360;
  Detections candidates;
  for (int row = 0; row < side; ++row) {
    for (int column = 0; column < side; ++column) {
      const Box box = {static_cast<float>(column) / side, static_cast<float>(row) / side, 1.0F / side, 1.0F / side};
      candidates.insert(candidates.end(), 2, {box, 0, 0.25F});
    }
  }
  EXPECT_EQ(suppress_overlaps(candidates, {}).size(), side * side);
}

TEST(CocoScore, AveragesOverTenOverlapsAndLetsADetectionTakeItsSecondChoice) {
  CocoScorer scorer(2);
  EXPECT_EQ(scorer.score().mean, 0);
  // The second detection overlaps the first box most, and the other by 0.18 / 0.22: enough at seven of the IoUs.
  scorer.add_image(Detections{{square_at(0.5F), 0, 0.9F}, {square_at(0.5F), 0, 0.8F}, {square_at(0.5F), 1, 0.7F}},
                   Truths{{square_at(0.5F), 0}, {square_at(0.52F), 0}});
  EXPECT_DOUBLE_EQ(scorer.score().mean, (7 + 3 * 51.0 / 101) / 10);
}

TEST(Scorer, TakesTheAreaUnderThePrecisionEnvelope) {
  DetectionScorer scorer(2);
  // By confidence: hit, miss, miss, hit, hit, and one truth of four is never found.
  scorer.add_image(Detections{{square_at(0.2F), 0, 0.9F}, {square_at(0.2F), 0, 0.8F}, {square_at(0.8F), 0, 0.2F}},
                   Truths{{square_at(0.2F), 0}, {square_at(0.8F), 0}});
  scorer.add_image(Detections{{square_at(0.5F), 0, 0.7F}, {square_at(0.2F), 0, 0.6F}, {square_at(0.8F), 1, 0.9F}},
                   Truths{{square_at(0.2F), 0}, {square_at(0.8F), 0}});
  const DetectionScore score = scorer.score(0.25F);
  EXPECT_DOUBLE_EQ(score.classes[0].average_precision, (1 + 0.6 + 0.6) / 4);
  EXPECT_EQ(score.classes[0].counts.truths, 4);
  EXPECT_EQ(score.classes[0].counts.true_positives, 2);
  EXPECT_EQ(score.classes[0].counts.false_positives, 2);
  EXPECT_EQ(score.classes[1].counts.false_positives, 1);
  EXPECT_DOUBLE_EQ(score.mean_average_precision, 0.55) << "a class without ground_truth is left out";
  EXPECT_EQ(scorer.score(0.95F).mean_average_precision, score.mean_average_precision);
}

TEST(Scorer, ADetectionHasNoSecondChoice) {
  DetectionScorer scorer(1);
  scorer.add_image(Detections{{square_at(0.50F), 0, 0.9F}, {square_at(0.51F), 0, 0.8F}},
                   Truths{{square_at(0.54F), 0}, {square_at(0.50F), 0}});
  EXPECT_DOUBLE_EQ(scorer.score(0).mean_average_precision, 0.5);
}

TEST(Scorer, TiedDetectionsCountTogether) {
  const Detection hit = {square_at(0.2F), 0, 0.5F};
  const Detection miss = {square_at(0.8F), 0, 0.5F};
  for (const Detections& detections : {Detections{hit, miss}, Detections{miss, hit}}) {
    DetectionScorer scorer(1);
    scorer.add_image(detections, Truths{{hit.box, 0}});
    EXPECT_DOUBLE_EQ(scorer.score(0).mean_average_precision, 0.5);
  }
}

TEST(Scorer, ACrowdOrADifficultObjectIsNeitherFoundNorMissed) {
  const Truths ground_truth = {
      {square_at(0.2F), 0}, {square_at(0.5F), 0, Kind::difficult}, {{2, 0.5F, 1, 1}, 0, Kind::crowd}};
  const Detections excused = {
      {square_at(0.5F), 0, 0.9F}, {square_at(0.51F), 0, 0.9F}, {square_at(1.8F), 0, 0.9F}, {square_at(2.2F), 0, 0.9F}};
  // Within the difficult object but too small for it; mostly outside the crowd; and in a crowd of another class.
  const Detections wrong = {{{0.5F, 0.5F, 0.1F, 0.1F}, 0, 0.8F}, {square_at(2.55F), 0, 0.8F}, {square_at(2), 1, 0.8F}};
  Detections all = excused;
  all.insert(all.end(), wrong.begin(), wrong.end());
  all.push_back({square_at(0.2F), 0, 0.7F});

  DetectionScorer darknet(2);
  darknet.add_image(all, ground_truth);
  const DetectionScore score = darknet.score(0);
  EXPECT_THAT(score.classes[0].counts, FieldsAre(1, 1, 2));
  EXPECT_THAT(score.classes[1].counts, FieldsAre(0, 0, 1));
  EXPECT_DOUBLE_EQ(score.mean_average_precision, 1 / 3.0);

  CocoScorer coco(2);
  coco.add_image(all, ground_truth);
  // The second detection overlaps the difficult object by 0.19 / 0.21, which is no excuse at the last IoU.
  EXPECT_THAT(coco.score().classes, ElementsAre(::testing::DoubleNear((9 / 3.0 + 1 / 4.0) / 10, 1e-12), 0));
}

TEST(Scorer, AnObjectInACrowdIsStillFoundOnce) {
  DetectionScorer scorer(1);
  scorer.add_image(Detections{{square_at(0.5F), 0, 0.6F}, {square_at(0.52F), 0, 0.9F}},
                   Truths{{{0.5F, 0.5F, 1, 1}, 0, Kind::crowd}, {square_at(0.5F), 0}});
  EXPECT_THAT(scorer.score(0).classes[0].counts, FieldsAre(1, 1, 0));
  EXPECT_THAT(scorer.score(0.7F).classes[0].counts, FieldsAre(1, 1, 0));
}

/// Objects of every kind, and detections whose confidences often tie.
std::pair<Detections, Truths> scene(uint64_t seed, int classes) {
  Random random(seed, Draw::generated_data);
  Detections detections = crowd(random, 100, classes);
  for (Detection& detection : detections) detection.confidence = std::ceil(40 * std::sqrt(detection.confidence)) / 41;
  Truths ground_truth;
  for (const Detection& each : crowd(random, 30, classes)) {
    const auto kind = random.below(10);
    ground_truth.push_back({each.box, each.class_id,
                            kind == 0   ? Kind::crowd
                            : kind == 1 ? Kind::difficult
                                        : Kind::plain});
  }
  return {detections, ground_truth};
}

TEST(BestThreshold, GivesItsF1AndNoOtherGivesMore) {
  EXPECT_TRUE(rc::check([](uint64_t seed) {
    const auto [detections, ground_truth] = scene(seed, 1);
    DetectionScorer scorer(1, 0.2F);
    scorer.add_image(detections, ground_truth);
    const auto f1_at = [&](float threshold) { return scorer.score(threshold).classes[0].counts.f1(); };
    const PrecisionCurve curve = scorer.score(0).classes[0].curve;
    const auto best = curve.best().value_or(PrecisionCurve::OperatingPoint{});
    RC_ASSERT(f1_at(best.threshold) == best.f1);
    const std::vector<double> f1s = curve.f1_scores();
    for (int step = 0; step <= 100; ++step) RC_ASSERT(f1s.at(step) == f1_at(static_cast<float>(step) / 100));
    RC_ASSERT(std::ranges::max(f1s) == best.f1);
  }));
}

TEST(BestThreshold, LiesMidwayAndHasNoMoreDigitsThanItNeeds) {
  const auto between = [](float miss, float hit) {
    PrecisionCurve curve({hit}, 1);
    curve.add_miss(miss);
    return curve.best().value().threshold;
  };
  EXPECT_EQ(between(0.3123F, 0.7F), 0.51F);
  EXPECT_EQ(between(0.3123F, 0.3137F), 0.313F);
  EXPECT_EQ(between(0.012345678F, std::nextafter(0.012345678F, 1.0F)), 0.012345678F);
  EXPECT_FALSE(PrecisionCurve({}, 1).best());
}

class GreyImages final : public ImageSet {
 public:
  int64_t size() const override { return 100; }
  Image read(int64_t /*index*/, int64_t channels) const override {
    return {{channels, 1, 64}, std::vector<uint8_t>(64 * channels, 128)};
  }
};

const std::vector<std::string> pets = {"cat", "dog", "eel"};

TEST(BoxErrors, TellAWrongClassFromTheBackground) {
  BoxErrors errors(0.25F, 0.5F);
  errors.add_image(7,
                   Detections{{square_at(0.2F), 0, 0.9F},
                              {square_at(0.2F), 1, 0.8F},
                              {square_at(0.5F), 2, 0.7F},
                              {square_at(0.8F), 1, 0.2F}},
                   Truths{{square_at(0.2F), 0}, {square_at(0.5F), 1}, {square_at(0.8F), 1}});
  const ErrorAnalysis analysis = errors.analysis(GreyImages(), pets);
  EXPECT_THAT(analysis.confusions,
              ElementsAre(FieldsAre(-1, 1, 1), FieldsAre(0, 0, 1), FieldsAre(1, -1, 1), FieldsAre(1, 2, 1)));
  EXPECT_THAT(analysis.worst_images, ElementsAre(FieldsAre("7", "Found 1 of 3. Missed: 2 dog. False: 1 dog, 1 eel.",
                                                           640, 10, ::testing::StartsWith("\xFF\xD8"))));
}

TEST(BoxErrors, AddUpToTheCountsOfEachClass) {
  BoxErrors errors(0.15F, 0.2F);
  DetectionScorer scorer(3, 0.2F);
  for (int image = 0; image < 50; ++image) {
    const auto [detections, ground_truth] = scene(image, 3);
    errors.add_image(image, detections, ground_truth);
    scorer.add_image(detections, ground_truth);
  }
  std::map<int, ClassCounts> sums;
  for (const auto& [truth, predicted, count] : errors.analysis(GreyImages(), pets).confusions) {
    sums[truth].truths += count;
    (truth == predicted ? sums[predicted].true_positives : sums[predicted].false_positives) += count;
  }
  for (int class_id = 0; class_id < 3; ++class_id) {
    const auto [truths, found, wrong] = scorer.score(0.15F).classes[class_id].counts;
    EXPECT_GT(found, 0);
    EXPECT_THAT(sums[class_id], FieldsAre(truths, found, wrong));
  }
}

TEST(WorstFew, KeepTheWorstAndOfEqualsTheEarliest) {
  WorstFew<int> worst(3);
  int64_t image = 0;
  for (const double badness : {0.0, 2.0, 1.0, std::nan(""), 5.0, 2.0, 2.0}) worst.offer(badness, image++, 0);
  EXPECT_THAT(worst.entries(), ElementsAre(FieldsAre(5, 4, 0), FieldsAre(2, 1, 0), FieldsAre(2, 5, 0)));
}

TEST(Scorer, AgreesWithWalkingDownTheRanking) {
  EXPECT_TRUE(rc::check([](uint64_t seed) {
    Random random(seed, Draw::generated_data);
    constexpr float least_iou = 0.3F;
    Detections detections = crowd(random, 200, 1);
    Truths ground_truth;
    for (const Detection& each : crowd(random, 30, 1)) ground_truth.push_back({each.box, 0});

    std::vector<bool> taken(ground_truth.size());
    std::vector<double> precision_at_hit;
    for (size_t rank = 0; rank < detections.size(); ++rank) {
      const auto overlap = [&](const Annotation& box) { return iou(box.box, detections[rank].box); };
      const auto best = std::ranges::max_element(ground_truth, {}, overlap);
      if (overlap(*best) <= least_iou || taken[best - ground_truth.begin()]) continue;
      taken[best - ground_truth.begin()] = true;
      precision_at_hit.push_back(static_cast<double>(precision_at_hit.size() + 1) / static_cast<double>(rank + 1));
    }
    double expected = 0;
    for (auto hit = precision_at_hit.begin(); hit != precision_at_hit.end(); ++hit) {
      expected += *std::max_element(hit, precision_at_hit.end()) / 30;
    }

    DetectionScorer scorer(1, least_iou);
    std::ranges::reverse(detections);
    scorer.add_image(detections, ground_truth);
    RC_ASSERT(std::abs(scorer.score(0).mean_average_precision - expected) < 1e-12);
  }));
}

TEST(AveragePrecision, AtRecallPointsReadsTheEnvelopeThere) {
  DetectionScorer scorer(1);
  // Of four objects, one is found at a precision of 1, and a second at 2 / 3.
  scorer.add_image(Detections{{square_at(0.1F), 0, 0.9F}, {square_at(5), 0, 0.8F}, {square_at(0.44F), 0, 0.7F}},
                   Truths{{square_at(0.1F), 0}, {square_at(0.4F), 0}, {square_at(0.7F), 0}, {square_at(1), 0}});
  const DetectionScore score = scorer.score(0.5F, 11);
  EXPECT_NEAR(score.mean_average_precision, (3 * 1 + 3 * 2 / 3.0) / 11, 1e-9);
  EXPECT_NEAR(score.average_iou, (1 + 0 + 2 / 3.0) / 3, 1e-6);
  EXPECT_EQ(score.detections, 3);
}

TEST(Anchors, AreFoundAtTheMiddlesOfTheirClusters) {
  const std::vector<Anchor> middles = {{10, 12}, {20, 60}, {70, 25}, {200, 180}};
  Random random(1, Draw::generated_data);
  std::vector<Anchor> sizes;
  for (size_t index = 0; index < 800; ++index) {
    const Anchor& middle = middles[index % 4];
    sizes.push_back({middle.width * random.uniform(0.9F, 1.1F), middle.height * random.uniform(0.9F, 1.1F)});
  }
  const AnchorFit fit = fit_anchors(sizes, 4, 0);
  for (size_t index = 0; index < middles.size(); ++index) {
    EXPECT_NEAR(fit.anchors.at(index).width / middles[index].width, 1, 0.02);
    EXPECT_NEAR(fit.anchors.at(index).height / middles[index].height, 1, 0.02);
  }
  EXPECT_NEAR(fit.mean_iou, 0.9, 0.02);
}

}  // namespace
}  // namespace snugnet
