// Tests that traces are written and read back, also as mail and editors leave
// them, and that bad ones get clear errors.

#include "core/trace_file.h"

#include <sys/resource.h>

#include <csignal>
#include <random>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "gtest/gtest.h"
#include "support/files.h"
#include "support/scratch_folder.h"

namespace cq {
namespace {

namespace fs = std::filesystem;

constexpr char kText[] = R"(cqcheck-trace: 1
model: toy
variant: v5
set: wrs=3 qp_type=rc
without: late-arm-fires
expect: in-order
cause: a completion is skipped, in poll_cq (stale)

post opcode=REG_MR signaled=false
loop:
poll budget=2
)";

Trace Sample() {
  return {
      .model = "toy",
      .settings = {"v5", {{"wrs", "3"}, {"qp_type", "rc"}}, {"late-arm-fires"}},
      .expect = "in-order",
      .cause = "a completion is skipped, in poll_cq (stale)",
      .steps = {{"post", {{"opcode", "REG_MR"}, {"signaled", "false"}}},
                {"poll", {{"budget", "2"}}}},
      .loop_start = 1};
}

std::string Edited(const std::string& from, const std::string& to) {
  return absl::StrReplaceAll(kText, {{from, to}});
}

std::string Utf16(const std::string& ascii, bool little_endian) {
  std::string text = little_endian ? "\xff\xfe" : "\xfe\xff";
  for (const char letter : ascii) {
    text += little_endian ? std::string{letter, 0} : std::string{0, letter};
  }
  return text;
}

TEST(TraceFile, ReadsAndWritesTheSample) {
  EXPECT_EQ(FormatTrace(Sample()), kText);
  const Trace trace = ParseTrace(kText).value();
  EXPECT_EQ(trace, Sample());
  EXPECT_EQ(trace.steps[1].line, 11);
}

TEST(TraceFile, ForgivesEditorsAndMail) {
  const std::string text = kText;
  for (const std::string& variant : {
           Edited("\n", "\r\n"),
           Edited("\n", "\r"),
           Edited("\n", "\r\r\n"),
           "\ufeff" + text,
           Utf16(Edited("\n", "\r\n"), true),
           Utf16(text, false),
           Edited(" ", "\t"),
           Edited(" ", "  "),
           Edited(" ", "\u00a0"),
           Edited(" ", "\xa0"),
           Edited("\n", " \u00a0\t\n"),
           Edited("=", " = "),
           Edited("model:", "Model :"),
           Edited("cqcheck-trace:", "CQCHECK-TRACE:"),
           Edited("loop:", "LOOP:"),
           Edited(" qp_type", "\nset: qp_type"),
           text.substr(0, text.size() - 1),
           "> " + Edited("\n", "\n> "),
           "> > " + Edited("\n", "\r\n> > "),
           "\ufeff>>" + Edited("\n", "\n>>"),
           "    " + Edited("\n", "\n    "),
           "\n# why: see below\n\n" +
               Edited("\nvariant", " # it\n# a=b\nvariant"),
           Edited("false\n", "false# on purpose\n\n"),
       }) {
    const absl::StatusOr<Trace> trace = ParseTrace(variant);
    ASSERT_TRUE(trace.ok()) << variant << trace.status();
    EXPECT_EQ(*trace, Sample()) << variant;
  }
}

TEST(TraceFile, ReadsHoldsAndLists) {
  const Trace trace = ParseTrace(
                          "cqcheck-trace: 1\nmodel: m\nwithout: a, b c\n"
                          "without: d\nexpect: Holds p")
                          .value();
  EXPECT_EQ(trace.settings.without,
            (std::vector<std::string>{"a", "b", "c", "d"}));
  EXPECT_EQ(trace.expect, "p");
  EXPECT_TRUE(trace.expect_holds);
}

TEST(TraceFile, NamesTheLineAndTheFault) {
  const std::pair<std::string, std::string> cases[] = {
      {"", "f:1: not a trace: the file is empty"},
      {"post\n", "f:1: not a trace: it must begin"},
      {Edited("trace: 1", "trace: 2"),
       "f:1: unknown trace version '2'; valid: 1"},
      {Edited("variant", "varient"),
       "f:3: unknown header key 'varient'; valid:"},
      {Edited("variant", "model"), "f:3: a second 'model:'"},
      {Edited("model: toy\n", ""), "f:7: the header ends with no 'model:'"},
      {Edited("toy", "\"toy"), "f:2: a quoted string has no closing"},
      {Edited("toy", "\"toy\" x"), "f:2: text follows"},
      {Edited("wrs=3", "wrs"), "f:4: expected NAME=VALUE at 'wrs'"},
      {Edited("wrs=3", "wrs="), "f:4: expected NAME=VALUE"},
      {Edited("fires", "fires=1"), "f:5: 'without:' takes names"},
      {Edited("in-order", "in order"), "f:6: expected 'expect: PROPERTY'"},
      {Edited("in-order", "holds"), "f:6: expected 'expect: PROPERTY'"},
      {Edited("in-order", "holds in-order"), "f:8: 'cause:' goes only with"},
      {Edited("\n\n", "\n"), "f:8: expected 'key: value', or an empty line"},
      {Edited("\nexpect", "\n\nexpect"), "f:7: 'expect:' is among the steps"},
      {Edited(" signaled", "\nsignaled"), "f:10: a step begins with"},
      {Edited("signaled", "opcode"), "f:9: 'opcode' is given twice"},
      {Edited("loop:\n", "loop: "), "f:10: 'loop:' stands alone"},
      {Edited("\npost", "\n+ post"), "f:9: '+' cannot continue"},
      {Edited(" signaled", " # why\n+ signaled"), "f:10: '+' cannot continue"},
      {Edited(" signaled=false", "\n+ signaled"), "f:9: expected NAME=VALUE"},
      {Edited("loop:", "loop:\nloop:"), "f:11: a second 'loop:'"},
  };
  for (const auto& [text, message] : cases) {
    const absl::Status status = ParseTrace(text, "f").status();
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << text;
    EXPECT_EQ(status.message().substr(0, message.size()), message);
  }
}

std::string OddText(std::mt19937& random) {
  const std::vector<std::string> parts = {"a",
                                          "holds",
                                          "loop:",
                                          " ",
                                          "#",
                                          "=",
                                          "\"",
                                          "\\",
                                          ">",
                                          ":",
                                          ",",
                                          "\n",
                                          "\t",
                                          "\u00a0",
                                          "\xff",
                                          {'\0'},
                                          "+",
                                          "END-OF-TRACE",
                                          "<<'END-OF-TRACE'",
                                          std::string(80, ' '),
                                          std::string(80, 'w')};
  std::string text;
  for (int count = 1 + random() % 4; count > 0; --count) {
    text += parts[random() % parts.size()];
  }
  return text;
}

// A reply that quotes a command which replays `trace`.
std::string Reply(const Trace& trace) {
  const HereDocument input(trace);
  std::string text =
      "Subject: Re: a bug\n\n> cqcheck replay - " + input.operand;
  for (const std::string& line : input.lines) {
    EXPECT_LE(line.size(), 72) << line;
    text += "\r\n> " + line;
  }
  return text + "\r\n\r\nThanks: I see it too.\r\n";
}

TEST(TraceFile, AMailHoldsOneWholeTraceOrIsRefused) {
  const std::string mail = Reply(Sample());
  EXPECT_EQ(ParseTrace(mail).value(), Sample());
  // What a shell passes on if the last line is quoted too.
  EXPECT_EQ(ParseTrace(mail.substr(mail.find(">   cqcheck-trace"))).value(),
            Sample());
  for (size_t size = 0; size < mail.rfind("TRACE") + 5; ++size) {
    EXPECT_FALSE(ParseTrace(mail.substr(0, size)).ok()) << size;
  }
  EXPECT_TRUE(absl::StrContains(ParseTrace(mail + mail).status().message(),
                                "a second trace begins here"));
}

TEST(TraceFile, RefusesWhatWouldTakeTooMuchMemory) {
  std::string steps;
  for (size_t i = 0; i < kMaxTraceItems / 10; ++i) {
    steps += "a b=1 c=1 d=1 e=1 f=1 g=1 h=1 i=1 j=1\n";
  }
  const std::pair<std::string, std::string> cases[] = {
      {std::string(kMaxTraceBytes, '\n'), "f: not a trace: it has more than"},
      {std::string(kMaxTraceLineBytes + 1, 'a'), "f:12: a line may have"},
      {steps, "a trace may have at most 1000000 steps"}};
  for (const auto& [tail, message] : cases) {
    const absl::Status status = ParseTrace(kText + tail, "f").status();
    EXPECT_TRUE(absl::StrContains(status.message(), message)) << status;
  }
  EXPECT_EQ(ParseTrace(kText + std::string(1 << 16, '\n')).value(), Sample());
}

TEST(TraceFile, AnyTextSurvivesWritingAndMailing) {
  std::mt19937 random(1);
  const auto odd = [&] { return OddText(random); };
  for (int round = 0; round < 2000; ++round) {
    const bool holds = round % 2 == 0;
    const Trace trace{odd(),
                      {odd(), {{odd(), odd()}}, {odd(), odd()}},
                      odd(),
                      holds,
                      holds ? "" : odd(),
                      {{odd(), {{odd(), odd()}}}, {odd()}},
                      round % 3};
    const std::string mailed =
        "> " + absl::StrReplaceAll(FormatTrace(trace), {{"\n", " \r\n> "}});
    const absl::StatusOr<Trace> read = ParseTrace(mailed);
    ASSERT_TRUE(read.ok()) << mailed << read.status();
    ASSERT_EQ(*read, trace) << mailed;
    ASSERT_EQ(ParseTrace(Reply(trace)).value(), trace) << Reply(trace);
  }
}

TEST(TraceFile, DamagedTextIsRefusedOrReadStably) {
  std::mt19937 random(2);
  int accepted = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string text = kText;
    const size_t at = random() % text.size();
    const size_t length = random() % 8;
    text.replace(at, length, OddText(random));
    if (const absl::StatusOr<Trace> trace = ParseTrace(text); trace.ok()) {
      ++accepted;
      ASSERT_EQ(ParseTrace(FormatTrace(*trace)).value(), *trace) << text;
    }
  }
  EXPECT_GT(accepted, 100);
  EXPECT_LT(accepted, 1900);
}

TEST(Files, FindsTracesInOrder) {
  const ScratchFolder folder;
  for (const char* name : {"b/1.trace", "a.trace", "notes.txt"}) {
    ASSERT_TRUE(WriteFileAtomically(folder / name, "").ok());
  }
  EXPECT_EQ(FindTraces(folder.path()).value(),
            (std::vector{folder / "a.trace", folder / "b/1.trace"}));
  EXPECT_EQ(FindTraces(folder / "notes.txt").value().size(), 1);
  EXPECT_FALSE(FindTraces(folder / "missing").ok());
}

TEST(Files, AFailedWriteKeepsTheOldFileAndLeavesNoOther) {
  const ScratchFolder folder;
  ASSERT_TRUE(WriteFileAtomically(folder / "file", "old").ok());
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{8, before.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const absl::Status status = WriteFileAtomically(folder / "file", kText);
  setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_FALSE(status.ok());
  EXPECT_EQ(ReadFile(folder / "file").value(), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
}

TEST(Files, WritesThroughALinkAndRefusesWhatItCannotRead) {
  const ScratchFolder folder;
  ASSERT_TRUE(WriteFileAtomically(folder / "file", "old").ok());
  fs::create_symlink("file", folder / "link");
  ASSERT_TRUE(WriteFileAtomically(folder / "link", "new").ok());
  EXPECT_EQ(ReadFile(folder / "file").value(), "new");
  EXPECT_FALSE(ReadFile(folder / "file", 2).ok());
  EXPECT_FALSE(ReadFile(folder.path()).ok());
  EXPECT_FALSE(WriteFileAtomically(folder / "file/below", "").ok());
}

}  // namespace
}  // namespace cq
