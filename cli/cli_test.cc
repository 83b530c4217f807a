// The program as its users run it, on toy_model.cc.

#include <csignal>
#include <thread>

#include "absl/strings/match.h"
#include "cli/arguments.h"
#include "cli/resources.h"
#include "core/trace_file.h"
#include "gtest/gtest.h"
#include "nlohmann/json.hpp"
#include "support/run_program.h"

namespace cq {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

// A copy of the program, whose only built-in model is the toy.
constexpr char kProgram[] = CQCHECK_BUILD_DIR "/cli/toy/cqcheck";
constexpr char kHeader[] = "cqcheck-trace: 1\nmodel: toy\n";

testing::AssertionResult Has(const std::string& text, const std::string& part) {
  return testing::AssertionResult(absl::StrContains(text, part))
         << "looking for '" << part << "' in\n"
         << text;
}

class Cli : public testing::Test {
 protected:
  // Runs a line of shell, in which `cqcheck` is the program.
  Finished Shell(const std::string& line,
                 const std::function<void(pid_t)>& meanwhile = {}) {
    return RunProgram({"/bin/bash", "-c",
                       "cqcheck() { exec \"$0\" \"$@\"; }\n" + line, kProgram},
                      folder_.path(), meanwhile);
  }

  // What the program prints, on either stream, as it exits with `code`.
  std::string Text(int code, const std::string& arguments) {
    const Finished run = Shell("cqcheck " + arguments);
    EXPECT_EQ(run.exit_code, code) << arguments << "\n" << run.out << run.err;
    return run.out + run.err;
  }

  json Json(int code, const std::string& arguments) {
    const Finished run = Shell("cqcheck " + arguments + " --json");
    EXPECT_EQ(run.exit_code, code) << arguments << "\n" << run.out << run.err;
    return json::parse(run.out);
  }

  void Write(const std::string& name, const std::string& text) {
    ASSERT_TRUE(WriteFileAtomically(folder_ / name, text).ok());
  }

  json SavedResult() {
    return json::parse(ReadFile(folder_ / "cqcheck-out/result.json").value());
  }

  size_t SavedTraces() {
    return FindTraces(folder_ / "cqcheck-out")
        .value_or(std::vector<fs::path>())
        .size();
  }

  // Traces are saved as they are found, so one shows that the search is on.
  void SignalOnceSearching(pid_t child, int number) {
    for (int tries = 0; tries < 6000 && SavedTraces() == 0; ++tries) {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    kill(child, number);
  }

  ScratchFolder folder_;
};

TEST_F(Cli, AKilledCheckResumesFromItsCheckpoint) {
  const std::string check = "check toy --variant v1 --set endless=true ";
  const std::string saved = check + "--checkpoint saved ";
  const Finished killed =
      Shell("cqcheck " + saved + "--checkpoint-every 1ms", [&](pid_t child) {
        std::error_code missing;
        for (int tries = 0; tries < 30000; ++tries) {
          if (fs::file_size(folder_ / "saved/states-0", missing) > 200000 &&
              !missing) {
            break;
          }
          std::this_thread::sleep_for(std::chrono::milliseconds(1));
        }
        kill(child, SIGKILL);
      });
  ASSERT_EQ(killed.exit_code, 128 + SIGKILL) << killed.err;
  fs::remove_all(folder_ / "cqcheck-out");
  const json resumed = Json(1, saved + "--first");
  EXPECT_GT(resumed["stats"]["resumed_states"], 1000);
  EXPECT_EQ(SavedTraces(), 2);
  EXPECT_EQ(resumed["properties"], Json(1, check + "--first")["properties"]);
  EXPECT_TRUE(Has(Text(2, saved + "--set depth=3"),
                  "--set depth is 2 there and 3 here"));
}

TEST_F(Cli, ACheckpointThatCannotBeWrittenLosesNoResult) {
  const Finished run = Shell(
      "ulimit -f 100; cqcheck check toy --set endless=true "
      "--max-time 3s --checkpoint saved");
  EXPECT_EQ(run.exit_code, 2);
  EXPECT_TRUE(Has(run.err, "cannot write saved/states-0: File too large"));
  EXPECT_TRUE(Has(run.out, "Searched: "));
}

TEST_F(Cli, BadInputNamesTheCauseAndTheChoices) {
  Write("damaged", std::string(kHeader) + "\npost\nack now\n");
  Write("action", std::string(kHeader) + "\npost\nnack\n");
  Write("model", "cqcheck-trace: 1\nmodel: \033[2J\n");
  fs::create_directory(folder_ / "empty");
  const std::pair<const char*, const char*> cases[] = {
      {"chek", "unknown command 'chek'; valid: review, list, describe"},
      {"check", "MODEL is required"},
      {"check top", "unknown model 'top'; valid: toy"},
      {"check toy --variant v9", "unknown variant 'v9'; valid: v1, v2, v3"},
      {"check toy --variant v1 --variant v2", "--variant is given twice"},
      {"check toy --set deep=1", "unknown parameter 'deep'; valid: endless,"},
      {"check toy --set depth=5", "'depth' cannot be '5'; valid: 0 to 4"},
      {"check toy --set depth", "--set cannot be 'depth'; expected NAME=VALUE"},
      {"check toy --without x", "unknown assumption 'x'; valid: honest, spare"},
      {"check toy --assume all", "valid: stated"},
      {"check toy --property x", "unknown property 'x'; valid: acked, clean"},
      {"check toy --threads 0", "expected a number from 1 to"},
      {"check toy --max-time soon", "expected a time"},
      {"check toy --max-memory lots", "expected a size"},
      {"check toy --frist", "--frist"},
      {"check toy --known missing", "cannot read missing"},
      {"check toy --from action",
       "action:5: unknown action 'nack'; valid: post"},
      {"check toy --set broken=true", "a planted fault in the model"},
      {"compare toy --variants v1,v9", "unknown variant 'v9'"},
      {"replay missing", "cannot read missing: No such file"},
      {"replay damaged", "damaged:5: expected NAME=VALUE at 'now'"},
      {"replay action", "action:5: unknown action 'nack'; valid: post"},
      {"replay --regress empty", "no *.trace file is under empty"},
      {"replay --regress damaged", "damaged:5:"},
  };
  for (const auto& [arguments, message] : cases) {
    const Finished run = Shell(std::string("cqcheck ") + arguments + " --json");
    EXPECT_EQ(run.exit_code, 2) << arguments;
    EXPECT_TRUE(Has(run.err, message));
    EXPECT_TRUE(Has(json::parse(run.out).at("error"), message));
  }
  EXPECT_TRUE(Has(Text(2, "replay model"), "model: unknown model '\\x1b[2J'"));
}

TEST_F(Cli, ExplainsItself) {
  EXPECT_TRUE(Has(Text(0, "--help"), "assumptions"));
  EXPECT_TRUE(Has(Text(0, "check --help"), "--max-memory SIZE"));
  EXPECT_TRUE(Has(Text(0, "--version"), "cqcheck 0."));
  EXPECT_EQ(Text(0, "list"), "toy  One request\n     Variants: v1, v2, v3\n");
  const std::string text = Text(0, "describe toy");
  for (const char* part :
       {"v3 (default)", "depth=2 (0 to 4)", "endless=false", "honest (unknown)",
        "driver: poll*", "off\n  device: noise", "completes (liveness)",
        "A second request"}) {
    EXPECT_TRUE(Has(text, part));
  }
  EXPECT_EQ(Json(0, "describe toy")["parameters"][4]["max"], 4);
  EXPECT_TRUE(fs::is_empty(folder_.path()));
}

TEST_F(Cli, APassSaysWhatItRestsOn) {
  const std::string text = Text(0, "check toy");
  for (const char* part :
       {"clean      not-checked\n", "1 cause, worst count 1",
        "Bounds: endless=false, depth=2\n",
        "not confirmed by the vendor: honest\n", "never ran: reset\n"}) {
    EXPECT_TRUE(Has(text, part));
  }
  EXPECT_EQ(Json(1, "check toy --assume stated")["without"], json{"honest"});
  EXPECT_EQ(Json(3, "check toy --property clean")["verdict"], "inconclusive");
}

TEST_F(Cli, JsonHasItsPromisedShape) {
  json result = Json(1, "check toy --variant v1 --set depth=3 --without spare");
  EXPECT_EQ(result, SavedResult());
  EXPECT_GT(result["stats"]["peak_rss_bytes"], 0);
  EXPECT_TRUE(result["stats"]["seconds"].is_number());
  const json expected = json::parse(R"({
      "schema": 1, "command": "check", "model": "toy", "variant": "v1",
      "params": {"depth": 3, "endless": false}, "without": ["spare"],
      "verdict": "violated", "stats": {"states": 5, "transitions": 5, "depth": 3},
      "properties": [{"name": "acked", "verdict": "violated", "exercised": true,
        "findings": [{"cause": "request #1 succeeds early, in Poll", "steps": 2}]}]
      })")
                            .flatten();
  for (const auto& [path, value] : expected.items()) {
    EXPECT_EQ(result[json::json_pointer(path)], value) << path;
  }
  const std::string path = result["properties"][0]["findings"][0]["trace"];
  json replayed = Json(1, "replay " + path);
  EXPECT_EQ(replayed["properties"][0], result["properties"][0]);
  EXPECT_EQ(replayed["properties"][1]["verdict"], "not-found");
  // An earlier verdict does not outlive a later error.
  Text(2, "check toy --variant v9");
  EXPECT_FALSE(SavedResult().contains("verdict"));
}

TEST_F(Cli, ThePrintedCommandShowsTheSameTrace) {
  Write("start", std::string(kHeader) + "\npost\n");
  for (const std::string options :
       {"--variant v2", "--without honest --set depth=1",
        "--variant v1 --from start --out \"it's \\$HOME/é and a name that is "
        "too long for one line\""}) {
    const std::string text = Text(1, "check toy " + options);
    const size_t trace = text.find("    consumer");
    const size_t ending = text.find("Reproduce with:\n");
    ASSERT_LT(trace, ending);
    const Finished again = Shell(text.substr(text.find('\n', ending)));
    EXPECT_EQ(again.exit_code, 1) << text << again.err;
    EXPECT_TRUE(Has(again.out, text.substr(ending)));
  }
}

TEST_F(Cli, EachConfigurationKeepsItsOwnTraces) {
  Write("start", std::string(kHeader) + "variant: v1\n\npost\n");
  size_t expected = 0;
  for (const std::string options :
       {"", "--set depth=1", "--without spare", "--from start"}) {
    for (int again = 0; again < 2; ++again) {
      Text(1, "check toy --variant v1 --property acked " + options);
    }
    EXPECT_EQ(SavedTraces(), ++expected);
  }
  EXPECT_TRUE(
      Has(Text(0, "replay --regress cqcheck-out"), "4 traces: 4 passed"));
}

TEST_F(Cli, OnlyANewCauseFailsARunWithKnown) {
  Text(1, "check toy --variant v1 --out seen");
  EXPECT_TRUE(Has(Text(0, "check toy --without honest --known seen"),
                  "only known causes"));
  Text(1, "check toy --variant v2 --known seen");
}

TEST_F(Cli, AStepThatIsNotEnabledListsThoseThatAre) {
  Write("early", std::string(kHeader) + "variant: v1\n\npost\npoll\n");
  EXPECT_TRUE(Has(Text(1, "replay early"), "- completes the request"));
  EXPECT_TRUE(
      Has(Text(3, "replay early --variant v3"),
          "Step 2 (line 6) is not enabled: poll\nThese steps are:\n  ack\n"));
  EXPECT_EQ(Json(3, "replay early --set waits=true")["blocked"]["enabled"],
            json{"ack"});
  EXPECT_TRUE(Has(Text(3, "check toy --from early --variant v3"), "\n  ack\n"));
  EXPECT_EQ(Json(3, "check toy --from early --variant v3")["verdict"],
            "inconclusive");
  Text(1, "replay early --variant v3 --without honest");
}

TEST_F(Cli, RegressHoldsEachTraceToItsHeader) {
  const std::pair<const char*, int> cases[] = {
      {"variant: v1\nexpect: acked", 0},
      {"variant: v1\nexpect: acked\ncause: another", 1},
      {"variant: v3\nexpect: acked", 1},
      {"variant: v3\nexpect: holds acked", 0},
      {"variant: v1\nexpect: holds acked", 1},
      // The steps are not enabled here, and yet other steps break it.
      {"variant: v2\nexpect: holds completes", 1},
      {"variant: v3\nexpect: holds clean", 3},
      {"variant: v3\nexpect: holds typo", 2},
      {"variant: v3\nexpect: typo", 2},
      {"variant: v1", 0},
      {"variant: v3", 1},
  };
  for (const auto& [header, code] : cases) {
    SCOPED_TRACE(header);
    Write("one.trace", std::string(kHeader) + header + "\n\npost\npoll\n");
    Text(code, "replay --regress one.trace");
  }
}

TEST_F(Cli, ComparesRevisions) {
  const std::string text = Text(0, "compare toy");
  EXPECT_TRUE(Has(text, "acked      VIOLATED     holds        holds\n"));
  EXPECT_TRUE(
      Has(text, "  v2  fixes   acked [1]\n      breaks  completes [2]\n"));
  json runs = Json(0, "compare toy --variants v3,v1")["runs"];
  ASSERT_EQ(runs.size(), 2);
  EXPECT_EQ(runs[0]["verdict"], "holds");
  EXPECT_EQ(runs[1]["introduced"][0]["property"], "acked");
  Text(3, "compare toy --set endless=true --max-time 50ms");
}

TEST_F(Cli, FindsWhatTheDeviceMustGuarantee) {
  const std::string text = Text(0, "assumptions toy");
  EXPECT_TRUE(Has(text, "acked      holds given honest\n"));
  EXPECT_TRUE(Has(text, "completes  holds with nothing assumed\n"));
  EXPECT_EQ(SavedResult()["properties"][0]["needs"], json{"honest"});
  EXPECT_TRUE(Has(Text(0, "assumptions toy --variant v1"),
                  "acked      fails whatever"));
  Text(3, "assumptions toy --set endless=true --max-time 50ms");
}

TEST_F(Cli, ASignalGivesWhatIsKnownSoFar) {
  for (const auto& [number, variant, code] :
       {std::tuple{SIGINT, "v3", 3}, {SIGTERM, "v3", 3}, {SIGINT, "v1", 1}}) {
    fs::remove_all(folder_ / "cqcheck-out");
    const Finished run = Shell(
        std::string("cqcheck check toy --set endless=true --json --threads 1 "
                    "--max-memory 2G --variant ") +
            variant,
        [&](pid_t child) { SignalOnceSearching(child, number); });
    EXPECT_EQ(run.exit_code, code) << run.err;
    json result = json::parse(run.out);
    EXPECT_TRUE(Has(result["incomplete"], "interrupted"));
    EXPECT_EQ(result["properties"][2]["verdict"], "inconclusive");
    EXPECT_GT(result["stats"]["states"], 1);
  }
}

TEST_F(Cli, AKilledRunLeavesNoEarlierPass) {
  Text(0, "check toy --property acked");
  Shell("cqcheck check toy --set endless=true --threads 1 --max-memory 2G",
        [&](pid_t child) { SignalOnceSearching(child, SIGKILL); });
  EXPECT_EQ(SavedResult()["verdict"], "inconclusive");
}

TEST_F(Cli, ReportRendersEachKindOfJobAgain) {
  Write("early.trace", std::string(kHeader) + "variant: v1\n\npost\npoll\n");
  for (const auto& [job, in_html] :
       std::vector<std::pair<std::string, std::string>>{
           {"check toy --variant v2", "Stuck: "},
           {"compare toy", "v2 fixes 1 cause and introduces 1"},
           {"assumptions toy", "holds given honest"},
           {"replay early.trace", "Breaks acked"},
           {"replay early.trace --variant v3", "All the steps that ran"},
           {"replay --regress early.trace", "1 of 1 trace passed"},
           {"minimize early.trace", "2 steps, proved shortest"},
           {"fuzz toy --time 0.2s --jobs 1 --engine walks", "<polyline"}}) {
    const Finished run = Shell("cqcheck " + job + " --out 'my out'");
    EXPECT_EQ(Text(0, "report 'my out'"), run.out) << run.err;
    EXPECT_TRUE(Has(Text(0, "report 'my out' --format html"), in_html));
    EXPECT_TRUE(Has(Text(0, "report 'my out' --format junit"), "<testcase"));
    EXPECT_EQ(json::parse(Text(0, "report 'my out' --format sarif"))["version"],
              "2.1.0");
  }
  EXPECT_EQ(Json(0, "report 'my out' -o 'my page.html'")["format"], "html");
  EXPECT_TRUE(Has(ReadFile(folder_ / "my page.html").value(), "<!DOCTYPE"));
}

TEST_F(Cli, ReportShowsAJobThatIsStillRunning) {
  for (const std::string job :
       {"check toy --max-memory 2G", "fuzz toy --engine walks"}) {
    Text(0, "check toy");
    std::string xml;
    Shell("cqcheck " + job + " --variant v1 --set endless=true --threads 1",
          [&](pid_t child) {
            for (int tries = 0; tries < 300 && !Has(xml, "<failure"); ++tries) {
              std::this_thread::sleep_for(std::chrono::milliseconds(100));
              xml = Text(0, "report cqcheck-out --format junit");
            }
            kill(child, SIGTERM);
          });
    EXPECT_TRUE(Has(xml, "request #1 succeeds early"));
    EXPECT_TRUE(Has(xml, "the job has not finished"));
  }
}

TEST_F(Cli, ReportRefusesBadInputAndKeepsNoEarlierPass) {
  EXPECT_TRUE(Has(Text(2, "report nowhere"), "nowhere is not a folder"));
  EXPECT_TRUE(Has(Text(2, "report ."), "holds no report.json"));
  Text(0, "check toy");
  EXPECT_TRUE(Has(Text(2, "report cqcheck-out --format pdf"), "valid: text"));
  EXPECT_TRUE(Has(Text(2, "report cqcheck-out -o cqcheck-out/report.json"),
                  "would overwrite"));
  EXPECT_EQ(SavedResult()["verdict"], "holds");
  Text(2, "check toy --set broken=true");
  EXPECT_TRUE(
      Has(Text(0, "report cqcheck-out --format junit"), "planted fault"));
  Write("cqcheck-out/report.json", "{\"cqcheck-report\": 2}");
  EXPECT_TRUE(
      Has(Text(2, "report cqcheck-out"), "report.json has format version 2"));
}

TEST_F(Cli, MaxMemoryCoversTheWholeProcess) {
  json result = Json(3, "check toy --set endless=true --max-memory 64M");
  EXPECT_TRUE(Has(result["incomplete"], "memory"));
#ifndef CQCHECK_SANITIZED
  EXPECT_GT(result["stats"]["depth"], 10);
  EXPECT_LE(result["stats"]["peak_rss_bytes"], 64 << 20);
#endif
  Text(3, "check toy --max-memory 1K");
}

TEST_F(Cli, AFailedWriteIsAnErrorAndLosesNothing) {
  EXPECT_TRUE(Has(Text(2, "check toy >&-"), "cannot write to stdout"));
  EXPECT_EQ(SavedResult()["verdict"], "holds");
  Write("file", "");
  const std::string text = Text(2, "check toy --variant v1 --out file");
  EXPECT_TRUE(Has(text, "cannot write file/result.json"));
  EXPECT_TRUE(Has(text, "1 property is violated"));
  EXPECT_TRUE(Has(text, "expect: acked\n"));
  json result = Json(2, "check toy --out file");
  EXPECT_EQ(result["verdict"], "holds");
  EXPECT_TRUE(result.contains("error"));
}

TEST_F(Cli, MemoryDefaultsToTheLowestCgroupLimit) {
  const uint64_t ram = UsableMemoryBytes(folder_.path());
  Write("proc/self/cgroup", "0::/a/b\n");
  Write("sys/fs/cgroup/a/b/memory.max", "max\n");
  EXPECT_EQ(UsableMemoryBytes(folder_.path()), ram);
  Write("sys/fs/cgroup/a/memory.max", "2000\n");
  EXPECT_EQ(UsableMemoryBytes(folder_.path()), 2000);
  Write("proc/self/cgroup", "5:cpu:/\n4:memory:/container/1\n");
  Write("sys/fs/cgroup/memory/memory.limit_in_bytes", "1000\n");
  EXPECT_EQ(UsableMemoryBytes(folder_.path()), 1000);
}

TEST(Arguments, SizesAndTimes) {
  EXPECT_EQ(ParseSize("64M").value(), 64 << 20);
  EXPECT_EQ(ParseSize("1.5GiB").value(), 3 << 29);
  EXPECT_EQ(ParseSize("2kb").value(), 2048);
  EXPECT_EQ(ParseTime("1h30m").value(), absl::Minutes(90));
  EXPECT_EQ(ParseTime("90").value(), absl::Seconds(90));
  for (const char* bad :
       {"", "0", "-1", "G", "nan", "1e30", "2X", "1,5G", "1h30"}) {
    EXPECT_FALSE(ParseSize(bad).ok()) << bad;
    EXPECT_FALSE(ParseTime(bad).ok()) << bad;
  }
}

}  // namespace
}  // namespace cq
