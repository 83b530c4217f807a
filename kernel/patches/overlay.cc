#include "kernel/patches/overlay.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"

namespace cq::kernel {

namespace fs = std::filesystem;

Overlay::Overlay(const PatchedFiles& patched, const fs::path& view) {
  for (const Entry& entry : patched) {
    const auto& [name, file] = entry;
    by_name_[view / name] = &entry;
    by_name_[file.original] = &entry;
    by_original_[file.original] = &entry;
    if (fs::exists(file.original) != fs::exists(file.copy)) {
      new_or_deleted_[fs::path(name).filename()].push_back(name);
    }
  }
}

const Overlay::Entry* Overlay::Resolve(const fs::path& path) {
  if (by_name_.empty()) {
    return nullptr;
  }
  const fs::path name = path.lexically_normal();
  if (const auto known = by_name_.find(name); known != by_name_.end()) {
    return known->second;
  }
  const auto [canonical, added] = canonical_.try_emplace(path.native());
  if (added) {
    canonical->second = fs::weakly_canonical(path);
  }
  const auto same = by_original_.find(canonical->second);
  return same == by_original_.end() ? nullptr : by_name_[name] = same->second;
}

std::vector<std::string> Overlay::NamesakesOf(const fs::path& path) const {
  const auto found = new_or_deleted_.find(path.filename());
  return found == new_or_deleted_.end() ? std::vector<std::string>()
                                        : found->second;
}

std::string Overlay::Yaml() const {
  const auto quoted = [](const fs::path& path) {
    return "'" + absl::StrReplaceAll(path.native(), {{"'", "''"}}) + "'";
  };
  std::vector<std::string> entries;
  entries.reserve(by_name_.size());
  for (const auto& [name, entry] : by_name_) {
    entries.push_back(
        absl::StrCat("{type: file, name: ", quoted(name),
                     ", external-contents: ", quoted(entry->second.copy), "}"));
  }
  return absl::StrCat("{version: 0, use-external-names: false, roots: [",
                      absl::StrJoin(entries, ",\n"), "]}\n");
}

}  // namespace cq::kernel
