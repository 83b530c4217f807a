// Tests which probes a change asks the compiler for. testing/coverage.bash
// tests the compiled marks.

#include "kernel/changes/changed_lines.h"

#include <filesystem>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "support/files.h"
#include "support/scratch_folder.h"

namespace cq::kernel {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::MatchesRegex;

// "LINE: A B | C & D": the line has run if D has, and also C or the first of A
// and B that has machine code.
std::string TextOf(const ChangedLine& line) {
  std::vector<std::string> needs;
  needs.reserve(line.needs.size());
  for (const std::vector<ProbeList>& need : line.needs) {
    needs.push_back(
        absl::StrJoin(need, " | ", [](std::string* out, const ProbeList& list) {
          *out += absl::StrJoin(list.probes, " ");
        }));
  }
  return absl::StrReplaceAll(
      absl::StrCat(line.line, ": ", absl::StrJoin(needs, " & ")),
      {{",start", ""}});
}

// `diff` is a whole file, whose added and deleted lines begin with + and -.
std::vector<std::string> Changes(const std::string& diff) {
  std::string before;
  std::string after;
  for (const absl::string_view line : absl::StrSplit(diff, '\n')) {
    const char sign = line.empty() ? ' ' : line[0];
    const std::string text =
        absl::StrCat(line.substr(sign == '+' || sign == '-'), "\n");
    before += sign == '+' ? "" : text;
    after += sign == '-' ? "" : text;
  }
  const ScratchFolder folder;
  EXPECT_TRUE(WriteFileAtomically(folder / "old", before, Sync::kLater).ok());
  EXPECT_TRUE(WriteFileAtomically(folder / "new", after, Sync::kLater).ok());
  Git git = Git::Open({.cache = folder / "cache"}).value();
  const absl::StatusOr<std::vector<ChangedLine>> changed = FindChangedLines(
      git, folder.path(), {}, {{"a.c", {folder / "old", folder / "new"}}});
  std::vector<std::string> texts;
  for (const ChangedLine& line : changed.value()) {
    texts.push_back(TextOf(line));
  }
  return texts;
}

TEST(ChangedLines, CommentsSpacingAndIncludesAreNoCode) {
  EXPECT_THAT(Changes("+#include <a.h>\n"
                      "void f(void) {\n"
                      "-  g(); /* a */\n"
                      "+\t\tg(); // b\n"
                      "+  /* c(); \n"
                      "+   */\n"
                      "}"),
              IsEmpty());
}

TEST(ChangedLines, AStringIsCode) {
  EXPECT_THAT(Changes("void f(void) {\n-  g(\"/*a\");\n+  g(\"/*b\");\n}"),
              ElementsAre("2: 2 1,entry"));
}

TEST(ChangedLines, WhatFollowsABranchSaysNothingOfIt) {
  for (const std::string head :
       {"if (a)", "while (a)", "list_for_each(a, b)", "if (a) b(); else"}) {
    EXPECT_THAT(Changes("void f(void) {\n  " + head + "\n+    g();\n  h();\n}"),
                ElementsAre(MatchesRegex("3: 3( 3,branch,2)?")));
  }
}

TEST(ChangedLines, WhatPrecedesAJumpSaysNothingOfWhatFollows) {
  EXPECT_THAT(Changes("void f(void) {\n  if (1)\n    return;\n+  g();\n}"),
              ElementsAre("4: 4"));
}

TEST(ChangedLines, WhatFollowsALabelSaysNothingOfWhatPrecedes) {
  EXPECT_THAT(Changes("void f(void) {\n  goto a;\n+  g();\na:\n  h();\n}"),
              ElementsAre("3: 3 4,fall,0"));
}

TEST(ChangedLines, NothingOutsideAnIfdefSpeaksForIt) {
  EXPECT_THAT(Changes("void f(void) {\n#ifdef A\n+  g();\n#endif\n  h();\n}"),
              ElementsAre("3: 3"));
  EXPECT_THAT(Changes("#ifdef A\n+#define B 1\n#endif\nint f() { return B; }"),
              ElementsAre("2: "));
}

TEST(ChangedLines, AStatementSpeaksForItsLinesUpToABranch) {
  EXPECT_THAT(Changes("void f(void) {\n  g(a,\n+    1,\n    b &&\n+    2);\n}"),
              ElementsAre("3: 3 2 3 4 5 1,entry", "5: 5"));
}

TEST(ChangedLines, ACaseIsNotItsNeighbour) {
  EXPECT_THAT(Changes("void f(void) {\n  switch (a) {\n+  default:\n"
                      "  case 1:\n+  case 2:\n    g();\n  }\n}"),
              ElementsAre("3: 2,case,2,2", "5: 2,case,1,2"));
}

TEST(ChangedLines, ADeletedLineRunsWithItsBlock) {
  EXPECT_THAT(Changes("void f(void) {\n  if (a) {\n    g();\n-    h();\n  }\n"
                      "  i();\n-  j();\n  k();\n}"),
              ElementsAre("4: 3 4,branch,2", "6: 6 5 2 1,entry"));
}

TEST(ChangedLines, ABraceGoesWithTheJumpBeforeIt) {
  EXPECT_THAT(Changes("+int f(void) {\n+  return 1;\n+}"),
              ElementsAre("1: 1,entry", "2: 2,jump 1,entry", "3: 2,jump"));
}

TEST(ChangedLines, ADeletedBranchNeverRuns) {
  EXPECT_THAT(Changes("void f(void) {\n  if (a)\n    g();\n-  else\n-    h();\n"
                      "  i();\n}"),
              ElementsAre("4: "));
}

TEST(ChangedLines, ADeletedFunctionCountsOnlyIfNothingElseDoes) {
  EXPECT_THAT(Changes("-void g(void) {}\nint a;\nvoid f(void) {\n-  g();\n}"),
              ElementsAre("3: 2,entry"));
  EXPECT_THAT(Changes("-void g(void) {}\nvoid f(void) {\n}"),
              ElementsAre("1: "));
}

TEST(ChangedLines, AMemberIsNotItsNamesake) {
  EXPECT_THAT(Changes("struct s {\n+  int a __aligned(8), b : 1;\n};\n"
                      "void f(void) {\n  a = 1;\n  p->a = q.b;\n}"),
              ElementsAre("2: 6,struct,s | 6,struct,s"));
}

TEST(ChangedLines, ADeletedMemberDoesNotWaitForItsNamesake) {
  EXPECT_THAT(Changes("struct s {\n-  int a;\n  int b;\n};\n"
                      "void f(void) {\n-  p->a = 1;\n  q->a = 1;\n}"),
              ElementsAre("5: 5 4,entry"));
}

TEST(ChangedLines, AnIncludeGuardIsNoCode) {
  EXPECT_THAT(Changes("+#ifndef A_H\n+#define A_H\n+struct s;\n+#endif"),
              IsEmpty());
}

TEST(ChangedLines, AConstantIsUsedThroughMacros) {
  EXPECT_THAT(Changes("enum {\n+  A = 1,\n};\n#define B A\n"
                      "int f(void) {\n  return B;\n}"),
              ElementsAre("2: 6,jump 5,entry"));
}

TEST(ChangedLines, AUseThatMayBeSkippedNeedsItsWholeLine) {
  EXPECT_THAT(Changes("+#define A 1\nvoid f(void) {\n  g(a && b == A);\n}"),
              ElementsAre("1: 3,whole"));
  EXPECT_THAT(Changes("#define A(a) \\\n  if (a) \\\n+    g(); \\\n\n"
                      "void f(void) {\n  A(b);\n}"),
              ElementsAre("3: 6,whole"));
}

TEST(ChangedLines, AnOperationHasToBeCalled) {
  EXPECT_THAT(Changes("static void g(void) {}\nstruct s ops = {\n"
                      "+  .go = g,\n};\nvoid f(void) {\n  h(&ops);\n}"),
              ElementsAre("3: 6 5,entry & 1,entry"));
}

TEST(ChangedLines, AFileThatIsNotCompiledNeverRuns) {
  const std::vector<ChangedLine> changed = {
      {"b.h", 1, {{{"a.c", {"2,start"}}}}}};
  const auto uses = [&](const std::string& compiled) {
    return MarksOf(changed, {compiled}, {{"cq_line:a.c:2,start:1", 7}})[0]
        .needs[0];
  };
  EXPECT_THAT(uses("b.h"), ElementsAre(ElementsAre(7)));
  EXPECT_THAT(uses("a.c"), IsEmpty());
}

TEST(ChangedLines, AnyTextCanBeRead) {
  const std::string text =
      "struct s { int (*a)(void); } b;\nint f(int a)\n{\n#if A\n if (a) {\n"
      "#else\n if (b) {\n#endif\n do switch (a) case 1: x: return '}'; while "
      "(({ 1; }));\n } else\n ;\n}\n#define B \\\n";
  for (size_t cut = 0; cut < text.size(); ++cut) {
    const SourceLines lines =
        ReadSourceLines(text.substr(0, cut) + "\n}\n" + text.substr(cut + 1));
    for (int number = 1; number <= std::ssize(lines); ++number) {
      if (lines[number - 1].is_in_function()) {
        ProbesOfLine(lines, number);
        ProbesOfGap(lines, number);
      }
    }
  }
  Changes("+void f(void)\n+" + std::string(200'000, '{') + "\n+}");
}

}  // namespace
}  // namespace cq::kernel
