// Reads and applies patches to a made-up tree, with git am as the oracle. Each
// case is a script that prints an input; testing/mails.bash has its commands.

#include "kernel/patches/patches.h"

#include <cstdlib>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kernel/patches/overlay.h"
#include "kernel/patches/patched_tree.h"
#include "kernel/testing/shell.h"
#include "support/files.h"
#include "support/scratch_folder.h"
#include "support/status_macros.h"

namespace cq::kernel {
namespace {

namespace fs = std::filesystem;

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

using Contents = std::map<std::string, std::string>;

Contents ContentsOf(const fs::path& folder) {
  Contents contents;
  for (const fs::path& path : fs::recursive_directory_iterator(folder)) {
    const std::string name = path.lexically_relative(folder);
    if (fs::is_regular_file(path) && !name.starts_with(".git/")) {
      contents[name] = ReadFile(path).value();
    }
  }
  return contents;
}

// Sets a variable of the environment for as long as it lives.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value) : name_(name) {
    if (const char* old = std::getenv(name)) {
      old_ = old;
    }
    setenv(name, value.c_str(), 1);
  }
  ~ScopedVariable() {
    old_ ? setenv(name_, old_->c_str(), 1) : unsetenv(name_);
  }

 private:
  const char* const name_;
  std::optional<std::string> old_;
};

class Patches : public testing::Test {
 protected:
  // `script` runs in the repository, and prints the input or makes ../input.
  void Make(const std::string& script) {
    const Process::Outcome outcome = RunWithMails(
        folder_,
        "make_tree; (\n" + script +
            "\n) >../printed; [[ -e ../input ]] || mv ../printed ../input");
    EXPECT_TRUE(outcome.succeeded) << outcome.output;
  }

  bool GitAm() {
    return RunWithMails(folder_, "cd repo; run_git_am").succeeded;
  }

  absl::Status Apply(const std::vector<std::string>& names = {"input"}) {
    patched_tree_.emplace(tree_, CompileOptions{.cache = cache_});
    std::vector<std::string> paths;
    paths.reserve(names.size());
    for (const std::string& name : names) {
      paths.push_back(folder_ / name);
    }
    CQ_ASSIGN_OR_RETURN(inputs_, patched_tree_->Read(paths));
    CQ_RETURN_IF_ERROR(patched_tree_->Apply(inputs_));
    patched_ = revisions().Files(revisions().last());
    return absl::OkStatus();
  }

  const Revisions& revisions() { return patched_tree_->revisions(); }

  // The tree as a compiler would see it.
  Contents Patched() {
    const fs::path view = folder_ / "view";
    Overlay overlay(patched_, view);
    Contents contents = ContentsOf(tree_);
    for (const auto& [name, file] : patched_) {
      contents[name];
    }
    for (auto entry = contents.begin(); entry != contents.end();) {
      const fs::path path = tree_ / entry->first;
      const Overlay::Entry* patched = overlay.Resolve(
          patched_.contains(entry->first) ? view / entry->first : path);
      const absl::StatusOr<std::string> text =
          ReadFile(patched != nullptr ? patched->second.copy : path);
      entry->second = text.value_or("");
      entry = text.ok() ? std::next(entry) : contents.erase(entry);
    }
    return contents;
  }

  void ExpectSameAsRepository() {
    const Contents before = ContentsOf(tree_);
    ASSERT_EQ(Apply(), absl::OkStatus());
    EXPECT_EQ(Patched(), ContentsOf(folder_ / "repo"));
    EXPECT_EQ(ContentsOf(tree_), before);
  }

  std::string Subjects() {
    std::string subjects;
    for (const Patch& patch : inputs_.at(0).patches) {
      absl::StrAppend(&subjects, patch.mail.subject, "\n");
    }
    return subjects;
  }

  std::string Error() { return std::string(Apply().message()); }

  const ScratchFolder folder_;
  fs::path tree_ = folder_ / "tree";
  fs::path cache_ = folder_ / "my 'cache'";
  std::optional<PatchedTree> patched_tree_;
  std::vector<Series> inputs_;
  PatchedFiles patched_;
};

struct Case {
  const char* name;
  const char* script;
  const char* error = "";
};

class PatchCases : public Patches, public testing::WithParamInterface<Case> {
 protected:
  void SetUp() override { Make(GetParam().script); }
};

std::string CaseName(const testing::TestParamInfo<Case>& info) {
  return info.param.name;
}

using GitAmApplies = PatchCases;

TEST_P(GitAmApplies, AndWeGetTheSameFilesAndSubjects) {
  ASSERT_TRUE(GitAm());
  ASSERT_NO_FATAL_FAILURE(ExpectSameAsRepository());
  EXPECT_EQ(Subjects(), ReadFile(folder_ / "subjects").value());
}

constexpr Case kApplied[] = {
    {"OneFileTwice", "change 3; change 4; series --cover-letter"},
    {"UnnumberedCover", "change 3; series --cover-letter -N"},
    {"Crlf", R"(change 3; change 4; series --cover-letter | sed 's/$/\r/')"},
    {"Base64AmongOthers",
     "change 3; last; change 4; git diff @^ | in_base64 '[PATCH 2/3] b'; "
     "change 5; last"},
    {"QuotedPrintable", "change 3; git diff base | in_quoted_printable q"},
    {"Attachment", "change 3; last --attach"},
    {"Base64Attachment",
     "change 3; git diff base | base64 | attached a text/x-patch base64"},
    {"Flowed",
     "change 3; git diff base | sed 's/^ /  /; s/^+int /&\\n/' | "
     "mail f 'Content-Type: text/plain; format=flowed'"},
    {"EncodedSubject",
     "change 3; git diff base | mail $'=?ISO-8859-1?Q?caf=E9?=\\n au lait'"},
    {"NoFromLine", "change 3; last | sed 1d"},
    {"IndentedInMessage",
     "change 3; quoted=$(git diff base | sed 's/^/    /'); "
     "git reset -q --hard base; change 15; "
     "git commit -q --amend -m Title -m \"$quoted\"; last"},
    {"Interdiff",
     "change 3; git tag v1; change 15; git reset -q --soft base; "
     "commit v2; last -v2 --interdiff=v1"},
    {"RangeDiff",
     "change 3; git tag v1; change 4; git reset -q --soft base; commit v2; "
     "series -v2 --cover-letter --range-diff=v1 --creation-factor=999"},
    {"QuotingReply",
     "change 3; last; last | sed 's/^/> /' | mail 'Re: [PATCH] Change 3'; "
     "change 4; last"},
    {"IndentedReply",
     "change 3; last; change 4; git diff @^ | sed 's/^/  /' | "
     "mail '[list] RE: [PATCH] Change 3'"},
    {"ReplyWithADiff",
     "change 3; last; change 4; git diff @^ | mail 'Re: [PATCH] Change 3'"},
    {"Maildir",
     "mkdir -p ../input/{cur,new,tmp}; change 3; last >../input/cur/9; "
     "change 4; last | sed 1d >../input/cur/10; "
     "change 5; git diff @^ | in_base64 b >../input/new/1; "
     "echo junk | tee ../input/tmp/1 >../input/cur/.hidden"},
    {"Offset", "sed -i 1,2d src/a.c; commit cut; change 10; last"},
    {"Rename",
     "change 3; git mv src/a.c c.c; change 4 c.c; change 5 c.c; "
     "series"},
    {"PureRename", "git mv src/a.c src/c.c; commit move; last"},
    {"Swap",
     "git mv src/a.c t; commit 1; git mv src/b.c src/a.c; commit 2; "
     "git mv t src/b.c; commit 3; series"},
    {"Copy", "cp src/a.c c.c; change 3 c.c; last -C --find-copies-harder"},
    {"NewAndDeleted",
     "git rm -q src/b.c; mkdir n; echo x >n/x.c; : >empty; "
     "commit files; echo y >src/b.c; commit back; series"},
    {"FileBecomesFolder",
     "rm src/b.c; mkdir src/b.c; echo x >src/b.c/x; "
     "commit folder; last"},
    {"Mode", "chmod +x src/a.c; commit mode; change 3; series"},
    {"Binary", R"(printf '\0\1' >blob; commit 1; printf '\0\2' >blob; )"
               "commit 2; series"},
    {"OddNames", R"(echo x >'a b.c'; echo y >$'\303\251\t".c'; commit 1; )"
                 "git mv 'a b.c' 'c d.c'; commit 2; series"},
    {"NoFinalNewline", "printf x >>src/a.c; commit end; last"},
    {"LinkedHeader", "echo x >>include/h.h; commit header; last"},
    {"NewLink", "ln -s ../src/b.c include/b.h; commit link; last"},
    {"ChangedLink", "ln -sf ../src/a.c include/link.h; change 3; last"},
};
INSTANTIATE_TEST_SUITE_P(, GitAmApplies, testing::ValuesIn(kApplied), CaseName);

using GitAmFails = PatchCases;

TEST_P(GitAmFails, AndSoDoWe) {
  EXPECT_FALSE(GitAm());
  EXPECT_THAT(Error(), AllOf(HasSubstr("input"), HasSubstr(GetParam().error)));
  EXPECT_FALSE(fs::exists(folder_ / "x"));
}

constexpr Case kFailed[] = {
    {"Stale", "change 15; last; change 3; change 4; last",
     "at mail 2, \"[PATCH] Change 4\""},
    {"Twice", "change 3; last; last", "src/a.c"},
    {"OutOfOrder", "change 3; change 4; last; last @^", "mail 1"},
    {"MissingFile", "echo x >c.c; commit 1; echo y >c.c; commit 2; last",
     "c.c"},
    {"ExistingFile",
     "git rm -q src/b.c; commit 1; echo y >src/b.c; commit 2; last",
     "src/b.c: already exists"},
    {"Wrapped", "change 3; last | sed 's/^ int a2 /&\\n/'", "is damaged"},
    {"CutOff", "change 3; last | sed '/^+int/,$d'", "is damaged"},
    {"InterdiffInCover",
     "change 3; git tag v1; change 15; git reset -q --soft base; commit v2; "
     "series -v2 --cover-letter --interdiff=v1",
     "The cover letter holds a diff"},
    {"Parent", "echo x >x; commit x; last | sed 's,\\([ab]\\)/x,\\1/../x,g'",
     "../x, which is outside the tree"},
    {"RenameFromOutside",
     "git mv src/a.c c.c; commit 1; last | sed \"s,from src,from $PWD/src,\"",
     "outside the tree"},
    {"ThroughANewLink",
     "ln -s \"${PWD%/*}\" up; commit 1; last; rm up; commit 2; mkdir up; "
     "echo x >up/x; commit 3; last",
     "beyond a symbolic link"},
    {"IntoTheRepository",
     "echo x >x; commit x; last | sed 's,\\([ab]\\)/x,\\1/.git/x,g'",
     "invalid path"},
    {"Compressed", "change 3; last | gzip", "is compressed"},
    {"Empty", ":", "holds no unified diff"},
};
INSTANTIATE_TEST_SUITE_P(, GitAmFails, testing::ValuesIn(kFailed), CaseName);

using GitAmLosesAPatch = PatchCases;

TEST_P(GitAmLosesAPatch, SoWeRefuse) {
  ASSERT_TRUE(GitAm());
  EXPECT_THAT(ContentsOf(folder_ / "repo")["src/a.c"], HasSubstr("a15 = 0"));
  EXPECT_THAT(Error(), HasSubstr(GetParam().error));
}

constexpr Case kLost[] = {
    {"Indented",
     "change 3; last; change 15; git diff @^ | sed 's/^/ /' | mail Fix",
     "input, mail 2, \"Fix\": it looks like a patch"},
    {"Compressed",
     "change 3; last; change 15; git diff @^ | gzip | base64 | "
     "attached '[PATCH 10/10] z' application/gzip base64",
     "mail 2, \"[PATCH 10/10] z\": it looks like a patch"},
    {"Forwarded",
     "change 3; last; change 15; git diff @^ | in_base64 b | sed 1d | "
     "attached 'Re: x' message/rfc822 7bit",
     "mail 2, \"Re: x\": it encloses a mail"},
    {"JoinedWithoutFromLines",
     "change 3; last | sed 1d; change 15; git diff @^ | in_base64 b",
     "it encloses a mail"},
    {"MboxInMaildir",
     "mkdir -p ../input/cur; change 3; change 15; series >../input/cur/1",
     "holds several mails"},
    {"FolderOfPatches", "change 15; git format-patch -q -o ../input base",
     "is a folder with no mail"},
};
INSTANTIATE_TEST_SUITE_P(, GitAmLosesAPatch, testing::ValuesIn(kLost),
                         CaseName);

using OtherForms = PatchCases;

TEST_P(OtherForms, GiveTheAuthorsFiles) { ExpectSameAsRepository(); }

constexpr Case kOthers[] = {
    {"GitDiff", "change 3; git mv src/b.c c.c; commit 2; git diff base"},
    {"GitShow", "change 3; git show"},
    {"DiffU", "change 3; cd ..; diff -u tree/src/a.c repo/src/a.c || :"},
    {"DiffRuN",
     "change 3; rm src/b.c; echo x >c.c; cd ..; "
     "diff -ruN -x .git tree repo || :"},
    {"Quilt",
     "change 3; printf 'Index: a/src/a.c\\n=====\\n'; "
     "git diff base | sed 1,2d"},
    {"JoinedDiffs", "change 3; git diff @^; change 4; git diff @^"},
    {"NoContext", "sed -i '5a int x;' src/a.c; git diff -U0"},
    {"CrlfDiff", R"(change 3; git diff base | sed 's/$/\r/')"},
    {"DiffOfCrlfFile", "sed -i s/two/2/ dos.txt; git diff"},
    {"ByteOrderMark", R"(change 3; printf '\xef\xbb\xbf'; last; change 4; )"
                      "git diff @^ | in_base64 b"},
    {"LostLastNewline", "change 3; printf %s \"$(git diff base)\""},
    {"NoAuthor", "change 3; printf 'Subject: x\\n\\n---\\n'; git diff base"},
    {"CoverWithDashes",
     "printf 'Hello\\n---\\n a.c | 2\\n' | "
     "mail '[PATCH v2 00/10] c'; change 3; last"},
    {"Mercurial",
     "change 3; printf '# HG changeset patch\\n# User T\\nx\\n\\n'; "
     "git diff base"},
    {"StGitSeries",
     "echo '# This series applies on GIT commit 0'; for n in 3 4; do "
     "change $n; echo p$n; { printf 'x\\n\\nFrom: T\\n\\n'; git diff @^; } "
     ">../p$n; done"},
};
INSTANTIATE_TEST_SUITE_P(, OtherForms, testing::ValuesIn(kOthers), CaseName);

TEST_F(Patches, ScissorsChooseTheSubject) {
  Make(
      "change 3; { echo 'Try this.'; echo '-- >8 --'; last | sed 1d; } | "
      "mail 'Re: a bug'");
  ASSERT_TRUE(GitAm());
  ExpectSameAsRepository();
  EXPECT_EQ(Subjects(), "[PATCH] Change 3\n");
}

TEST_F(Patches, ListsTheMailsThatItSkips) {
  Make(
      "echo c | mail '[PATCH 0/1] c'; change 3; last; "
      "echo ok | mail $'Re: \\e[2J'");
  ASSERT_EQ(Apply(), absl::OkStatus());
  ASSERT_EQ(inputs_[0].skipped.size(), 2);
  EXPECT_EQ(NameOf(inputs_[0].skipped[0]), "mail 1, \"[PATCH 0/1] c\"");
  EXPECT_EQ(inputs_[0].patches[0].mail.number, 2);
  EXPECT_EQ(NameOf(inputs_[0].skipped[1]), "mail 3, \"Re:  [2J\"");
}

TEST_F(Patches, RefusesAWholeArchive) {
  Make("yes 'From t Mon Sep 17 00:00:00 2001' | head -n 5001");
  EXPECT_THAT(Error(), HasSubstr("more than 5000 mails"));
}

TEST_F(Patches, IgnoresTheUsersSettings) {
  Make(R"(printf '[core]\nautocrlf\n' >../.gitconfig; mkdir ../git
          echo '* text eol=crlf' >../git/attributes
          change 3; last)");
  const ScopedVariable home("HOME", folder_.path());
  const ScopedVariable xdg("XDG_CONFIG_HOME", folder_.path());
  const ScopedVariable global("GIT_CONFIG_GLOBAL", folder_ / ".gitconfig");
  const ScopedVariable given("GIT_CONFIG_PARAMETERS", "'core.autocrlf=true'");
  const ScopedVariable directory("GIT_DIR", folder_ / "repo/.git");
  const ScopedVariable work_tree("GIT_WORK_TREE", folder_.path());
  ExpectSameAsRepository();
}

TEST_F(Patches, IgnoresARepositoryAroundTheTreeAndTheCache) {
  Make("change 3; last; git init -q ..; git -C .. config core.autocrlf true");
  ExpectSameAsRepository();
}

TEST_F(Patches, FollowsLinksToTheTreeAndTheCache) {
  Make(
      "change 3; last; cd ..; mv tree/src .; ln -s ../src tree; "
      "ln -s tree tree-link; mkdir cache; ln -s cache cache-link");
  tree_ = folder_ / "tree-link";
  cache_ = folder_ / "cache-link";
  ASSERT_EQ(Apply(), absl::OkStatus());
  EXPECT_THAT(Patched()["src/a.c"], HasSubstr("a3 = 1"));
  EXPECT_THAT(ContentsOf(folder_ / "src")["a.c"], HasSubstr("a3 = 0"));
}

TEST_F(Patches, SomeInputMustChangeACompiledFile) {
  Make("change 3; change 3 src/b.c; series; change 4 src/b.c; last >../more");
  ASSERT_EQ(Apply({"input", "more"}), absl::OkStatus());
  EXPECT_THAT(UncompiledChanges(inputs_, revisions(), {"src/a.c"}).value(),
              ElementsAre("src/b.c"));
  EXPECT_THAT(
      std::string(
          UncompiledChanges(inputs_, revisions(), {"c.c"}).status().message()),
      AllOf(HasSubstr("the series changes nothing that is checked"),
            HasSubstr("mail 1, \"[PATCH] Change 4\": src/b.c")));
}

TEST_F(Patches, CopyingAFileDoesNotChangeIt) {
  Make("cp src/a.c c.c; commit copy; last -C --find-copies-harder");
  ASSERT_EQ(Apply(), absl::OkStatus());
  EXPECT_FALSE(UncompiledChanges(inputs_, revisions(), {"src/a.c"}).ok());
}

TEST_F(Patches, AChangeIsCompiledUnderItsFilesLaterName) {
  Make("change 3; last; git mv src/a.c c.c; commit move; last >../more");
  ASSERT_EQ(Apply({"input", "more"}), absl::OkStatus());
  EXPECT_THAT(UncompiledChanges(inputs_, revisions(), {"c.c"}).value(),
              IsEmpty());
}

}  // namespace
}  // namespace cq::kernel
