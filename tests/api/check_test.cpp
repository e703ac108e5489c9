#include "api/users_project.hpp"

namespace snugnet::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Pair;
using ::testing::UnorderedElementsAre;

class Check : public UsersProject {
 protected:
  std::vector<std::pair<std::string, int64_t>> faults(const std::string& more = "") const {
    const Json result = json_of("check net.data net.cfg " + more, 2);
    std::vector<std::pair<std::string, int64_t>> found;
    for (const Json& fault : result.at("faults")) found.emplace_back(fault.at("kind"), fault.at("count"));
    return found;
  }
};

TEST_F(Check, SumsUpASoundProjectAndWritesNothing) {
  add_image("background.png", scene, "");
  project.edit("net.data", "backup=.", "backup=out");
  const Json result = json_of("check net.data net.cfg start.weights");
  EXPECT_EQ(result.at("ok"), true);
  EXPECT_EQ(result.at("sets").at("training"), Json::parse(R"({"images": 2, "counts": [2, 1, 1], "most_boxes": 4,
      "background_images": 1, "smallest": [64, 64], "largest": [64, 64], "turned_images": 0})"));
  EXPECT_EQ(result.at("plan").at("fits"), true);
  EXPECT_THAT(result.at("warnings").dump(), HasSubstr("2 images are in the training set too"));
  EXPECT_THAT(run("check net.data net.cfg --device cpu").out, says("green", "It is ready to train."));
  EXPECT_FALSE(exists(project / "out"));
}

TEST_F(Check, GroupsAndCountsEveryFaultInOnePass) {
  add_image("a.png", scene, "0 32 32 16 16\n7 .5 .5 .2 .2\n1 20 20 8 8\ncat .5 .5 .2 .2");
  add_image("b.png", scene.substr(0, 100));
  add_image("c.png", scene);
  remove(project / "c.txt");
  project.write("train.txt", project.read("train.txt") + "d.png\ne.png\nf.png\n");
  project.write("net.names", "red\ngreen\n");
  project.write("page.weights", "<html>");
  EXPECT_THAT(
      faults("page.weights --out scene.png --memory 1KiB"),
      UnorderedElementsAre(Pair("class counts", 1), Pair("missing images", 3), Pair("missing labels", 1),
                           Pair("malformed labels", 1), Pair("unknown classes", 1), Pair("boxes in pixels", 2),
                           Pair("damaged images", 1), Pair("weights", 1), Pair("checkpoints", 1), Pair("memory", 1)));
  EXPECT_THAT(run("check net.data net.cfg --device cpu").out, HasSubstr("10 faults in 7 groups"));
  EXPECT_THAT(failure_of("train net.data net.cfg", 2), says("net.names", "d.png", "c.txt", "pixels"));
}

TEST_F(Check, ReadsTheDataThoughTheModelIsFaulty) {
  project.edit("net.cfg", "[maxpool]", "[maxpol]");
  project.write("scene.txt", "0 32 32 16 16");
  EXPECT_THAT(faults(), ElementsAre(Pair("model", 1), Pair("boxes in pixels", 1)));
}

TEST_F(Check, WarnsOfAClassThatNoImageHas) {
  project.write("scene.txt", "0 .5 .5 .2 .2\n2 .5 .5 .2 .2");
  EXPECT_THAT(json_of("check net.data net.cfg").at("warnings").dump(), says("1 class is nowhere", "green"));
}

TEST_F(Check, TellsTrainingsProgress) {
  TrainRequest request = project.request();
  std::vector<std::string> steps;
  request.on_check = [&](const CheckProgress& progress) { steps.push_back(progress.doing); };
  request.on_start = [&](const PlanResult&) { EXPECT_THAT(steps, Contains(HasSubstr("decoding the images"))); };
  train(request, repeatable_on("cpu"));
  EXPECT_THAT(steps, Contains(HasSubstr("reading")));
}

TEST_F(Check, DoesNotOpenAgainAnImageThatARunHasChecked) {
  trained();
  const auto checked_at = last_write_time(project / "scene.png");
  project.write("scene.png", std::string(scene.size(), 'x'));
  last_write_time(project / "scene.png", checked_at);
  EXPECT_THAT(json_of("check net.data net.cfg").at("faults"), IsEmpty());

  last_write_time(project / "scene.png", checked_at + std::chrono::seconds(1));
  EXPECT_THAT(faults(), ElementsAre(Pair("damaged images", 1)));

  last_write_time(project / "scene.png", checked_at);
  std::string memory = project.read(".checked-images");
  ++memory.back();
  project.write(".checked-images", memory);
  EXPECT_THAT(faults(), ElementsAre(Pair("damaged images", 1)));
}

}  // namespace
}  // namespace snugnet::testing
