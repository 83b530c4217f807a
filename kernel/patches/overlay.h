// Makes the compiler read patched copies under the names of their originals.
//
// clang's overlay matches names, not files. A harness or a symbolic link may
// reach a patched file by another name, which shows only in the list of files
// that a compilation has read. That compilation must then be repeated.

#ifndef CQCHECK_KERNEL_PATCHES_OVERLAY_H_
#define CQCHECK_KERNEL_PATCHES_OVERLAY_H_

#include <cstddef>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "kernel/patches/revisions.h"

namespace cq::kernel {

class Overlay {
 public:
  using Entry = PatchedFiles::value_type;

  // The compiler sees the tree at `view`.
  Overlay(const PatchedFiles& patched, const std::filesystem::path& view);

  // The patched file that an absolute `path` means, or null. A new name for one
  // is added to the overlay.
  const Entry* Resolve(const std::filesystem::path& path);

  // The new and deleted files that have the same base name as `path`. They may
  // change which file an #include finds.
  std::vector<std::string> NamesakesOf(const std::filesystem::path& path) const;

  // The number of names, which only grows.
  size_t size() const { return by_name_.size(); }

  // For -ivfsoverlay.
  std::string Yaml() const;

 private:
  std::map<std::filesystem::path, const Entry*> by_name_;
  std::map<std::filesystem::path, const Entry*> by_original_;
  std::map<std::filesystem::path, std::vector<std::string>> new_or_deleted_;
  std::map<std::string, std::filesystem::path> canonical_;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_PATCHES_OVERLAY_H_
