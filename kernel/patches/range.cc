#include "kernel/patches/range.h"

#include <algorithm>
#include <system_error>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "kernel/compile/tree.h"
#include "kernel/patches/patches.h"
#include "kernel/patches/repository.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace cq::kernel {
namespace {

namespace fs = std::filesystem;

class RangeReader {
 public:
  RangeReader(Git& git, const fs::path& root, const std::string& input)
      : git_(git), root_(root), repository_(git, root), series_{input} {}

  absl::StatusOr<Series> Read() && {
    if (!repository_.Exists()) {
      return Refusal(absl::StrCat(
          "there is no such file, and ", root_.native(),
          " is not the top of a git repository\nGive a range only with a "
          "checkout. Patch files work on any tree."));
    }
    absl::string_view input = series_.input;
    const bool is_only_base = absl::ConsumeSuffix(&input, kOnlyBase);
    const size_t dots = std::min(input.find(".."), input.size());
    absl::string_view right = absl::StripPrefix(input.substr(dots), "..");
    absl::ConsumePrefix(&right, ".");
    CQ_ASSIGN_OR_RETURN(const std::string left, Commit(input.substr(0, dots)));
    CQ_ASSIGN_OR_RETURN(const std::string last,
                        is_only_base ? left : Commit(right));
    const std::string base =
        repository_.Line({"merge-base", left, last}).value_or("");
    if (base.empty()) {
      return Refusal(
          "its ends have no commit in common\nIn a shallow clone, fetch more "
          "history with git fetch --deepen.");
    }
    CQ_RETURN_IF_ERROR(RequireSameVersion(base));
    CQ_ASSIGN_OR_RETURN(series_.base_commit, Abbreviated(base));
    CQ_ASSIGN_OR_RETURN(series_.last_commit, Abbreviated(last));
    series_.lasting_name =
        series_.base_commit +
        (is_only_base ? kOnlyBase : ".." + series_.last_commit);
    if (!is_only_base) {
      CQ_RETURN_IF_ERROR(AddCommits(base + ".." + last));
    }
    return std::move(series_);
  }

 private:
  absl::Status Refusal(const std::string& reason) const {
    return absl::InvalidArgumentError(series_.input + ": " + reason);
  }

  absl::StatusOr<std::string> Commit(absl::string_view revision) {
    const std::string name(revision.empty() ? "HEAD" : revision);
    absl::StatusOr<std::string> commit = repository_.Line(
        {"rev-parse", "--verify", "--end-of-options", name + "^{commit}"});
    if (absl::IsInvalidArgument(commit.status())) {
      return Refusal(absl::StrCat("there is no such file, and ", name,
                                  " is an unknown revision in ",
                                  root_.native()));
    }
    return commit;
  }

  absl::StatusOr<std::string> Abbreviated(const std::string& commit) {
    return repository_.Line({"rev-parse", "--short=12", commit});
  }

  // The generated headers and the compiler's flags come from the work tree.
  absl::Status RequireSameVersion(const std::string& base) {
    const KernelVersion ours =
        VersionIn(ReadFile(root_ / "Makefile").value_or(""));
    const KernelVersion theirs = VersionIn(
        repository_.Run({"cat-file", "blob", base + ":Makefile"}).value_or(""));
    if (ours.series == theirs.series) {
      return absl::OkStatus();
    }
    return Refusal(absl::StrCat(
        "its base is ",
        theirs.text.empty() ? "no kernel" : "Linux " + theirs.text, ", but ",
        root_.native(), " has ", ours.text,
        " checked out\nCheck out either end of the range, or add a work tree "
        "for it with git worktree."));
  }

  absl::Status AddCommits(const std::string& range) {
    CQ_ASSIGN_OR_RETURN(
        const std::string log,
        repository_.Run(
            {"rev-list", "--reverse", "--topo-order", "--encoding=UTF-8",
             "--no-commit-header", absl::StrCat("--max-count=", kMostMails + 1),
             "--format=%H%x00%P%x00%s%x00%an <%ae>%x00%aD", range, "--"}));
    const Words commits = absl::StrSplit(log, '\n', absl::SkipEmpty());
    if (commits.size() > kMostMails) {
      return Refusal(absl::StrCat("it has more than ", kMostMails,
                                  " commits\nGive those of one series."));
    }
    std::string merge;
    for (const std::string& commit : commits) {
      Words fields = absl::StrSplit(commit, '\0');
      fields.resize(5);
      for (std::string& field : fields) {
        std::ranges::replace_if(field, absl::ascii_iscntrl, ' ');
      }
      if (absl::StrContains(fields[1], ' ')) {
        merge = fields[0].substr(0, 12);
        continue;
      }
      CQ_ASSIGN_OR_RETURN(
          std::string diff,
          repository_.Run({"diff-tree", "-p", "-M", "--binary", "--root",
                           "--no-commit-id", "--ignore-submodules", fields[0],
                           "--"}));
      if (!diff.empty()) {
        const int number = static_cast<int>(series_.patches.size()) + 1;
        series_.patches.push_back(
            {{number, fields[2], fields[3], fields[4]}, std::move(diff)});
      }
    }
    const size_t count = series_.patches.size();
    for (Patch& patch : series_.patches) {
      patch.mail.subject.insert(
          0, count == 1 ? "[PATCH] "
                        : absl::StrCat("[PATCH ", patch.mail.number, "/", count,
                                       "] "));
    }
    if (!merge.empty()) {
      CQ_RETURN_IF_ERROR(RequireLinear(merge));
    }
    if (count == 0) {
      return Refusal(
          "the range is empty: it has no commit that changes a file\nThe base "
          "comes first, as in origin/master..HEAD.");
    }
    return absl::OkStatus();
  }

  // A merge can be left out only if the other commits give the same files.
  absl::Status RequireLinear(const std::string& merge) {
    const std::string& base = series_.base_commit;
    const std::string& last = series_.last_commit;
    Revisions ours{.root = root_};
    Revisions theirs{.root = root_};
    CQ_ASSIGN_OR_RETURN(ours.start, repository_.FilesOf(base, last));
    CQ_ASSIGN_OR_RETURN(theirs.start, repository_.FilesOf(last, base));
    const std::vector<Series> inputs = {series_};
    absl::Status applied = ApplyPatches(git_, inputs, ours);
    const auto is_same = [&](const PatchedFiles::value_type& file) {
      return ours.Text(file.first, ours.last()) == theirs.Text(file.first, 0);
    };
    if (absl::IsInvalidArgument(applied) ||
        (applied.ok() &&
         !(std::ranges::all_of(theirs.start, is_same) &&
           std::ranges::all_of(ours.Files(ours.last()), is_same)))) {
      return Refusal(absl::StrCat(
          "it has a merge, ", merge,
          ", and its other commits do not give the same files when applied in "
          "a row\nRebase it, or give the output of git diff ",
          base, " ", last, " with ", base, " checked out."));
    }
    return applied;
  }

  Git& git_;
  const fs::path root_;
  Repository repository_;
  Series series_;
};

}  // namespace

bool IsRange(const std::string& input) {
  std::error_code ignored;
  // No revision begins or ends with a slash.
  return (input.ends_with(kOnlyBase) || absl::StrContains(input, "..")) &&
         !absl::StrContains(input, "../") && !absl::StrContains(input, "/..") &&
         !input.starts_with('/') && !fs::exists(input, ignored);
}

absl::StatusOr<Series> ReadRange(Git& git, const fs::path& root,
                                 const std::string& input) {
  try {
    return RangeReader(git, root, input).Read();
  } catch (const fs::filesystem_error& error) {
    return CannotUse(error);
  }
}

}  // namespace cq::kernel
