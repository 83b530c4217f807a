// What can be tested without a compiler. model_file_test.sh has the rest.

#include "loader/loader.h"

#include <chrono>
#include <filesystem>

#include "absl/strings/match.h"
#include "core/model_path.h"
#include "core/trace_file.h"
#include "gtest/gtest.h"
#include "loader/cache.h"
#include "loader/compiler.h"
#include "loader/starter.h"
#include "support/files.h"
#include "support/scratch_folder.h"

namespace cq {
namespace {

namespace fs = std::filesystem;

class InFolder : public testing::Test {
 protected:
  fs::path Write(const std::string& name, const std::string& text = "") {
    EXPECT_TRUE(WriteFileAtomically(folder_ / name, text).ok());
    return folder_ / name;
  }

  // Saves a trace of `model`, and returns what its header calls that.
  std::string Save(const fs::path& model, const std::string& trace) {
    const std::string text = FormatTraceAt({.model = model}, folder_ / trace);
    Write(trace, text);
    return ParseTrace(text).value().model;
  }

  bool Names(const std::string& trace, const std::string& model) {
    return SameModel(ReadTrace(folder_ / trace).value().model, folder_ / model);
  }

  static void Age(const fs::path& path, int hours) {
    fs::last_write_time(
        path, fs::file_time_type::clock::now() - std::chrono::hours(hours));
  }

  ScratchFolder folder_;
};

using ModelPath = InFolder;

TEST_F(ModelPath, ATraceSurvivesACopyAndAMove) {
  EXPECT_EQ(Save(Write("old/my models/a.cc"), "old/out/run/1.trace"),
            "my models/a.cc");
  fs::copy(folder_ / "old/out/run/1.trace", folder_ / "old/2.trace");
  fs::rename(folder_ / "old", folder_ / "new");
  EXPECT_TRUE(Names("new/out/run/1.trace", "new/my models/a.cc"));
  EXPECT_TRUE(Names("new/2.trace", "new/my models/a.cc"));
}

TEST_F(ModelPath, ANearerFileOfTheSameNameIsNotTaken) {
  Write("v1/a.cc");
  EXPECT_EQ(Save(Write("a.cc"), "v1/out/1.trace"), "../../a.cc");
  EXPECT_TRUE(Names("v1/out/1.trace", "a.cc"));
  EXPECT_FALSE(Names("v1/out/1.trace", "v1/a.cc"));
}

TEST_F(ModelPath, AFileNeverTurnsIntoABuiltInModel) {
  EXPECT_EQ(Save(Write("rxe"), "1.trace"), "./rxe");
  EXPECT_TRUE(Names("1.trace", "rxe"));
  EXPECT_EQ(Save("rxe", "2.trace"), "rxe");
  EXPECT_FALSE(Names("2.trace", "rxe"));
}

TEST_F(ModelPath, AFileFarAwayIsNamedInFull) {
  EXPECT_EQ(Save("/elsewhere/a.cc", "1.trace"), "/elsewhere/a.cc");
  EXPECT_EQ(ModelAsFound("missing.cc", folder_.path()), "missing.cc");
}

using CacheTest = InFolder;

TEST_F(CacheTest, DropsTheLeastRecentlyUsed) {
  const std::string contents(1000, 'x');
  const auto cache = Cache::Open(folder_.path(), 2500).value();
  Age(cache->Add("a", contents).value(), 2);
  Age(cache->Add("b", contents).value(), 1);
  ASSERT_TRUE(cache->Find("a"));
  ASSERT_TRUE(cache->Add("c", contents).ok());
  EXPECT_TRUE(cache->Find("a"));
  EXPECT_FALSE(cache->Find("b"));
  EXPECT_TRUE(cache->Find("c"));
}

TEST_F(CacheTest, ADamagedEntryIsMissing) {
  const auto cache = Cache::Open(folder_.path()).value();
  const fs::path entry = cache->Add("a", std::string(100, 'x')).value();
  for (const int length : {90, 5, 0}) {
    fs::resize_file(entry, length);
    EXPECT_FALSE(cache->Find("a"));
  }
}

TEST_F(CacheTest, ClearsUpAfterAKilledRunButNotALiveOne) {
  const auto killed = Cache::Open(folder_.path()).value();
  const auto live = Cache::Open(folder_.path()).value();
  Age(killed->scratch(), 24 * 30);
  ASSERT_TRUE(Cache::Open(folder_.path()).value()->Add("a", "").ok());
  EXPECT_FALSE(fs::exists(killed->scratch()));
  EXPECT_TRUE(fs::exists(live->scratch()));
}

TEST_F(CacheTest, WorksWithNoFolderToKeepThingsIn) {
  auto cache = Cache::Open(Write("not a folder")).value();
  const fs::path entry = cache->Add("a", "text").value();
  EXPECT_EQ(cache->Find("a"), entry);
  cache.reset();
  EXPECT_FALSE(fs::exists(entry));
}

TEST(CompileErrorTest, NamesTheUsersLine) {
  const auto place = [](const std::string& output) {
    const std::string message(CompileError("a.cc", output).message());
    return message.substr(0, message.find(": "));
  };
  EXPECT_EQ(place("a.cc:3:1: warning: w\na.cc:7:1: error: e\n"
                  "a.cc:2:1: note: n\na.cc:9:1: error: e\n"),
            "a.cc:7");
  EXPECT_EQ(place("In file included from a.cc:1:\nkit.h:50:1: error: e\n"
                  "a.cc:20:3: note: in instantiation\n"),
            "a.cc:20");
  EXPECT_EQ(place("In file included from a.cc:4:\nmine.h:5:1: error: e\n"
                  "a.cc:30:1: error: e\n"),
            "a.cc:4");
  EXPECT_EQ(place("a.cc:3:1: warning: w\nld: undefined reference to f\n"
                  "clang: error: linker command failed\n"),
            "a.cc");
}

TEST(NewModelText, EveryBuiltInModelBecomesOneFile) {
  const Loader loader(CQCHECK_BUILD_DIR "/models");
  ASSERT_FALSE(loader.Names().empty());
  for (const std::string& name : loader.Names()) {
    const std::string text = BuiltInText(loader.headers(), name).value();
    EXPECT_TRUE(absl::StrContains(text, "\nCQCHECK_MODEL(")) << name;
    EXPECT_FALSE(absl::StrContains(text, "_H_\n")) << name;
    EXPECT_FALSE(absl::StrContains(text, "\"model/" + name.substr(0, 3)))
        << name;
  }
}

}  // namespace
}  // namespace cq
