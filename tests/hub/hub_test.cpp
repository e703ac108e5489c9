#include <cstdlib>

#include "hub/mock_hub.hpp"
#include "hub/pretrained.hpp"
#include "support/files.hpp"

namespace snugnet::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;

class Hub : public ::testing::Test {
 protected:
  static constexpr const char* repository = "timm/resnet18.test";

  void SetUp() override {
    set("HF_ENDPOINT", server.url() + "/");
    set("HF_HUB_OFFLINE", "0");
    set("XDG_CACHE_HOME", caches.path());
    set("no_proxy", "*");
  }

  void TearDown() override {
    for (const auto& [name, value] : before_) value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
  }

  void set(const char* name, const std::string& value) {
    const char* old = std::getenv(name);
    before_.emplace(name, old != nullptr ? std::optional<std::string>(old) : std::nullopt);
    setenv(name, value.c_str(), 1);
  }

  hub::Pretrained fetch(const std::string& name = repository) {
    return hub::fetch_pretrained(
        name, [this](const std::string& note) { notes.push_back(note); },
        [this](const CheckProgress& now) { progress = now; });
  }

  std::string fetched_weights() { return read_file(fetch().weights, "weights"); }

  /// The message. A failure must leave no file behind.
  std::string refusal(const std::string& name = repository) {
    std::string message = message_of([&] { fetch(name); });
    for (const auto& entry : std::filesystem::recursive_directory_iterator(caches.path()))
      EXPECT_TRUE(entry.is_directory()) << entry.path();
    return message;
  }

  std::string weights = std::string(600 * kibibyte, 'w');
  MockHub server{repository, "resnet18", weights};
  ScratchFolder caches;
  std::vector<std::string> notes;
  CheckProgress progress;

 private:
  std::map<std::string, std::optional<std::string>> before_;
};

TEST_F(Hub, FollowsARedirectionAndChecksByTheLinkedETag) {
  const hub::Pretrained found = fetch();
  EXPECT_EQ(found.weights, caches / "snugnet/pretrained" / repository / "model.safetensors");
  EXPECT_TRUE(read_file(found.weights, "weights") == weights);
  EXPECT_THAT(found.config, FieldsAre("resnet18", ElementsAre(0.5, 0.5, 0.5), ElementsAre(0.25, 0.25, 0.25)));
  EXPECT_EQ(found.licence, "apache-2.0");
  EXPECT_THAT(notes, ElementsAre(says("downloading", repository, "600", caches.path().string())));
  EXPECT_THAT(progress, FieldsAre(says("downloading"), 600, 600));
}

TEST_F(Hub, TakesAMirrorsPlainETag) {
  server.serve("model.safetensors", {"other", fmt::format("etag: \"{}\"\r\n", MockHub::sha256("other"))});
  EXPECT_EQ(fetched_weights(), "other");
}

TEST_F(Hub, TheSecondUseMakesNoRequestAndWorksOffline) {
  fetch();
  const int requests = server.requests();
  EXPECT_TRUE(fetched_weights() == weights);
  set("HF_HUB_OFFLINE", "1");
  EXPECT_EQ(fetch().licence, "apache-2.0");
  EXPECT_EQ(server.requests(), requests);
  EXPECT_EQ(notes.size(), 1);
}

TEST_F(Hub, MendsADamagedCache) {
  const Path folder = fetch().weights.parent_path();
  caches.write(folder / "model.safetensors", weights.substr(1));
  EXPECT_TRUE(fetched_weights() == weights);
  for (const char* file : {"model.safetensors", "config.json", "model.sha256"}) {
    remove(folder / file);
    EXPECT_EQ(fetch().config.architecture, "resnet18");
    EXPECT_TRUE(exists(folder / file)) << file;
  }
  caches.write(folder / "config.json", "{\"archi");
  EXPECT_EQ(fetch().config.architecture, "resnet18");
}

TEST_F(Hub, RefusesWeightsWithAWrongChecksumOrNone) {
  server.serve("store", {"tampered"});
  EXPECT_THAT(refusal(), says(repository, "do not have the SHA-256"));
  server.serve("model.safetensors", {weights, "ETag: \"5f-1a\"\r\n"});
  EXPECT_THAT(refusal(), says("gives no SHA-256"));
}

TEST_F(Hub, ACutTransferKeepsNothingAndTheNextTryWorks) {
  server.serve("store", {.body = weights, .withheld = 1000});
  EXPECT_THAT(refusal(), says("cannot download", "curl: (18)"));
  server.serve("store", {weights});
  EXPECT_TRUE(fetched_weights() == weights);
}

TEST_F(Hub, APortalsPageIsNoConfig) {
  server.serve("config.json", {"<html>Please log in</html>"});
  EXPECT_THAT(refusal(), says("not timm's config.json"));
}

TEST_F(Hub, AModelThatIsNotThereIsNotBlamedOnTheConnection) {
  EXPECT_THAT(refusal("timm/resnet18.typo"), says("timm/resnet18.typo", "404", "no such public model"));
}

TEST_F(Hub, WithoutAConnectionItSaysHowToBringTheFiles) {
  const LoopbackPort closed;
  set("HF_ENDPOINT", closed.url);
  EXPECT_THAT(refusal(), says("curl: (7)", "huggingface.co/timm/resnet18.test", "--pretrained", "--from-scratch"));
}

TEST_F(Hub, OfflineItMakesNoRequest) {
  for (const char* value : {"1", "TRUE", "yes", "On"}) {
    set("HF_HUB_OFFLINE", value);
    EXPECT_THAT(refusal(), says("HF_HUB_OFFLINE", "--pretrained", "--from-scratch"));
  }
  EXPECT_EQ(server.requests(), 0);
}

TEST_F(Hub, ABadNameMakesNoRequest) {
  for (const char* name : {"", "resnet18", "/resnet18", "../resnet18", "timm/..", "a/b/c", "timm/a b", "timm/a?b"})
    EXPECT_THAT(refusal(name), says("is not the name of a model")) << name;
  EXPECT_EQ(server.requests(), 0);
}

TEST_F(Hub, WithoutCurlItSaysWhatToInstall) {
  set("PATH", caches.path());
  EXPECT_THAT(refusal(), says("apt install curl", "--from-scratch"));
}

TEST_F(Hub, WithoutAHomeItSaysSo) {
  set("XDG_CACHE_HOME", "");
  set("HOME", "");
  EXPECT_THAT(refusal(), says("XDG_CACHE_HOME", "--pretrained"));
}

TEST(HubFolder, OnlyTimmsOwnFileNameBringsItsNeighbours) {
  const ScratchFolder folder;
  EXPECT_THAT(message_of([&] { hub::read_pretrained(folder.path()); }), says("model.safetensors", "no such file"));
  const Path weights = folder.write("model.safetensors", "");
  EXPECT_THAT(hub::read_pretrained(folder.path()), FieldsAre(weights, FieldsAre("", ElementsAre(), ElementsAre()), ""));
  folder.write("config.json", R"({"architecture": "resnet34"})");
  EXPECT_EQ(hub::read_pretrained(weights).config.architecture, "resnet34");
  EXPECT_EQ(hub::read_pretrained(folder.write("other.safetensors", "")).config.architecture, "");
}

TEST(HubMetadata, ReadsWhatIsStatedAndNoMore) {
  const std::string tag(64, 'a');
  EXPECT_THAT(hub::parse_headers("ETag: W/\"" + tag + "\"\r\nContent-Length: 12\r\n"), FieldsAre(tag, 12));
  EXPECT_THAT(hub::parse_headers("ETag: \"abc\"\r\nContent-Length: -1\r\n"), FieldsAre("", 0));
  EXPECT_EQ(hub::licence_in("---\nlicense: other\nlicense_name: 'own-terms'\n---\n"), "own-terms");
  EXPECT_EQ(hub::licence_in("# A model\nlicense: mit\n"), "");
  for (const char* json : {"", "[]", R"({"architecture": 1})", R"({"pretrained_cfg": {"mean": "grey"}})"})
    EXPECT_THAT(message_of([&] { hub::parse_config(json, {"config.json"}); }), says("not timm's config.json")) << json;
}

}  // namespace
}  // namespace snugnet::testing
