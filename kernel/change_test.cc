// Reads series and ranges on a made-up kernel, with made-up harnesses. Nothing
// is compiled. testing/mails.bash has the scripts' commands.

#include "kernel/change.h"

#include <unistd.h>

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kernel/compile/includes.h"
#include "kernel/compile/sources.h"
#include "kernel/patches/patched_tree.h"
#include "kernel/patches/renames.h"
#include "kernel/testing/shell.h"
#include "support/files.h"
#include "support/scratch_folder.h"

namespace cq::kernel {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::MatchesRegex;

class ChangeTest : public testing::Test {
 protected:
  // `script` runs in repo/, and what it prints is the file `input`.
  void Make(const std::string& script) {
    const Process::Outcome outcome =
        RunWithMails(folder_, "make_kernel; (\n" + script + "\n) >../input");
    ASSERT_TRUE(outcome.succeeded) << outcome.output;
  }

  absl::StatusOr<std::unique_ptr<Change>> Try(
      const std::string& tree, const std::vector<std::string>& inputs,
      const std::vector<std::string>& base = {}) {
    return Change::Read({folder_ / tree, base, inputs, folder_ / "kept"},
                        folder_ / "headers", {.cache = folder_ / "cache"});
  }
  std::unique_ptr<Change> Mailed() { return Try("tree", {input_}).value(); }
  std::unique_ptr<Change> Range(const std::string& range) {
    return Try("repo", {range}).value();
  }
  std::string Refusal(const std::string& tree, const std::string& input) {
    return std::string(Try(tree, {input}).status().message());
  }

  const Revisions& Applied(const std::string& tree, const std::string& input) {
    tree_ = std::make_unique<PatchedTree>(
        folder_ / tree, CompileOptions{.cache = folder_ / "cache"});
    EXPECT_EQ(tree_->Apply(tree_->Read({input}).value()), absl::OkStatus());
    return tree_->revisions();
  }

  const ScratchFolder folder_;
  const std::string input_ = folder_ / "input";
  std::unique_ptr<PatchedTree> tree_;
};

// "FILE: -3 +3", for each hunk.
std::vector<std::string> ChangedNumbers(const Change& change) {
  std::vector<std::string> hunks;
  for (const PatchDiff& patch : change.patches()) {
    for (const Hunk& hunk : patch.hunks) {
      hunks.push_back(hunk.file + ":");
      for (const DiffLine& line : hunk.lines) {
        if (line.sign != ' ') {
          absl::StrAppend(&hunks.back(), " ", std::string(1, line.sign),
                          line.line);
        }
      }
    }
  }
  return hunks;
}

TEST_F(ChangeTest, NumbersLinesAsAfterTheWholeSeries) {
  Make(
      "sed -i 1,2d src/a.c; commit 'Not mailed'; git tag -f base >&2; "
      "change 8; sed -i 14d src/a.c; commit Delete; git mv src/a.c src/c.c; "
      "sed -i '4a int added;' src/c.c; commit Move; series");
  const std::unique_ptr<Change> change = Mailed();
  EXPECT_THAT(ChangedNumbers(*change),
              ElementsAre("src/c.c: -11 +11", "src/c.c: -17", "src/c.c: +7"));
  EXPECT_EQ(change->patches()[0].subject, "[PATCH 1/3] Change 8");
  EXPECT_EQ(change->patches()[0].author, "Tester <t@example.com>");
  EXPECT_THAT(change->patches()[0].date, HasSubstr(":"));
  EXPECT_THAT(change->changed_files(), ElementsAre("src/a.c", "src/c.c"));
  EXPECT_THAT(change->removed_names(), ElementsAre("a16"));
  EXPECT_THAT(change->added_names(), ElementsAre("added"));
  EXPECT_EQ(change->kernel_version(), "6.12.5");
}

TEST_F(ChangeTest, TellsThePlainDiffsOfSeveralFilesApart) {
  Make("change 3; change 9 src/b.c; cd ..; diff -ru -x .git tree repo || :");
  EXPECT_THAT(ChangedNumbers(*Mailed()),
              ElementsAre("src/a.c: -3 +3", "src/b.c: -9 +9"));
}

TEST_F(ChangeTest, OrdersPatchFilesAndSkipsTheirCoverLetter) {
  Make(
      "change 3; change 4; git format-patch -q -o .. --cover-letter "
      "--interdiff=base --numbered-files base");
  EXPECT_THAT(Try("tree", {folder_ / "2", folder_ / "0", folder_ / "1"})
                  .value()
                  ->inputs(),
              ElementsAre(folder_ / "1", folder_ / "2"));
}

TEST_F(ChangeTest, DoesNotReviewTheBasePatches) {
  Make("change 3; last >../first; change 4 src/b.c; last");
  const auto change = Try("tree", {input_}, {folder_ / "first"}).value();
  EXPECT_THAT(change->changed_files(), ElementsAre("src/b.c"));
  EXPECT_THAT(change->PatchedText("src/a.c"), HasSubstr("a3 = 1"));
}

TEST_F(ChangeTest, KeepsACopyOfAPipe) {
  Make("change 3; last");
  const std::string mail = ReadFile(input_).value();
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  ASSERT_EQ(WriteAll(ends[1], mail, "pipe"), absl::OkStatus());
  close(ends[1]);
  const std::string kept =
      Try("tree", {absl::StrCat("/dev/fd/", ends[0])}).value()->inputs().at(0);
  close(ends[0]);
  EXPECT_THAT(kept, MatchesRegex(".*/kept/series-[0-9a-f]+.mbox"));
  EXPECT_EQ(ReadFile(kept).value(), mail);
}

TEST_F(ChangeTest, SaysThatASeriesIsAlreadyApplied) {
  Make("change 3; change 4; series");
  EXPECT_THAT(Refusal("repo", input_), HasSubstr("it is already applied"));
}

TEST_F(ChangeTest, ARangeIgnoresTheWorkTreeAndTheSettings) {
  Make(R"(change 3; echo new >src/new.c; commit New; git tag end
          git checkout -qb other base; git rm -q include/h.h; change 5 src/b.c
          echo untracked >src/new.c; echo dirty >>src/a.c
          git update-index --assume-unchanged include/deep.h
          echo hidden >include/deep.h; touch Makefile
          git config diff.noprefix true; git config diff.external false
          git config core.fsmonitor 'touch ../ran'
          find .git -type f -exec cksum {} + >../before)");
  for (const char* range : {"base..end", "other..end", "...end"}) {
    const std::unique_ptr<Change> change = Range(range);
    EXPECT_THAT(ChangedNumbers(*change),
                ElementsAre("src/a.c: -3 +3", "src/new.c: +1"));
    EXPECT_EQ(change->patches()[1].subject, "[PATCH 2/2] New");
    EXPECT_EQ(change->PatchedText("src/new.c"), "new\n");
    for (const std::string file :
         {"src/b.c", "include/h.h", "include/deep.h"}) {
      EXPECT_EQ(change->PatchedText(file),
                ReadFile(folder_ / ("tree/" + file)).value());
    }
    EXPECT_THAT(change->inputs(),
                ElementsAre(MatchesRegex("[0-9a-f]{12}[.][.][0-9a-f]{12}")));
  }
  EXPECT_TRUE(RunWithMails(folder_,
                           "cd repo; [[ ! -e ../ran ]]; find .git -type f "
                           "-exec cksum {} + | cmp - ../before")
                  .succeeded);
}

TEST_F(ChangeTest, TheOptionsOfARangesBaseGiveThatBase) {
  Make("change 3; git worktree add -q ../linked; change 4");
  EXPECT_THAT(Applied("linked", "base..").Text("src/a.c", 1),
              AllOf(HasSubstr("a3 = 1"), HasSubstr("a4 = 0")));
  const Revisions& base = Applied("linked", tree_->OptionsFor(0).at(3));
  EXPECT_EQ(base.last(), 0);
  EXPECT_THAT(base.Text("src/a.c", 0), HasSubstr("a3 = 0"));
}

TEST_F(ChangeTest, LeavesOutAMergeOnlyIfItAddsNothing) {
  Make(R"(change 3; git tag side; git checkout -q base; change 15
          git merge -q --no-edit side >&2; git tag clean
          sed -i 9d src/b.c; git commit -qa --amend --no-edit)");
  EXPECT_EQ(Range("base..clean")->patches().size(), 2);
  EXPECT_THAT(Refusal("repo", "base.."), HasSubstr("it has a merge"));
}

TEST_F(ChangeTest, RefusesABadRange) {
  Make("change 3; git tag old; sed -i s/12/13/ Makefile; commit 6.13");
  EXPECT_THAT(Refusal("repo", "HEAD..HEAD"), HasSubstr("range is empty"));
  EXPECT_THAT(Refusal("repo", "--all..HEAD"),
              HasSubstr("--all is an unknown revision"));
  EXPECT_THAT(Refusal("repo", "base..old"),
              AllOf(HasSubstr("base is Linux 6.12.5"), HasSubstr("6.13.5")));
  EXPECT_THAT(Refusal("tree", "base..old"),
              HasSubstr("not the top of a git repository"));
  EXPECT_THAT(Refusal("repo", "../missing"), HasSubstr("cannot read"));
}

TEST_F(ChangeTest, ChoosesTheHarnessesThatReadAChangedFile) {
  Make(R"(for file in src/a.c src/b.c src/part.c include/deep.h dos.txt; do
            echo '// x' >>$file; commit $file; git tag "${file##*/}"
          done)");
  const auto chosen = [&](const std::string& tag) {
    return Range(tag + "^.." + tag)->ChooseHarnesses().value();
  };
  EXPECT_THAT(chosen("a.c"), ElementsAre("first"));
  EXPECT_THAT(chosen("b.c"), ElementsAre("second"));
  EXPECT_THAT(chosen("part.c"), ElementsAre("second"));
  EXPECT_THAT(chosen("deep.h"), ElementsAre("second"));
  EXPECT_THAT(chosen("dos.txt"), IsEmpty());
}

TEST_F(ChangeTest, AnIncludeThatMayNotCountIsFollowedToo) {
  Make(R"(mkdir include/asm-generic; echo >include/asm-generic/bits.h
          printf '%s\n' '#ifdef A' '#  include <link.h>' '#endif' \
            '#include <asm/bits.h>' >src/a.c; commit Includes; last)");
  const FilesRead read =
      IncludeScanner(Applied("tree", input_), 1, folder_ / "headers")
          .Scan({"src/a.c"});
  EXPECT_THAT(read.surely, testing::Contains("include/asm-generic/bits.h"));
  EXPECT_THAT(read.perhaps, ElementsAre("include/h.h", "include/link.h"));
}

TEST_F(ChangeTest, AHarnessFollowsOnlyNamesThatAreGone) {
  Make(R"(echo 'a3 a30 a9 "include/deep.h"' >../mine.c
          sed -i 's/a3 /three /; s/a9 /nine /' src/a.c; echo 'int a9;' >>src/b.c
          git mv include/deep.h include/low.h; commit Rename; last)");
  const Revisions& revisions = Applied("tree", input_);
  const std::string harness = folder_ / "mine.c";
  const PatchedFiles copies =
      FollowRenames(*tree_->git().value(), revisions, 1, folder_ / "headers",
                    {harness, "src/a.c", "src/b.c"})
          .value();
  EXPECT_EQ(ReadFile(copies.at(harness).copy).value(),
            "three a30 a9 \"include/low.h\"\n");
}

TEST_F(ChangeTest, SourcesFollowTheSeries) {
  Make(R"(git mv src/a.c src/c.c; git rm -q src/b.c
          for name in needed spare unlisted; do
            echo "void $name(void) {}" >src/$name.c
          done
          echo 'driver-y := c.o needed.o' >src/Makefile; commit Files; last
          echo 'driver-y += spare.o' >>src/Makefile; commit Spare; last)");
  const Revisions& revisions = Applied("tree", input_);
  Recipe recipe{.sources = {"src/a.c", "src/b.c"},
                .externs = {{"src/a.c", {"a1"}}}};
  ASSERT_EQ(FollowSources("harness.c", revisions, 2, recipe), absl::OkStatus());
  EXPECT_TRUE(AddNewSources(revisions, 2, {"needed", "unlisted"}, recipe));
  EXPECT_THAT(recipe.sources, ElementsAre("src/c.c", "src/needed.c"));
  EXPECT_THAT(recipe.externs["src/c.c"], ElementsAre("a1"));
  const std::set<std::string> built = {"src/a.c", "src/b.c", "src/c.c",
                                       "src/needed.c"};
  EXPECT_TRUE(OnlyListsSources("src/Makefile", revisions, 0, 1, built));
  EXPECT_FALSE(OnlyListsSources("src/Makefile", revisions, 0, 2, built));
}

}  // namespace
}  // namespace cq::kernel
