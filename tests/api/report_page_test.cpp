// The figures of each class, and the page that eval and train write.

#include "api/users_project.hpp"

namespace snugnet::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

class ReportPage : public UsersProject {
 protected:
  std::string page_of(const Path& data, const Path& weights) const {
    evaluate({.data = project / data,
              .model = project.model(),
              .weights = project / weights,
              .html = project / "pages/eval.html"},
             {.device = "cpu"});
    return project.read("pages/eval.html");
  }
};

TEST_F(ReportPage, EndsARunAndMovesAsideWithIt) {
  EXPECT_EQ(json_of("train net.data net.cfg --out out").at("report"), "out/net_report.html");
  const std::string page = project.read("out/net_report.html");
  for (const char* part :
       {"<h1>net_final.weights", "loss over iteration", "mAP over iteration", "precision over recall",
        "F1 over threshold", ">background<", "src='data:image/jpeg;base64,/9j/", "scene.png"})
    EXPECT_THAT(page, HasSubstr(part));
  EXPECT_THAT(page, AllOf(Not(HasSubstr("<script")), Not(HasSubstr("http:")), Not(HasSubstr("https:"))));

  json_of("train net.data net.cfg --out out --set max_batches=2");
  EXPECT_EQ(project.read("out/net_run_1/net_report.html"), page);
  json_of("train net.data net.cfg --out out --set max_batches=5 --resume");
  EXPECT_THAT(project.read("out/net_report.html"), HasSubstr("<dt>Iteration<dd>5<"));
}

TEST_F(ReportPage, OfARunWithoutValidationHasItsCurves) {
  TrainRequest request = project.request();
  request.validate = false;
  EXPECT_THAT(project.read(train(request, repeatable_on("cpu")).report.value()),
              AllOf(HasSubstr("loss over iteration"), HasSubstr("did not validate")));
}

TEST_F(ReportPage, DoesNotOutliveTheWeightsThatItShows) {
  TrainRequest request = project.request();
  train(request, repeatable_on("cpu"));
  request.resume = true;
  const Options longer = repeatable_on("cpu", {{"max_batches", "6"}});
  request.should_stop = [] { return true; };
  EXPECT_FALSE(train(request, longer).report);
  EXPECT_THAT(project.read("out/net_report.html"), HasSubstr("<dt>Iteration<dd>3<"));

  request.should_stop = {};
  request.on_validation = [](int64_t, const EvalResult&) { throw Error("it ends before its page"); };
  EXPECT_THROW(train(request, longer), Error);
  EXPECT_THAT(project.files_in("out"), Not(Contains("net_report.html")));

  request.on_validation = {};
  EXPECT_THAT(project.read(train(request, longer).report.value()), HasSubstr("<dt>Iteration<dd>6<"));
}

TEST_F(ReportPage, ThatCannotBeWrittenDoesNotFailTheRun) {
  create_directories(project / "out/net_report.html");
  EXPECT_FALSE(json_of("train net.data net.cfg --out out").contains("report"));
  EXPECT_THAT(project.read("stderr"), HasSubstr("warning: the run has no report"));
}

TEST_F(ReportPage, OfEvalHasTheRunIfItsMetricsLieBesideTheWeights) {
  EXPECT_THAT(page_of("net.data", "start.weights"), AllOf(HasSubstr("Confusion matrix"), Not(HasSubstr("The run"))));
  train(project.request(), repeatable_on("cpu"));
  std::string metrics = "no JSON\n[1]\n";
  for (int iteration = 1; iteration <= 5000; ++iteration)
    metrics += fmt::format("{{\"iteration\":{0},\"average_loss\":{0}}}\n", iteration);
  project.write("out/net_metrics.jsonl", metrics + "{\"iteration\":40,\"map50\":0.5}\n{\"iter");
  const std::string page = page_of("net.data", "out/net_final.weights");
  EXPECT_THAT(page, HasSubstr("5,000 iterations. The best mAP was 50.0 %, at iteration 40. The dashed line"));
  const size_t loss = page.find("<polyline class='c0'");
  EXPECT_LT(page.find('\n', loss) - loss, 8000) << "the curve is thinned";
}

TEST_F(ReportPage, ReplacesNoInputAndNoFileOfARun) {
  train(project.request(), repeatable_on("cpu"));
  project.write("scene.xml", "<annotation/>");
  create_symlink("scene.xml", project / "link.html");
  create_hard_link(project.model(), project / "model.html");
  for (const char* name : {"scene.xml", "link.html", "model.html", "net.cfg", "net.data", "net.names", "train.txt",
                           "start.weights", "scene.png", "scene.txt", "out/net_report.html"}) {
    const std::string before = project.read(name);
    const EvalRequest request = {
        .data = project.data(), .model = project.model(), .weights = project / "start.weights", .html = project / name};
    EXPECT_THAT(message_of([&] { evaluate(request, {.device = "cpu"}); }), HasSubstr("--html would replace")) << name;
    EXPECT_EQ(project.read(name), before);
  }
}

TEST_F(ReportPage, ADetectorsBestThresholdGivesItsBestF1) {
  // Labels where the weights see something.
  const Json objects =
      json_of("predict net.cfg start.weights scene.png --threshold 0.01").at("images").at(0).at("objects");
  std::string labels;
  for (const int rank : {0, 2, 5}) {
    labels += objects.at(rank).at("class_id").dump();
    for (const double value : objects.at(rank).at("box")) labels += fmt::format(" {}", std::min(value, 1.0));
    labels += "\n";
  }
  project.write("scene.txt", labels);
  const int class_id = objects.at(0).at("class_id");
  const auto figures = [&](const std::string& more) {
    return json_of("eval net.data net.cfg start.weights " + more).at("classes").at(class_id);
  };
  const Json usual = figures("--threshold 0.01");
  expect_positive(usual, {"precision", "recall", "f1", "average_precision_50_95"});
  EXPECT_GT(usual.at("best_f1"), usual.at("f1"));
  EXPECT_EQ(figures("--threshold " + usual.at("best_threshold").dump()).at("f1"), usual.at("best_f1"));
}

TEST_F(ReportPage, AClassifierHasFiguresForEachClass) {
  project.write("net.cfg", read_file(source_folder() / "tests/steps/classifier/net.cfg", "model"));
  for (const char* name : {"ant", "bee", "cat"}) {
    for (const char* part : {"train", "valid"}) project.write(Path("pets") / part / name / "1.png", scene);
  }
  const TrainResult run =
      train({.data = project / "pets", .model = project.model(), .out = project / "out"}, repeatable_on("cpu"));
  EXPECT_FALSE(run.map50);
  // The three images are one, so one class gets all the guesses.
  const Json classes = json_of("eval pets net.cfg out/net_final.weights").at("classes");
  const Json winner = std::ranges::max(classes, {}, [](const Json& own) -> double { return own.at("f1"); });
  const Json expected = {{"class_id", winner.at("class_id")},
                         {"name", winner.at("name")},
                         {"truths", 1},
                         {"true_positives", 1},
                         {"false_positives", 2},
                         {"precision", 1 / 3.0},
                         {"recall", 1},
                         {"f1", 0.5}};
  EXPECT_EQ(winner, expected);
  EXPECT_THAT(project.read(run.report.value()), AllOf(HasSubstr("Confusion matrix"), Not(HasSubstr(">background<")),
                                                      HasSubstr("taken for " + winner.at("name").get<std::string>())));
}

TEST_F(ReportPage, APoseModelHasFiguresForEachJoint) {
  project.write("net.cfg",
                "[net]\nbatch=1\nwidth=8\nheight=8\nchannels=3\nmax_batches=1\n"
                "[connected]\noutput=4\nactivation=linear\n[joints]\njoints=2\n");
  for (const char* name : {"train_joints.csv", "test_joints.csv"}) project.write(name, "scene.png,10,10,40,50\n");
  const TrainResult run =
      train({.data = project.path(), .model = project.model(), .out = project / "out"}, repeatable_on("cpu"));
  const EvalResult& scores = run.validation.value();
  const PoseResult& pose = scores.pose.value();
  EXPECT_DOUBLE_EQ(pose.joints.at(0).mean_error + pose.joints.at(1).mean_error, 2 * pose.mean_error);
  for (const size_t joint : {0, 1}) {
    const std::vector<float>& curve = scores.analysis.value().pck_curves.at(joint);
    for (size_t step = 0; step < curve.size(); ++step)  // the pose's size is 40, and a step is a hundredth of it
      EXPECT_EQ(curve[step], pose.joints[joint].mean_error <= 0.4 * static_cast<double>(step) ? 1 : 0);
  }
  EXPECT_THAT(project.read(run.report.value()),
              AllOf(HasSubstr("PCK over tolerance"), HasSubstr("true pose"), Not(HasSubstr("Confusion"))));
}

}  // namespace
}  // namespace snugnet::testing
