// How a classifier's and a pose model's data are laid out.

#include "api/command_line.hpp"

namespace snugnet::testing {
namespace {

class Layouts : public CommandLine {
 protected:
  Layouts() {
    project.write("net.cfg", read_file(source_folder() / "tests/steps/classifier/net.cfg", "model"));
    project.write("net.names", "cat\ndog\nfox\n");
    project.write("net.data", "train=train.txt\nlabels=net.names\n");
    project.write("pose.cfg",
                  "[net]\nbatch=2\nwidth=16\nheight=16\nchannels=3\nmax_batches=2\n"
                  "[connected]\noutput=4\nactivation=linear\n[joints]\njoints=2\n");
    project.write("images/a.png", scene);
  }

  void list(std::initializer_list<const char*> images) const {
    std::string lines;
    for (const char* image : images)
      lines += project.write(image, scene).lexically_relative(project.path()).string() + "\n";
    project.write("train.txt", lines);
  }

  Json counts_of(const std::string& data, const char* set = "training") const {
    return json_of(fmt::format("check {} net.cfg", data)).at("sets").at(set).at("counts");
  }

  std::string pose_weights(std::string_view csv) const {
    project.write("train_joints.csv", csv);
    return project.read(json_of("train . pose.cfg --deterministic").value("weights", ""));
  }

  std::string scene = project.read("scene.png");
};

TEST_F(Layouts, AWholeFolderNameComesFirstInAnyCase) {
  list({"classification/Dog/1.png", "classification/DOG/cat.png", "classification/Foxes/1.png",
        "classification/Cat_1.png"});
  EXPECT_EQ(counts_of("net.data"), Json({1, 2, 1}));
  list({"catalog/Dog_1.png", "catdog/imgdog1.png", "dogs-vs-cats/Cat.1.png", "dogs/location.png",
        "categories/Foxes/1.png"});
  EXPECT_EQ(counts_of("net.data"), Json({1, 3, 1}));
  list({"classification/hound/1.png", "classification/vixen/1.png"});
  EXPECT_THAT(failure_of("train net.data net.cfg", 2), says("all 2 images would be of the class 'cat'"));
}

TEST_F(Layouts, ClassFoldersAreReadToAnyDepthUnderAnyUsualName) {
  list({"set/Train/cat/1.png", "set/Train/cat/more/1.png", "set/Train/cat/more/still/1.png", "set/Train/dog/1.png",
        "set/Train/fox/1.png", "set/Train/fox/notes.txt", "set/validation/dog/more/1.png"});
  std::filesystem::create_directory_symlink("..", project / "set/Train/cat/more/loop");
  EXPECT_EQ(counts_of("set"), Json({3, 1, 1}));
  EXPECT_EQ(counts_of("set", "validation"), Json({0, 1, 0}));

  rename(project / "set/validation", project / "set/holdout");
  project.write("set/Train/loose.png", scene);
  EXPECT_THAT(json_of("check set net.cfg").at("warnings").dump(), says("set/holdout: this is left out", "loose.png"));
}

TEST_F(Layouts, SplitsAndStrayFoldersAreNeverClasses) {
  list({"a/TrainSet/cat/1.png", "a/TrainSet/dog/1.png", "a/TestSet/dog/1.png", "b/pets/train/cat/1.png",
        "b/pets/train/dog/1.png", "b/pets/val/dog/1.png", "b/samples/1.png", "c/seg_train/seg_train/cat/1.png",
        "c/seg_train/seg_train/dog/1.png", "c/seg_test/seg_test/dog/1.png", "d/cat/1.png", "d/dog/1.png",
        "d/copy/cat/1.png", "d/copy/dog/1.png"});
  for (const char* data : {"a", "b", "c"}) EXPECT_EQ(counts_of(data, "validation"), Json({0, 1})) << data;
  EXPECT_THAT(failure_of("train d net.cfg", 2), says("d/copy is no class"));
}

TEST_F(Layouts, JointsFarOutsideTheirImageAreRefused) {
  project.write("train_joints.csv", "a.png,10,20,70,40\na.png,1000,2000,5500,3000\n");
  EXPECT_THAT(failure_of("train . pose.cfg", 2),
              says("train_joints.csv:2: a joint is at 5500, 3000", "a.png has 64 x 64"));
  json_of("train . pose.cfg --skip-bad-images");
  EXPECT_THAT(failure_of("eval train_joints.csv pose.cfg backup/pose_final.weights", 2), says("train_joints.csv:2: "));
}

TEST_F(Layouts, AHeaderGivesTheOrderOfTheColumns) {
  const std::string clean = pose_weights("a.png,10,20,30,45\n");
  for (const char* csv :
       {"name,x0,x1,y0,y1\na.png,10,30,20,45\n", "y_1;x_1;y_2;x_2;file\n20;10;45;30;a.png\n",
        ",image,kp10_x,kp10_y,kp9_x,kp9_y\n0,a.png,30,45,10,20\n", "id,y0,x0,x1,y1,file,note\n7,20,10,30,45,a.png,\n",
        ",y0,x0,x1,y1\na.png,20,10,30,45\n", "f,y,x,y,x\na.png,20,10,45,30\n", "f,x,x,y,y\na.png,10,30,20,45\n",
        "f,a_row_px,a_col_px,b_row_px,b_col_px\na.png,20,10,45,30\n", "file,a,b,c,d\na.png,10,20,30,45\n",
        "image,NoseY,NoseX,xiphoid y,xiphoid x\na.png,20,10,45,30\n"}) {
    EXPECT_TRUE(pose_weights(csv) == clean) << csv;
  }
  const auto error_on = [&](std::string_view csv) {
    project.write("test_joints.csv", csv);
    return json_of("eval . pose.cfg backup/pose_final.weights").at("mean_error");
  };
  EXPECT_EQ(error_on("image,xiphoid_x,xiphoid_y,nose_x,nose_y\na.png,30,45,10,20\n"), error_on("a.png,10,20,30,45\n"));
  project.write("test_joints.csv", "image,tail_x,tail_y,nose_x,nose_y\na.png,30,45,10,20\n");
  EXPECT_THAT(failure_of("train . pose.cfg", 2), says("test_joints.csv:1: ", "no joint named 'tail'"));
}

}  // namespace
}  // namespace snugnet::testing
