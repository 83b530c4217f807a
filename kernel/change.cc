#include "kernel/change.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kernel/changes/deleted_branches.h"
#include "kernel/changes/source_text.h"
#include "kernel/compile/build.h"
#include "kernel/compile/includes.h"
#include "kernel/compile/sources.h"
#include "kernel/compile/tree.h"
#include "kernel/kernel_model.h"
#include "kernel/patches/hunks.h"
#include "kernel/patches/patched_tree.h"
#include "support/digest.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace cq::kernel {
namespace {

namespace fs = std::filesystem;

using NameSet = std::set<std::string>;

absl::Status KeepIfPiped(Series& series, const fs::path& folder) {
  if (series.piped.empty() || folder.empty()) {
    return absl::OkStatus();
  }
  series.lasting_name =
      folder /
      absl::StrCat("series-", DigestOf(series.piped).substr(0, 12), ".mbox");
  return WriteFileAtomically(series.lasting_name, series.piped);
}

int CountPatches(const std::vector<Series>& inputs) {
  size_t count = 0;
  for (const Series& series : inputs) {
    count += series.patches.size();
  }
  return static_cast<int>(count);
}

NameSet Without(const NameSet& names, const NameSet& others) {
  NameSet rest;
  std::ranges::set_difference(names, others, std::inserter(rest, rest.end()));
  return rest;
}

class TreeChange final : public Change {
 public:
  TreeChange(const std::string& root, const fs::path& headers,
             const CompileOptions& options)
      : headers_(headers), tree_(root, options), loader_(headers, options) {}

  absl::Status ReadInputs(const ChangeRequest& request) {
    CQ_ASSIGN_OR_RETURN(std::vector<Series> all,
                        tree_.Read(request.base_patches));
    CQ_ASSIGN_OR_RETURN(std::vector<Series> reviewed,
                        tree_.Read(request.inputs));
    if (CountPatches(reviewed) == 0) {
      return absl::InvalidArgumentError("there is no patch to review");
    }
    SortByNumber(reviewed);
    base_ = CountPatches(all);
    // This makes the base the same image that a review of the last base input
    // ended with, so that review's cached searches are reused.
    if (!all.empty() && !all.back().patches.empty()) {
      base_marked_since_ = base_ - static_cast<int>(all.back().patches.size());
    }
    first_reviewed_ = all.size();
    std::ranges::move(reviewed, std::back_inserter(all));
    for (Series& series : all) {
      CQ_RETURN_IF_ERROR(KeepIfPiped(series, request.keep_in));
    }
    CQ_RETURN_IF_ERROR(tree_.Apply(std::move(all)));
    changed_ = revisions_.Changed(base_, revisions_.last());
    CQ_ASSIGN_OR_RETURN(Git * git, tree_.git());
    CQ_ASSIGN_OR_RETURN(patches_, DiffsAfter(*git, revisions_, base_));
    return absl::OkStatus();
  }

  std::vector<std::string> inputs() const override {
    return LastingNames(first_reviewed_, tree_.inputs().size());
  }
  std::vector<std::string> base_patches() const override {
    return LastingNames(0, first_reviewed_);
  }
  std::string kernel_version() const override {
    return VersionIn(revisions_.Text("Makefile", base_)).text;
  }
  const std::vector<PatchDiff>& patches() const override { return patches_; }
  NameSet changed_files() const override { return changed_; }
  NameSet removed_names() const override {
    return Without(Identifiers(base_), Identifiers(revisions_.last()));
  }
  NameSet added_names() const override {
    return Without(Identifiers(revisions_.last()), Identifiers(base_));
  }
  std::string PatchedText(const std::string& file) const override {
    return revisions_.Text(file, revisions_.last());
  }

  absl::StatusOr<std::vector<std::string>> ChooseHarnesses() override {
    const KernelVersion version = VersionIn(revisions_.Text("Makefile", base_));
    // A new file is read only if a changed file includes it, or if it shadows
    // one of the same name. The second case needs a scan of the patched tree.
    IncludeScanner before(revisions_, base_, headers_);
    IncludeScanner after(revisions_, revisions_.last(), headers_);
    const auto has_changed = [&](const NameSet& files) {
      return Without(changed_, files).size() < changed_.size();
    };
    const bool adds_files = std::ranges::any_of(
        changed_,
        [&](const auto& name) { return !revisions_.Has(name, base_); });
    std::vector<std::string> chosen;
    for (const std::string& name : loader_.Names()) {
      const fs::path file = loader_.FileOf(name);
      CQ_ASSIGN_OR_RETURN(Recipe recipe, ReadRecipe(file));
      if (version.series < recipe.oldest_kernel ||
          !FollowSources(file, revisions_, base_, recipe).ok()) {
        continue;
      }
      const Words units = UnitsOf(file, recipe, headers_);
      FilesRead read = before.Scan(units);
      const auto may_read = [&](FilesRead more) {
        read.perhaps.merge(more.surely);
        read.perhaps.merge(more.perhaps);
      };
      if (adds_files) {
        may_read(after.Scan(units));
      }
      // Only a build tells which of the base's new files it needs.
      if (const auto added = NewSources(revisions_, base_, recipe);
          !added.empty()) {
        may_read(before.Scan(added));
      }
      if (has_changed(read.surely) ||
          (has_changed(read.perhaps) && MayCompileChange(name))) {
        chosen.push_back(name);
      }
    }
    return chosen;
  }

  absl::StatusOr<std::unique_ptr<Model>> Load(const std::string& harness,
                                              int patches) override {
    if (patches < 0 || patches > std::ssize(patches_)) {
      return absl::InternalError(
          absl::StrCat("the series has no patch ", patches));
    }
    const int revision = base_ + patches;
    const bool is_last = revision == revisions_.last();
    CQ_ASSIGN_OR_RETURN(const BuiltImage* built,
                        loader_.Build(harness, tree_, revision,
                                      is_last        ? base_
                                      : patches == 0 ? base_marked_since_
                                                     : std::nullopt));
    if (is_last || patches == 0) {
      read_[harness].insert(built->files.begin(), built->files.end());
    }
    // --patch refuses patches that change none of the harness's files, so the
    // options for a replay must then leave them out.
    const NameSet patched = revisions_.Changed(0, revision);
    const bool is_patched = Without(patched, built->files) != patched;
    return NewKernelModel(harness, built->image,
                          tree_.OptionsFor(is_patched ? revision : 0));
  }

  absl::StatusOr<std::unique_ptr<Model>> LoadDeletedBranches(
      const std::string& harness) override {
    CQ_ASSIGN_OR_RETURN(Git * git, tree_.git());
    CQ_ASSIGN_OR_RETURN(
        const std::vector<ChangedLine> branches,
        FindDeletedBranches(*git, revisions_, base_, revisions_.last()));
    if (branches.empty()) {
      return nullptr;
    }
    CQ_ASSIGN_OR_RETURN(
        const BuiltImage* built,
        loader_.Build(harness, tree_, base_, revisions_.last()));
    return NewKernelModel(harness, built->image, tree_.OptionsFor(base_));
  }

  // Only a C file can show that its changed lines ran. A Makefile counts too if
  // its change merely lists new or deleted sources.
  NameSet CompiledFiles(const std::string& harness) const override {
    const auto read = read_.find(harness);
    NameSet compiled = read != read_.end() ? changed_ : NameSet();
    std::erase_if(compiled, [&](const std::string& name) {
      return !(IsC(name) ? read->second.contains(name)
                         : OnlyListsSources(name, revisions_, base_,
                                            revisions_.last(), read->second));
    });
    return compiled;
  }

  absl::Status Explained(const absl::Status& error) const override {
    return loader_.Explained(error);
  }

 private:
  std::vector<std::string> LastingNames(size_t first, size_t end) const {
    std::vector<std::string> names;
    for (; first < end; ++first) {
      names.push_back(tree_.inputs()[first].lasting_name);
    }
    return names;
  }

  NameSet Identifiers(int revision) const {
    NameSet names;
    for (const std::string& file : changed_) {
      if (!IsC(file)) {
        continue;
      }
      for (const SourceLine& line :
           ReadSourceLines(revisions_.Text(file, revision))) {
        std::ranges::copy_if(line.tokens, std::inserter(names, names.end()),
                             IsIdentifier);
      }
    }
    return names;
  }

  // A harness that does not build is chosen, so that the error is reported.
  bool MayCompileChange(const std::string& harness) {
    for (const size_t patches : {size_t{0}, patches_.size()}) {
      if (!Load(harness, static_cast<int>(patches)).ok() ||
          Without(changed_, read_[harness]) != changed_) {
        return true;
      }
    }
    return false;
  }

  const fs::path headers_;
  PatchedTree tree_;
  const Revisions& revisions_ = tree_.revisions();
  HarnessLoader loader_;
  size_t first_reviewed_ = 0;  // Of the tree's inputs.
  int base_ = 0;               // The revision that the series applies to.
  std::optional<int> base_marked_since_;
  NameSet changed_;
  std::vector<PatchDiff> patches_;
  std::map<std::string, NameSet> read_;  // By harness, at either end.
};

}  // namespace

absl::StatusOr<std::unique_ptr<Change>> Change::Read(
    const ChangeRequest& request, const fs::path& headers,
    const CompileOptions& options) {
  if (request.tree.empty()) {
    return absl::InvalidArgumentError(
        "a patch needs a kernel source tree: add --kernel DIR");
  }
  CQ_RETURN_IF_ERROR(RequireTree(request.tree));
  auto change = std::make_unique<TreeChange>(request.tree, headers, options);
  CQ_RETURN_IF_ERROR(change->ReadInputs(request));
  return change;
}

}  // namespace cq::kernel
