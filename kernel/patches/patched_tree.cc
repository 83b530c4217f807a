#include "kernel/patches/patched_tree.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kernel/compile/build_tools.h"
#include "kernel/patches/patches.h"
#include "kernel/patches/range.h"
#include "kernel/patches/repository.h"
#include "support/status_macros.h"

namespace cq::kernel {
namespace {

// A cover letter in a file of its own is skipped even if it has a diff, since
// that is usually an interdiff against the previous version.
bool IsOnlyCoverLetter(const Series& series) {
  return series.patches.size() + series.skipped.size() == 1 &&
         IsCoverLetter(series.patches.empty() ? series.skipped[0]
                                              : series.patches[0].mail);
}

}  // namespace

PatchedTree::PatchedTree(std::filesystem::path root, CompileOptions options)
    : options_(std::move(options)), revisions_{.root = std::move(root)} {}

absl::StatusOr<Git*> PatchedTree::git() {
  if (!git_) {
    CQ_ASSIGN_OR_RETURN(git_, Git::Open(options_));
  }
  return &*git_;
}

absl::StatusOr<std::vector<Series>> PatchedTree::Read(
    const std::vector<std::string>& names) {
  const auto note_skipped = [&](const std::string& name, const Mail& mail) {
    if (options_.on_warnings) {
      options_.on_warnings(
          absl::StrCat("note: ", name, " has no patch in ", NameOf(mail)));
    }
  };
  std::vector<Series> inputs;
  for (const std::string& name : names) {
    CQ_ASSIGN_OR_RETURN(Git * git, git());
    if (IsRange(name)) {
      CQ_ASSIGN_OR_RETURN(inputs.emplace_back(), ReadRange(*git, root(), name));
      continue;
    }
    CQ_ASSIGN_OR_RETURN(Series series, ReadSeries(*git, name));
    if (IsOnlyCoverLetter(series) &&
        (!inputs.empty() || &name != &names.back())) {
      note_skipped(name, series.patches.empty() ? series.skipped[0]
                                                : series.patches[0].mail);
      continue;
    }
    if (series.patches.empty()) {
      return absl::InvalidArgumentError(
          name +
          ": it holds no unified diff\nMake one with git diff or git "
          "format-patch.");
    }
    for (const Mail& mail : series.skipped) {
      note_skipped(name, mail);
    }
    inputs.push_back(std::move(series));
  }
  return inputs;
}

absl::Status PatchedTree::Apply(std::vector<Series> inputs) {
  inputs_ = std::move(inputs);
  if (inputs_.empty()) {
    return absl::OkStatus();
  }
  CQ_ASSIGN_OR_RETURN(Git * git, git());
  if (const Series* range = FirstRange()) {
    try {
      CQ_ASSIGN_OR_RETURN(revisions_.start,
                          Repository(*git, root())
                              .FilesOf(range->base_commit, range->last_commit));
    } catch (const std::filesystem::filesystem_error& error) {
      return CannotUse(error);
    }
  }
  return ApplyPatches(*git, inputs_, revisions_);
}

const Series* PatchedTree::FirstRange() const {
  const auto range = std::ranges::find_if(inputs_, [](const Series& series) {
    return !series.base_commit.empty();
  });
  return range == inputs_.end() ? nullptr : &*range;
}

std::vector<std::string> PatchedTree::OptionsFor(int revision) const {
  std::vector<std::string> options = {"--kernel", root()};
  for (const Series& series : inputs_) {
    revision -= static_cast<int>(series.patches.size());
    if (revision >= 0) {
      options.insert(options.end(), {"--patch", series.lasting_name});
    } else if (&series == FirstRange()) {
      options.insert(options.end(),
                     {"--patch", series.base_commit + kOnlyBase});
    }
  }
  return options;
}

}  // namespace cq::kernel
