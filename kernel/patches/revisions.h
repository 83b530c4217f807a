// A tree's files before a series, and after each of its patches. Revision N is
// the one after N patches.

#ifndef CQCHECK_KERNEL_PATCHES_REVISIONS_H_
#define CQCHECK_KERNEL_PATCHES_REVISIONS_H_

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "kernel/patches/series.h"

namespace cq::kernel {

struct PatchedFile {
  std::filesystem::path original;  // Canonical. A new file has nothing there.
  std::filesystem::path copy;      // A deleted file has nothing there.
};

// By path within the tree.
using PatchedFiles = std::map<std::string, PatchedFile>;

struct AppliedPatch {
  const Patch* patch = nullptr;
  // The name that each file has after it, in the order of its diff.
  std::vector<std::string> names;
  std::map<std::string, std::string> renames;  // By the old name.
  PatchedFiles files;                          // Those that it touches.
};

struct Revisions {
  std::filesystem::path root;
  PatchedFiles start;  // Where revision 0 differs from the tree.
  std::vector<AppliedPatch> applied;

  int last() const { return static_cast<int>(applied.size()); }

  // All files that may differ from the tree's.
  PatchedFiles Files(int revision) const;

  // The path of a file's text. If the revision lacks the file, nothing is
  // there.
  std::filesystem::path Path(const std::string& name, int revision) const;
  bool Has(const std::string& name, int revision) const;
  std::string Text(const std::string& name, int revision) const;

  // What a file of revision `from` is called in the later revision `to`.
  std::string NameAfter(std::string name, int from, int to) const;

  // The files that differ between two revisions, new and deleted ones included.
  std::set<std::string> Changed(int from, int to) const;
  // The same, with `original` in `from`. A renamed file has one entry.
  PatchedFiles Edits(int from, int to) const;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_PATCHES_REVISIONS_H_
