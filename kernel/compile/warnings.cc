#include "kernel/compile/warnings.h"

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "kernel/changes/source_text.h"
#include "support/files.h"

namespace cq::kernel {
namespace {

// Up to the closing parenthesis of a WARN that begins on the first line.
std::string WarningIn(std::span<const std::string> lines) {
  constexpr size_t kMostLines = 4;
  const size_t start = lines.front().find("WARN");
  if (start == std::string::npos) {
    return "";
  }
  const std::string code =
      absl::StrJoin(lines.first(std::min(lines.size(), kMostLines)), " ");
  size_t end = start;
  for (int depth = 0; end < code.size();) {
    const char character = code[end++];
    depth += static_cast<int>(character == '(');
    if (character == ')' && --depth == 0) {
      break;
    }
  }
  return absl::StrJoin(
      absl::StrSplit(code.substr(start, end - start), absl::ByAnyChar(" \t\r"),
                     absl::SkipEmpty()),
      " ");
}

}  // namespace

void QuoteWarnings(const std::filesystem::path& root,
                   const PatchedFiles& patched, Image& image) {
  std::map<std::string, std::vector<std::string>> files;
  for (const std::string& source : image.sources) {
    const auto copy = patched.find(source);
    files[source] = absl::StrSplit(
        WithoutComments(
            ReadFile(copy != patched.end() ? copy->second.copy : root / source)
                .value_or("")),
        '\n');
  }
  for (auto& [address, places] : image.places) {
    for (Place& place : places) {
      const auto file = files.find(place.file);
      if (file != files.end() && place.line > 0 &&
          place.line <= std::ssize(file->second)) {
        place.warning =
            WarningIn(std::span(file->second).subspan(place.line - 1));
      }
    }
  }
}

}  // namespace cq::kernel
