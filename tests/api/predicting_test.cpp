// predict on folders, lists, globs, videos and streams; `detector demo`; and the predictor that loads once.

#include <arpa/inet.h>
#include <sys/socket.h>

#include <thread>

#include "api/users_project.hpp"
#include "base/text.hpp"
#include "image/image.hpp"
#include "video/address.hpp"

namespace snugnet::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

class Predicting : public UsersProject {
 protected:
  static std::string command(std::string_view arguments) {
    return fmt::format("predict net.cfg expected.weights --threshold 0.2 {}", arguments);
  }

  void add_scenes(std::initializer_list<const char*> names) const {
    for (const char* name : names) project.write(name, scene);
  }

  static std::vector<Json> each(const Json& list, const char* key) {
    std::vector<Json> values;
    for (const Json& element : list) values.push_back(element.at(key));
    return values;
  }

  std::vector<Json> paths_of(std::string_view arguments) const {
    return each(json_of(command(arguments)).at("images"), "path");
  }

  static Json json_lines(const std::string& text) {
    Json lines = Json::array();
    for (const std::string_view line : split_lines(text)) lines.push_back(Json::parse(line));
    return lines;
  }
};

TEST_F(Predicting, AFolderIsWalkedInOrderWithoutLitterOrEarlierDrawings) {
  add_scenes({"set/b.PNG", "set/a.png", "set/cardboard-boxes.png", "set/deep/a.png", "set/._a.png", "set/.cache/c.png",
              "set/__MACOSX/a.png", "set/a.txt"});
  for (const char* out : {"set/predictions", "set/drawn", "set/drawn"}) {
    const Json images = json_of(command(fmt::format("set --out {}", out))).at("images");
    ASSERT_THAT(each(images, "path"),
                ElementsAre("set/a.png", "set/b.PNG", "set/cardboard-boxes.png", "set/deep/a.png"));
    EXPECT_EQ(images[3].at("drawing"), fmt::format("{}/deep/a-boxes.jpg", out));
    EXPECT_THAT(images[3].at("objects"), Not(IsEmpty()));
  }
  EXPECT_THAT(failure_of(command("set/predictions"), 2), HasSubstr("other than earlier drawings"));
}

TEST_F(Predicting, ListsAndGlobsMixWithImages) {
  add_scenes({"set/a.png", "set/b.png", "set/deep/er/b.png", "set/a.txt", "odd[1].png", "odd1.png", "-x.png"});
  project.write("set/list.txt", "\xEF\xBB\xBF# two\r\nb.png\r\n\r\n\"set\\a.png\"\r\n");
  EXPECT_THAT(
      paths_of("set/list.txt 'set/[ab].*' 'odd[1].png' 'set/**/b.png'"),
      ElementsAre("set/b.png", "set/a.png", "set/a.png", "set/b.png", "odd[1].png", "set/b.png", "set/deep/er/b.png"));
  EXPECT_THAT(run(command("--device cpu -- -x.png")).out, ::testing::StartsWith("-x.png: "));
  EXPECT_THAT(paths_of("scene.*"), ElementsAre("scene.png")) << "the shell gives its labels too";
  EXPECT_THAT(failure_of(command("'set/*.gif'"), 2), HasSubstr("no image or video matches"));
  project.write("lost.txt", "lost.png\n");
  EXPECT_THAT(failure_of(command("lost.txt"), 2), says("lost.txt: ", "lost.png"));
}

TEST_F(Predicting, ABadImageIsNamedAndTheRestGoOn) {
  add_scenes({"set/a.png", "set/c.png"});
  project.write("set/b.png", scene.substr(0, 100));
  project.write("list.txt", "absent.png\nscene.png\n");
  const Json json = json_of(command("set list.txt"));
  EXPECT_THAT(each(json.at("images"), "path"), ElementsAre("set/a.png", "set/c.png", "scene.png"));
  EXPECT_THAT(each(json.at("skipped"), "path"), ElementsAre("set/b.png", "absent.png"));
  EXPECT_THAT(project.read("stderr"), says("warning: set/b.png: ", "warning: list.txt:1: absent.png: "));

  EXPECT_EQ(json_of(command("set/b.png set/c.png"), 2).at("images").size(), 1) << "it was asked for by name";
  EXPECT_EQ(json_of(command("set/b.png set/c.png --skip-bad-images")).at("images").size(), 1);
  EXPECT_THAT(failure_of(command("set/b.png --skip-bad-images"), 2), HasSubstr("cannot decode"));
  EXPECT_THAT(failure_of(command("set/b.png absent.png --skip-bad-images"), 2), HasSubstr("none of the 2"));
}

TEST_F(Predicting, JsonLinesHoldWhatTheJsonHoldsAndReplaceNoInput) {
  const Json images = json_of(command("scene.png scene.png --no-draw --jsonl found.jsonl")).at("images");
  EXPECT_EQ(json_lines(project.read("found.jsonl")), images);
  EXPECT_EQ(json_lines(run(command("scene.png scene.png --no-draw --device cpu --jsonl -")).out), images);
  EXPECT_FALSE(exists(project / "predictions"));

  add_scenes({"photo", "set/a.png"});
  project.write("list.txt", "photo\n");
  for (const char* input : {"photo", "list.txt", "net.cfg"})
    EXPECT_THAT(failure_of(command(fmt::format("list.txt --jsonl {}", input)), 2), HasSubstr("would replace"));
  create_directory(project / "links");
  create_symlink(project / "set/a.png", project / "links/photo-boxes.jpg");
  EXPECT_THAT(failure_of(command("list.txt set --out links"), 2), HasSubstr("would replace"));
  EXPECT_TRUE(project.read("photo") == scene && project.read("set/a.png") == scene);
}

TEST_F(Predicting, NmsSetsTheOverlapThatSuppresses) {
  const auto count = [&](const char* nms) {
    return json_of(command(fmt::format("scene.png --nms {}", nms))).at("images")[0].at("objects").size();
  };
  EXPECT_LT(count("0.05"), count("1"));
}

TEST_F(Predicting, TheModelMayBeLeftOutWhereTheRunStoredIt) {
  trained("--set width=96");
  const Json expected = json_of("predict net.cfg net_final.weights scene.png --threshold 0.1");
  EXPECT_EQ(json_of("predict net_final.weights scene.png --threshold 0.1"), expected);
  json_of("export net_final.weights alone/net.safetensors");
  EXPECT_EQ(json_of("predict alone/net.safetensors scene.png --threshold 0.1"), expected);
  EXPECT_THAT(failure_of("predict start.weights scene.png", 2), HasSubstr("no model is stored"));
  EXPECT_THAT(failure_of("predict net.cfg start.weights", 2), HasSubstr("INPUT is required"));
  EXPECT_THAT(failure_of("export net_final.weights a.onnx b.onnx", 2), HasSubstr("b.onnx"));
}

TEST_F(Predicting, APredictorGivesWhatPredictGivesFromAnyThread) {
  const Path file = project / "scene.png";
  const Path weights = project / "expected.weights";
  const auto numbers_of = [](const ImageResult& image) {
    std::vector<float> numbers;
    for (const auto& [class_id, name, confidence, box] : image.objects)
      numbers.insert(numbers.end(), {static_cast<float>(class_id), confidence, box[0], box[1], box[2], box[3]});
    return numbers;
  };
  const auto expected = numbers_of(predict({project.model(), weights, {file}, 0.2F}, {.device = "cpu"}).images.at(0));
  ASSERT_THAT(expected, Not(IsEmpty()));

  const Image rgb = read_image(file, 3);
  std::vector<uint8_t> bgr = rgb.pixels;
  for (size_t at = 0; at < bgr.size(); at += 3) std::swap(bgr[at], bgr[at + 2]);
  const std::vector<uint8_t> black(bgr.size());
  const int64_t height = rgb.shape.height;
  const int64_t width = rgb.shape.width;
  const std::vector<Predictor::Input> inputs = {file, ImageInMemory{rgb.pixels, height, width},
                                                ImageInMemory{bgr, height, width, 3, true}};
  const Predictor predictor({project.model(), weights}, {.device = "cpu"});
  const std::jthread other([&] {
    for (int turn = 0; turn < 30; ++turn)
      EXPECT_NE(numbers_of(predictor.predict(ImageInMemory{black, height, width}, {0.2F})), expected);
  });
  for (int turn = 0; turn < 10; ++turn) {
    for (const ImageResult& found : predictor.predict(inputs, {0.2F})) EXPECT_EQ(numbers_of(found), expected);
  }
  EXPECT_THROW(predictor.predict(ImageInMemory{black, height + 1, width}), InputError);
}

TEST_F(Predicting, WithoutFfmpegOnlyVideosAreRefused) {
  project.write("clip.mp4", "");
  const Outcome outcome = run(command("clip.mp4 scene.png --device cpu"), "PATH=/nowhere");
  EXPECT_EQ(outcome.exit_code, 2);
  EXPECT_THAT(outcome.err, says("clip.mp4: ", "no `ffmpeg` on the PATH"));
  EXPECT_THAT(outcome.out, HasSubstr("scene.png: "));
}

TEST(VideoAddresses, AreShownWithoutSecrets) {
  const std::pair<const char*, const char*> cases[] = {
      {"rtsp://admin:secret@camera:554/live", "rtsp://camera:554/live"},
      {"rtsp://admin:se@cret@camera/live", "rtsp://camera/live"},
      {"rtsp://admin:se/cret@camera/live", "rtsp://..."},
      {"http://camera/feed?password=se@cret", "http://..."},
      {"HTTP://camera/feed?password=secret", "http://camera/feed"},
      {"rtsp://camera/user=admin&password=secret", "rtsp://camera/user"},
      {"photos/me@home?.mp4", "photos/me@home?.mp4"}};
  for (const auto& [address, shown] : cases) {
    EXPECT_EQ(video::without_secrets(address), shown);
    EXPECT_EQ(video::without_secrets_in(fmt::format("no {} here", address)), fmt::format("no {} here", shown));
  }
}

/// Listens on loopback. It sends its first caller some bytes, and then stays silent until that hangs up.
class LoopbackSource {
 public:
  explicit LoopbackSource(std::string bytes) {
    sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof address;
    auto* any = reinterpret_cast<sockaddr*>(&address);
    ensure(bind(listener_, any, length) == 0 && listen(listener_, 1) == 0 && getsockname(listener_, any, &length) == 0,
           "a test can listen");
    host = fmt::format("127.0.0.1:{}", ntohs(address.sin_port));
    thread_ = std::thread([this, bytes = std::move(bytes)] { serve(bytes); });
  }

  ~LoopbackSource() {
    shutdown(listener_, SHUT_RDWR);
    thread_.join();
    close(listener_);
  }

  std::string host;
  std::atomic<bool> was_called = false;

 private:
  void serve(const std::string& bytes) {
    const int caller = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC);
    if (caller < 0) return;
    was_called = true;
    send(caller, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    for (char letter = 0; recv(caller, &letter, 1, 0) > 0;) continue;
    close(caller);
  }

  int listener_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  std::thread thread_;
};

class PredictingVideos : public Predicting {
 protected:
  void SetUp() override {
    if (project.shell("command -v ffmpeg && command -v ffprobe").exit_code != 0)
      GTEST_SKIP() << "FFmpeg is not installed";
  }

  void ffmpeg(std::string_view arguments) const {
    const Outcome outcome = project.shell(fmt::format("ffmpeg -nostdin -v error -y {}", arguments));
    ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
  }

  /// A moving test card.
  void film(std::string_view file, int frames, std::string_view source = "s=64x48:r=25",
            std::string_view more = "") const {
    ffmpeg(fmt::format("-f lavfi -i testsrc={} -frames:v {} {} 'file:{}'", source, frames, more, file));
  }

  /// Its stream's fields, and the `times` of the frames that decode.
  Json probe(std::string_view file) const {
    const Json json = Json::parse(
        project.shell(fmt::format("ffprobe -v error -of json -show_streams -show_frames 'file:{}'", file)).out);
    Json stream = json.at("streams").at(0);
    for (const Json& frame : json.at("frames"))
      stream["times"].push_back(std::stod(frame.at("best_effort_timestamp_time").get<std::string>()));
    return stream;
  }
};

TEST_F(PredictingVideos, AVideoGivesWhatItsFramesGiveAndIsDrawnAtItsRate) {
  film("concat:a.mkv", 11, "s=65x49:r=30000/1001", "-c:v ffv1 -pix_fmt yuv444p");
  create_directory(project / "frames");
  ffmpeg("-i file:concat:a.mkv frames/%02d.png");
  const Json json = json_of(command("concat:a.mkv frames"));
  const Json& images = json.at("images");
  ASSERT_EQ(images.size(), 22);
  EXPECT_NE(images[0].at("objects"), images[10].at("objects"));
  for (int frame = 0; frame < 11; ++frame) {
    EXPECT_EQ(images[frame].at("objects"), images[11 + frame].at("objects"));
    EXPECT_EQ(images[frame].at("frame"), frame);
    EXPECT_NEAR(images[frame].at("time"), frame * 1.001 / 30, 1e-3);
  }
  EXPECT_EQ(json.at("videos"),
            Json::parse(R"([{"path": "concat:a.mkv", "frames": 11, "drawing": "predictions/concat:a-boxes.mp4"}])"));
  const Json drawn = probe("predictions/concat:a-boxes.mp4");
  EXPECT_EQ(Json({drawn.at("width"), drawn.at("height"), drawn.at("pix_fmt"), drawn.at("r_frame_rate")}),
            Json({66, 50, "yuv420p", "30000/1001"}));
  EXPECT_EQ(drawn.at("times").size(), 11);
}

TEST_F(PredictingVideos, APhonesVideoIsUprightAndKeepsEachFramesTime) {
  const std::vector<double> times = {0, 0.04, 0.16, 0.36, 0.64, 1};
  film("phone.mkv", 6, "s=64x48:r=25", "-vf setpts=N*N -c:v mpeg4");
  ffmpeg("-i phone.mkv -c copy phone.mp4");
  // Versions of FFmpeg differ in how a rotation is set, so this writes the track's matrix itself.
  std::string bytes = project.read("phone.mp4");
  using namespace std::string_view_literals;
  bytes.replace(bytes.find("tkhd") + 44, 20, "\0\0\0\0\0\1\0\0\0\0\0\0\xFF\xFF\0\0\0\0\0\0"sv);
  project.write("phone.mp4", bytes);

  const Json frames = json_of(command("phone.mp4 --out drawn.mp4")).at("images");
  EXPECT_EQ(Json(each(frames, "time")), Json(times));
  EXPECT_EQ(frames.at(0).at("width"), 48);
  const Json drawn = probe("drawn.mp4");
  EXPECT_EQ(drawn.at("times"), Json(times));
  EXPECT_EQ(drawn.at("width"), 48);
  EXPECT_FALSE(drawn.contains("side_data_list"));
}

TEST_F(PredictingVideos, MemoryDoesNotGrowWithTheVideo) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "AddressSanitizer holds on to freed memory";
#endif
  const auto peak_of = [&](int frames) {
    film("clip.mp4", frames, "s=320x240");
    const Outcome outcome = run("predict net.cfg start.weights clip.mp4 --threshold 0.1 --device cpu --json --no-draw");
    EXPECT_THAT(outcome.out, HasSubstr(fmt::format("\"frames\": {}", frames)));
    return std::pair(outcome.peak_bytes, std::ssize(outcome.out));
  };
  const auto [short_peak, short_json] = peak_of(20);
  const auto [long_peak, long_json] = peak_of(200);
  ASSERT_GT(long_json - short_json, 8 * mebibyte);
  EXPECT_LT(long_peak - short_peak, 4 * mebibyte);
}

TEST_F(PredictingVideos, ABadVideoIsNamedAndNoDrawingReplacesOne) {
  film("clip.mkv", 20, "s=64x48:r=25", "-c:v ffv1");
  const std::string clip = project.read("clip.mkv");
  project.write("cut.mkv", clip.substr(0, clip.size() / 2));
  project.write("page.mp4", "<html>");
  const Json json = json_of(command("page.mp4 cut.mkv --no-draw"), 2);
  EXPECT_THAT(each(json.at("skipped"), "path"), ElementsAre("page.mp4"));
  EXPECT_GT(json.at("videos").at(0).at("frames"), 0);
  EXPECT_THAT(project.read("stderr"), says("page.mp4: it gave no frame", "cut.mkv: it is damaged"));

  ffmpeg("-f lavfi -i sine=d=0.1 sound.mp4");
  EXPECT_THAT(failure_of(command("sound.mp4"), 2), HasSubstr("no video track"));

  EXPECT_THAT(failure_of(command("clip.mkv --out ./clip.mkv"), 2), HasSubstr("would replace"));
  EXPECT_THAT(failure_of(command("--jsonl clip.mkv cut.mkv"), 2), HasSubstr("would replace"));
  EXPECT_THAT(failure_of(command("clip.mkv --out a.png"), 2), HasSubstr("cannot hold a video"));
  EXPECT_THAT(failure_of(command("clip.mkv scene.png --out a.mp4"), 2), HasSubstr("one video"));
  EXPECT_TRUE(project.read("clip.mkv") == clip);
}

TEST_F(PredictingVideos, AVideoThatCannotBeWrittenLeavesTheEarlierOne) {
  film("clip.mp4", 30);
  project.write("drawn.mp4", "earlier");
  const Outcome outcome = run(command("clip.mp4 --out drawn.mp4 --device cpu >/dev/null"), "ulimit -f 4;");
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_THAT(outcome.err, HasSubstr("drawn.mp4: cannot write the video"));
  EXPECT_EQ(project.read("drawn.mp4"), "earlier");
}

TEST_F(PredictingVideos, AFileCannotOpenTheNetwork) {
  const LoopbackSource source("HTTP/1.0 404 Not Found\r\n\r\n");
  const std::string url = fmt::format("http://{}/a.ts", source.host);
  project.write("playlist.ts", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n" + url + "\n#EXT-X-ENDLIST\n");
  project.write("list.txt", "scene.png\n" + url);
  EXPECT_THAT(each(json_of(command("playlist.ts list.txt"), 2).at("skipped"), "path"), ElementsAre("playlist.ts", url));
  EXPECT_FALSE(source.was_called);
}

TEST_F(PredictingVideos, CtrlCOnAStreamLeavesAPlayableVideoAndNoPassword) {
  film("feed.mkv", 50, "s=64x48:r=5", "-c:v ffv1 -live 1");
  const LoopbackSource source("HTTP/1.0 200 OK\r\n\r\n" + project.read("feed.mkv"));
  // As a terminal does, it signals the whole process group.
  const Outcome outcome =
      run(command(fmt::format("http://me:secret@{}/feed?key=secret --device cpu --json --jsonl lines &"
                              "for i in $(seq 400); do grep -qs '\"frame\":9,' lines && break; "
                              "sleep 0.05; done; kill -INT -$!; wait $!",
                              source.host)),
          "setsid");
  ASSERT_EQ(outcome.exit_code, 130) << outcome.err;
  const Json json = Json::parse(outcome.out);
  EXPECT_EQ(json.at("stopped"), true);
  EXPECT_EQ(json.at("videos").at(0).at("path"), fmt::format("http://{}/feed", source.host));
  EXPECT_GE(json.at("images").size(), 10);
  EXPECT_EQ(json_lines(project.read("lines")), json.at("images"));
  EXPECT_THAT(project.files_in("predictions"), ElementsAre("stream-boxes.mp4"));
  EXPECT_EQ(probe("predictions/stream-boxes.mp4").at("times").size(), json.at("images").size());

  const LoopbackSource locked("HTTP/1.0 403 Forbidden\r\n\r\n");
  const std::string refusal = failure_of(command(fmt::format("http://me:secret@{}/feed", locked.host)), 2);
  EXPECT_THAT(refusal, HasSubstr("403"));
  EXPECT_THAT(outcome.out + outcome.err + refusal, Not(HasSubstr("secret")));
}

TEST_F(PredictingVideos, DarknetsDemoListsEachFrameAndWritesTheVideo) {
  film("clip", 3, "s=64x48:r=10", "-f avi");
  const std::string demo = "detector demo net.data net.cfg expected.weights ";
  for (const char* out : {"out.mp4", "out.avi"}) {
    const Outcome outcome = run(demo + "clip -dont_show -thresh 0.2 -ext_output -nogpu -out_filename " + out);
    EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
    EXPECT_THAT(outcome.out, ::testing::ContainsRegex("^(Objects:\n\n([a-z]+: [0-9]+% \t.left_x: [^\n]*\n)+\n"
                                                      "FPS:[0-9.]+ \t AVG_FPS:[0-9.]+\n){3}$"));
    EXPECT_EQ(probe(out).at("times"), Json({0, 0.1, 0.2}));
  }
  EXPECT_THAT(failure_of(demo + "-c 9999", 2), says("/dev/video9999: ", "camera"));
}

}  // namespace
}  // namespace snugnet::testing
