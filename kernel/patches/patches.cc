#include "kernel/patches/patches.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "kernel/compile/build_tools.h"
#include "support/status_macros.h"

namespace cq::kernel {
namespace {

namespace fs = std::filesystem;

// Whether the diff has no context lines, as from diff -U0.
bool LacksContext(const std::string& diff) {
  return diff.find("\n ", diff.find("\n@@ -")) == std::string::npos;
}

bool ChangesSymlinks(const std::string& diff) {
  for (const absl::string_view line : absl::StrSplit(diff, '\n')) {
    if (absl::EndsWith(line, " 120000") && absl::ascii_islower(line.front())) {
      return true;
    }
  }
  return false;
}

std::map<std::string, std::string> RenamesIn(const std::string& diff) {
  std::map<std::string, std::string> renames;
  std::string from;
  for (absl::string_view line : absl::StrSplit(diff, '\n')) {
    if (absl::ConsumePrefix(&line, "rename from ")) {
      from = std::string(line);
    } else if (absl::ConsumePrefix(&line, "rename to ")) {
      renames[from] = std::string(line);
    }
  }
  return renames;
}

class PatchApplier {
 public:
  PatchApplier(Git& git, Revisions& revisions, fs::path copies)
      : git_(git),
        revisions_(revisions),
        root_(revisions.root),
        copies_(std::move(copies)) {}

  absl::Status Apply(const std::vector<Series>& inputs) {
    // All copying comes first, so that no link which a patch makes can lead it
    // out of the folder.
    for (const Series& series : inputs) {
      for (const Patch& patch : series.patches) {
        CQ_RETURN_IF_ERROR(CopyFilesOf(series, patch));
      }
    }
    auto applied = revisions_.applied.begin();
    for (const Series& series : inputs) {
      for (const Patch& patch : series.patches) {
        if (const absl::Status status = Run(patch, {}, Failure(series, patch));
            !status.ok()) {
          return IsApplied(applied) ? AlreadyApplied(series, patch) : status;
        }
        CQ_RETURN_IF_ERROR(KeepFiles(*applied++));
      }
    }
    return absl::OkStatus();
  }

 private:
  absl::Status Run(const Patch& patch, Words arguments,
                   const std::string& failure) {
    arguments.insert(arguments.begin(), {"apply", "--whitespace=nowarn"});
    // git apply would put a hunk with no context at the end of the file. Mails
    // still behave as with git am, which takes no plain diff.
    if (patch.mail.subject.empty() && LacksContext(patch.diff)) {
      arguments.emplace_back("--unidiff-zero");
    }
    return git_.Run(copies_, arguments, patch.diff, failure).status();
  }

  // Whether the tree already has the patch that failed. Later patches may have
  // changed its lines, so they are reversed first, which ruins the copies.
  bool IsApplied(std::vector<AppliedPatch>::iterator failed) {
    for (auto later = revisions_.applied.end();;) {
      if (Run(*failed->patch, {"--reverse", "--check"}, "").ok()) {
        return true;
      }
      do {
        if (--later == failed) {
          return false;
        }
      } while (!Run(*later->patch, {"--reverse"}, "").ok());
    }
  }

  static std::string Where(const Series& series, const Patch& patch) {
    return patch.mail.subject.empty() && series.patches.size() == 1
               ? ""
               : ", at " + NameOf(patch.mail);
  }

  absl::Status AlreadyApplied(const Series& series, const Patch& patch) const {
    return absl::InvalidArgumentError(absl::StrCat(
        series.input, " does not apply to ", root_.native(),
        Where(series, patch), ": it is already applied, to ",
        absl::StrJoin(
            std::ranges::find(revisions_.applied, &patch, &AppliedPatch::patch)
                ->names,
            ", "),
        "\nCheck out the commit before it, or give its commits as a range, "
        "such as HEAD~1..HEAD."));
  }

  // Saves the files as they are after this patch, since the next may change
  // them.
  absl::Status KeepFiles(AppliedPatch& applied) {
    CQ_ASSIGN_OR_RETURN(const fs::path folder, git_.NewFolder());
    for (const std::string& link : links_) {
      applied.files.try_emplace(link);
    }
    int count = 0;
    for (auto& [name, file] : applied.files) {
      file = {originals_.at(name), folder / absl::StrCat(++count)};
      if (fs::is_symlink(copies_ / name)) {
        links_.insert(name);
      }
      if (const fs::path text = FollowLinks(name); fs::is_regular_file(text)) {
        fs::copy_file(text, file.copy);
      }
    }
    return absl::OkStatus();
  }

  std::string Failure(const Series& series, const Patch& patch) const {
    return absl::StrCat(
        series.input, " does not apply to ", root_.native(),
        Where(series, patch),
        IsCoverLetter(patch.mail) || (&patch != &series.patches.front() &&
                                      IsCoverLetter(series.patches[0].mail))
            ? "\nThe cover letter holds a diff, which git am applies too. Take "
              "it out, as b4 am does."
            : "\nCheck out the commit that it was made for, or rebase it.");
  }

  // The name that each file of a patch has after it or, with `before`, had.
  absl::StatusOr<Words> NamesIn(const Series& series, const Patch& patch,
                                bool before) {
    CQ_ASSIGN_OR_RETURN(
        const std::string rows,
        git_.Run(copies_,
                 {"apply", "--numstat", "-z", "--whitespace=nowarn",
                  before ? "--reverse" : "--no-reverse"},
                 patch.diff,
                 absl::StrCat(series.input, ", ", NameOf(patch.mail),
                              ": the diff is damaged\nA mail program may have "
                              "wrapped its lines, or cut it off.")));
    Words names;
    for (const absl::string_view row :
         absl::StrSplit(rows, '\0', absl::SkipEmpty())) {
      const Words columns = absl::StrSplit(row, absl::MaxSplits('\t', 2));
      const fs::path path = columns.back();
      if (path.is_absolute() || std::ranges::count(path, "..") > 0) {
        return absl::InvalidArgumentError(
            absl::StrCat(series.input, ", ", NameOf(patch.mail), ": it names ",
                         path.native(), ", which is outside the tree"));
      }
      names.push_back(path.lexically_normal());
    }
    return names;
  }

  absl::Status CopyFilesOf(const Series& series, const Patch& patch) {
    const bool keep_links = ChangesSymlinks(patch.diff);
    CQ_ASSIGN_OR_RETURN(const Words before, NamesIn(series, patch, true));
    CQ_ASSIGN_OR_RETURN(const Words after, NamesIn(series, patch, false));
    AppliedPatch& applied = revisions_.applied.emplace_back(
        AppliedPatch{&patch, after, RenamesIn(patch.diff)});
    for (const Words& names : {before, after}) {
      for (const std::string& name : names) {
        Copy(name, keep_links);
        applied.files.try_emplace(name);
      }
    }
    return absl::OkStatus();
  }

  // A tree may be made of links to another, so they are normally followed.
  void Copy(const std::string& name, bool keep_links) {
    if (originals_.contains(name)) {
      return;
    }
    const fs::path in_tree = fs::absolute(root_ / name);
    const fs::path source = fs::absolute(revisions_.Path(name, 0));
    const fs::path copy = copies_ / name;
    const bool is_link = keep_links && fs::is_symlink(source);
    originals_[name] = is_link ? fs::weakly_canonical(in_tree.parent_path()) /
                                     in_tree.filename()
                               : fs::weakly_canonical(in_tree);
    if (!(is_link || fs::is_regular_file(source)) || IsBeyondLink(name)) {
      return;
    }
    fs::create_directories(copy.parent_path());
    if (is_link) {
      fs::copy_symlink(source, copy);
    } else {
      fs::copy_file(source, copy);
      fs::permissions(copy, fs::perms::owner_write, fs::perm_options::add);
    }
  }

  bool IsBeyondLink(const fs::path& name) const {
    fs::path folder = copies_;
    return std::ranges::any_of(name.parent_path(), [&](const fs::path& part) {
      return fs::is_symlink(folder /= part);
    });
  }

  // A link among the copies means a file of the tree, which may have no copy.
  fs::path FollowLinks(fs::path name) const {
    constexpr int kMostLinks = 40;
    for (int links = 0; links < kMostLinks && fs::is_symlink(copies_ / name);
         ++links) {
      name = (name.parent_path() / fs::read_symlink(copies_ / name))
                 .lexically_normal();
      if (!originals_.contains(name)) {
        return revisions_.Path(name, 0);
      }
    }
    return copies_ / name;
  }

  Git& git_;
  Revisions& revisions_;
  const fs::path root_;
  const fs::path copies_;
  std::map<std::string, fs::path> originals_;
  std::set<std::string> links_;  // Among the copies.
};

}  // namespace

absl::Status ApplyPatches(Git& git, const std::vector<Series>& inputs,
                          Revisions& revisions) {
  CQ_ASSIGN_OR_RETURN(const fs::path copies, git.NewFolder());
  try {
    return PatchApplier(git, revisions, copies).Apply(inputs);
  } catch (const fs::filesystem_error& error) {
    return CannotUse(error);
  }
}

absl::StatusOr<Words> UncompiledChanges(const std::vector<Series>& inputs,
                                        const Revisions& revisions,
                                        const std::set<std::string>& compiled) {
  std::set<std::string> uncompiled;
  bool is_checked = revisions.applied.empty();
  std::string changes;
  for (int revision = 1; revision <= revisions.last(); ++revision) {
    const AppliedPatch& applied = revisions.applied[revision - 1];
    Words names;
    for (const std::string& name : applied.names) {
      names.push_back(revisions.NameAfter(name, revision, revisions.last()));
      if (compiled.contains(names.back())) {
        is_checked = true;
      } else {
        uncompiled.insert(names.back());
      }
    }
    absl::StrAppend(&changes, "\n  ", NameOf(applied.patch->mail), ": ",
                    absl::StrJoin(names, ", "));
  }
  if (!is_checked) {
    return absl::InvalidArgumentError(absl::StrCat(
        inputs.size() == 1 ? inputs[0].input : "the series",
        " changes nothing that is checked: the harness compiles none of its "
        "files",
        changes,
        "\nUse a harness with a 'cqcheck-source:' line for what it changes."));
  }
  return Words(uncompiled.begin(), uncompiled.end());
}

}  // namespace cq::kernel
