// A check that stops and resumes, against one that never stopped.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <filesystem>
#include <map>
#include <string>

#include "checker/check.h"
#include "checker/testing/digest.h"
#include "checker/testing/random_graph.h"
#include "support/digest.h"
#include "support/files.h"
#include "support/scratch_folder.h"

namespace cq::testing {
namespace {

using ::testing::HasSubstr;

class Checkpoints : public ::testing::Test {
 protected:
  Checkpoints() {
    graph_.Add(0, kFairA, 1).Add(1, kFairA, 2, kFirst).Add(2, kFairB, 1);
    graph_.Mark({1, 2}, kOwed);
  }

  std::string Refusal(const CheckOptions& options) {
    const std::map<std::string, std::string> before = Files();
    const absl::Status status = Check(*ModelOf(graph_), {}, options).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << status;
    for (const auto& [name, bytes] : before) {
      EXPECT_EQ(Read(name), bytes) << name;
    }
    return std::string(status.message());
  }

  std::map<std::string, std::string> Files() {
    std::map<std::string, std::string> files;
    for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
      files[entry.path().filename()] = Read(entry.path());
    }
    return files;
  }

  std::string Read(const std::string& name) {
    return ReadFile(folder_ / name).value();
  }

  void Write(const std::string& name, const std::string& bytes) {
    ASSERT_TRUE(WriteFileAtomically(folder_ / name, bytes, Sync::kLater).ok());
  }

  const ScratchFolder scratch_;
  const std::filesystem::path folder_ = scratch_ / "saved";
  const CheckOptions options_ = {.checkpoint = {.folder = folder_}};
  Graph graph_;
};

TEST_F(Checkpoints, StoppingAfterEveryBatchChangesNothing) {
  const std::atomic<bool> interrupted = true;
  uint64_t resumptions = 0;
  for (int seed = 0; seed < 15 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Graph graph = RandomGraph(random);
    CheckOptions options;
    if (seed % 3 == 0) {
      options.properties = {"safe", "quiet"};
    }
    const Result whole = CheckGraph(graph, options);
    options.checkpoint.folder = scratch_ / std::to_string(seed);
    options.tuning.batch_states = 1 + whole.stats.states / 8;
    options.limits.interrupted = &interrupted;
    Stats last;
    for (; last.transitions < whole.stats.transitions; ++resumptions) {
      options.limits.threads = 1 + static_cast<int>(random() % 2);
      const Stats next = CheckGraph(graph, options).stats;
      ASSERT_EQ(next.resumed_states, last.states);
      last = next;
    }
    options.limits.interrupted = nullptr;
    EXPECT_EQ(DigestOf(CheckGraph(graph, options)), DigestOf(whole));
  }
  EXPECT_GT(resumptions, 30);
}

TEST_F(Checkpoints, ARunThatRanOutOfMemoryResumesWithMore) {
  Graph graph{.ballast = 1};
  for (int node = 1; node < 9000; ++node) {
    graph.Add(node / 3, kFairA, node).Add(node, kFreeX, node * 7 % 9000);
    graph.Mark({node / 3}, kOwed);
  }
  const Result whole = CheckGraph(graph);
  CheckOptions options = options_;
  Result result;
  int stops = 0;
  for (uint64_t bytes = 0; DigestOf(result) != DigestOf(whole);
       bytes += 48 << 10) {
    ASSERT_LT(bytes, 8 << 20) << DigestOf(result);
    options.limits.max_memory_bytes = bytes;
    result = Check(*ModelOf(graph), {}, options).value_or(Result());
    stops += static_cast<int>(result.stats.resumed_states > 1 &&
                              result.stats.states < whole.stats.states);
  }
  EXPECT_GT(stops, 2);

  options.limits.max_memory_bytes = 64 << 10;
  EXPECT_THAT(Check(*ModelOf(graph), {}, options).status().ToString(),
              HasSubstr("before the checkpoint had been read"));
}

TEST_F(Checkpoints, AViolationInASliceThatFailedIsFoundAgain) {
  const Graph graph = Graph().Add(0, kFairA, 1, kFirst).Add(0, kFairB, 2);
  const std::string whole = DigestOf(CheckGraph(graph));
  for (uint64_t bytes = 0; bytes < 256 << 10; bytes += 16 << 10) {
    CheckOptions options{
        .checkpoint = {.folder = scratch_ / std::to_string(bytes)}};
    CheckOptions poor = options;
    poor.limits.max_memory_bytes = bytes;
    CheckGraph(graph, poor);
    EXPECT_EQ(DigestOf(CheckGraph(graph, options)), whole) << bytes;
  }
}

TEST_F(Checkpoints, AHalfWrittenSaveLeavesThePreviousOne) {
  CheckOptions first = options_;
  first.deep_enough = [](int steps) { return steps == 1; };
  CheckGraph(graph_, first);
  const std::string manifest = Read("manifest");
  const std::string early = Read("states-0");
  const std::string whole = DigestOf(CheckGraph(graph_, options_));
  const std::string late = Read("states-0");
  ASSERT_TRUE(late.starts_with(early));
  for (size_t size = early.size(); size <= late.size(); size += 13) {
    Write("manifest", manifest);
    Write("states-0", late.substr(0, size) + "torn");
    const Result result = CheckGraph(graph_, options_);
    EXPECT_EQ(result.stats.resumed_states, 2);
    EXPECT_EQ(DigestOf(result), whole);
    EXPECT_EQ(Read("states-0"), late);
  }
}

TEST_F(Checkpoints, AnyChangedOrMissingByteIsRefused) {
  CheckGraph(graph_, options_);
  for (const std::string name : {"manifest", "states-0"}) {
    const std::string sound = Read(name);
    for (size_t at = 0; at < sound.size(); at += name == "manifest" ? 7 : 3) {
      std::string flipped = sound;
      flipped[at] ^= 0x10;
      for (const std::string& bytes : {flipped, sound.substr(0, at)}) {
        Write(name, bytes);
        ASSERT_THAT(Refusal(options_), HasSubstr(" is damaged: ")) << at;
      }
    }
    std::filesystem::remove(folder_ / name);
    EXPECT_THAT(Refusal(options_), HasSubstr(name + " is missing"));
    Write(name, sound);
  }
  EXPECT_EQ(CheckGraph(graph_, options_).stats.resumed_states, 3);
}

TEST_F(Checkpoints, AnotherCheckOrFormatIsRefused) {
  CheckGraph(graph_, options_);
  CheckOptions other = options_;
  other.properties = {"safe"};
  EXPECT_THAT(Refusal(other),
              HasSubstr("--property is not given there and safe here"));
  other = options_;
  other.expander.reduce = false;
  EXPECT_THAT(Refusal(other), HasSubstr("--no-reduce is not given there"));
  other = options_;
  other.from = Steps("a");
  EXPECT_THAT(Refusal(other), HasSubstr("--from is not given there and a"));

  const Manifest sound = ParseManifest(Read("manifest")).value();
  for (const std::string name : {"the model's code", "the build of cqcheck"}) {
    Manifest changed = sound;
    changed.provenance.at(IndexOf(sound.provenance, name)).value = "other";
    Write("manifest", FormatManifest(changed));
    EXPECT_THAT(Refusal(options_), HasSubstr(name + " is other there"));
  }
  Write("manifest", "cqcheck-checkpoint: 1\n");
  EXPECT_THAT(Refusal(options_), HasSubstr("of version 1"));
}

TEST_F(Checkpoints, TheStatesOfAnotherCheckAreRefused) {
  CheckGraph(graph_, options_);
  const Graph other = Graph(graph_).Add(0, kFreeX, 3);
  CheckGraph(other, {.checkpoint = {.folder = scratch_ / "other"}});
  Write("states-0", Read(scratch_ / "other/states-0"));
  EXPECT_THAT(Refusal(options_), HasSubstr("not the file that the manifest"));
}

TEST_F(Checkpoints, ASecondRunOnTheFolderIsRefused) {
  CheckOptions first = options_;
  std::string refusal;
  first.deep_enough = [&](int /*steps*/) {
    refusal = Refusal(options_);
    return false;
  };
  const Result result = CheckGraph(graph_, first);
  EXPECT_THAT(refusal, HasSubstr("is in use by another run"));
  EXPECT_EQ(DigestOf(CheckGraph(graph_, options_)), DigestOf(result));
}

}  // namespace
}  // namespace cq::testing
