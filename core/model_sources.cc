#include "core/model_sources.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <system_error>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/model_path.h"
#include "support/files.h"

namespace cq {
namespace {

namespace fs = std::filesystem;

fs::path FromRoot(const fs::path& path) {
  std::error_code ignored;
  return fs::absolute(path, ignored).lexically_normal();
}

// Gives the same answer for a file each time.
std::optional<std::string> ReadSource(const fs::path& path) {
  static std::mutex mutex;
  static std::map<fs::path, std::optional<std::string>> known;
  const std::lock_guard lock(mutex);
  const auto [entry, added] = known.try_emplace(FromRoot(path));
  // A pipe has been read already, and would block.
  if (std::error_code ignored; added && fs::is_regular_file(path, ignored)) {
    if (absl::StatusOr<std::string> text = ReadFile(path); text.ok()) {
      entry->second = *std::move(text);
    }
  }
  return entry->second;
}

// The NAME of `#include "NAME"`; empty for any other line.
fs::path IncludedBy(absl::string_view line) {
  absl::ConsumePrefix(&line, "\ufeff");
  for (const char* token : {"#", "include", "\""}) {
    line = absl::StripLeadingAsciiWhitespace(line);
    if (!absl::ConsumePrefix(&line, token)) {
      return {};
    }
  }
  return std::string(line.substr(0, line.find('"')));
}

// The model comes first, and names are absolute. A header that is not beside
// its includer is the kit's or the kernel's.
std::vector<SourceFile> ModelAndHeaders(const std::string& model) {
  std::vector<SourceFile> files;
  std::vector<fs::path> paths = {model};
  for (size_t next = 0; next < paths.size(); ++next) {
    const fs::path path = paths[next];
    const std::string name = FromRoot(path);
    if (std::ranges::count(files, name, &SourceFile::name) > 0) {
      continue;
    }
    const std::optional<std::string> text = ReadSource(path);
    if (!text) {
      continue;
    }
    files.push_back({name, *text});
    for (const absl::string_view line :
         absl::StrSplit(*text, absl::ByAnyChar("\r\n"))) {
      const fs::path header = IncludedBy(line);
      if (!header.empty() && header.is_relative()) {
        paths.push_back(path.parent_path() / header);
      }
    }
  }
  return files;
}

// Names stay as the user knows them if all are under the current folder.
void MakeRelative(std::vector<SourceFile>& files) {
  const auto holds_all = [&](const fs::path& folder) {
    return std::ranges::all_of(files, [&](const SourceFile& file) {
      return IsUnder(file.name, folder);
    });
  };
  fs::path root = FromRoot("-").parent_path();
  if (!holds_all(root)) {
    root = fs::path(files[0].name).parent_path();
    while (root.has_relative_path() && !holds_all(root)) {
      root = root.parent_path();
    }
  }
  for (SourceFile& file : files) {
    file.name = fs::path(file.name).lexically_relative(root);
  }
}

// `path` becomes the name under which the patch is carried.
void AddPatch(std::string& path, std::vector<SourceFile>& files) {
  if (std::optional<std::string> text = ReadSource(path)) {
    path = fs::path(path).filename();
    while (path.starts_with('-') ||
           std::ranges::count(files, path, &SourceFile::name) > 0) {
      path.insert(0, "_");
    }
    files.push_back({path, *std::move(text)});
  }
}

}  // namespace

ModelSources SourcesOf(const std::string& model,
                       const std::vector<std::string>& load_options) {
  ModelSources sources{.model = model,
                       .load_options = WithAbsoluteTree(load_options)};
  if (IsModelFile(model)) {
    sources.files = ModelAndHeaders(model);
  }
  if (!sources.files.empty()) {
    MakeRelative(sources.files);
    sources.model = AsModelPath(sources.files[0].name);
  }
  for (size_t i = 0; i + 1 < load_options.size(); i += 2) {
    if (load_options[i] == "--patch") {
      AddPatch(sources.load_options[i + 1], sources.files);
    }
  }
  return sources;
}

std::vector<std::string> WithAbsoluteTree(
    std::vector<std::string> load_options) {
  for (size_t i = 0; i + 1 < load_options.size(); i += 2) {
    if (load_options[i] == "--kernel") {
      std::error_code ignored;
      std::string& tree = load_options[i + 1];
      tree = fs::weakly_canonical(fs::absolute(tree, ignored), ignored);
    }
  }
  return load_options;
}

}  // namespace cq
