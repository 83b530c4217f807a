#include "kernel/patches/revisions.h"

#include <system_error>

#include "support/files.h"

namespace cq::kernel {

namespace fs = std::filesystem;

PatchedFiles Revisions::Files(int revision) const {
  PatchedFiles files;
  while (revision-- > 0) {
    files.insert(applied[revision].files.begin(),
                 applied[revision].files.end());
  }
  files.insert(start.begin(), start.end());
  return files;
}

fs::path Revisions::Path(const std::string& name, int revision) const {
  for (; revision >= 0; --revision) {
    const PatchedFiles& files =
        revision > 0 ? applied[revision - 1].files : start;
    if (const auto file = files.find(name); file != files.end()) {
      return file->second.copy;
    }
  }
  return root / name;
}

bool Revisions::Has(const std::string& name, int revision) const {
  std::error_code ignored;
  return fs::is_regular_file(Path(name, revision), ignored);
}

std::string Revisions::Text(const std::string& name, int revision) const {
  return ReadFile(Path(name, revision)).value_or("");
}

std::string Revisions::NameAfter(std::string name, int from, int to) const {
  for (; from < to; ++from) {
    if (const auto rename = applied[from].renames.find(name);
        rename != applied[from].renames.end()) {
      name = rename->second;
    }
  }
  return name;
}

std::set<std::string> Revisions::Changed(int from, int to) const {
  std::set<std::string> names;
  for (int index = from; index < to; ++index) {
    for (const auto& [name, file] : applied[index].files) {
      names.insert(name);
    }
  }
  std::erase_if(names, [&](const std::string& name) {
    return Has(name, from) == Has(name, to) &&
           Text(name, from) == Text(name, to);
  });
  return names;
}

PatchedFiles Revisions::Edits(int from, int to) const {
  const std::set<std::string> changed = Changed(from, to);
  PatchedFiles edits;
  for (const std::string& name : changed) {
    edits[name] = {Path(name, from), Path(name, to)};
  }
  for (const std::string& name : changed) {
    const std::string later = NameAfter(name, from, to);
    if (Has(name, from) && !Has(name, to) && Has(later, to) &&
        !Has(later, from)) {
      edits[later].original = Path(name, from);
      edits.erase(name);
    }
  }
  return edits;
}

}  // namespace cq::kernel
