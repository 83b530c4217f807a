#include "cli/trace_paths.h"

#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "core/trace_file.h"
#include "support/digest.h"

namespace cq {
namespace {

// A model can choose any name, so keep the path from leaving the folder.
std::string Readable(std::string name) {
  constexpr size_t kLongest = 48;
  for (char& letter : name) {
    if (!absl::ascii_isalnum(letter) && letter != '_') {
      letter = '-';
    }
  }
  return name.substr(0, kLongest);
}

}  // namespace

std::filesystem::path TracePath(const Trace& trace,
                                const std::vector<Step>& from,
                                bool several_searches) {
  std::string folder = std::filesystem::path(trace.model).stem();
  if (!trace.settings.variant.empty()) {
    folder += "-" + trace.settings.variant;
  }
  const std::string configuration =
      FormatTrace(
          {.model = trace.model, .settings = trace.settings, .steps = from}) +
      (several_searches ? "+" : "");
  return absl::StrCat(
      Readable(folder), "-", ShortDigestOf(configuration).substr(0, 10), "/",
      Readable(trace.expect), "-",
      ShortDigestOf(trace.expect + "\n" + trace.cause).substr(0, 6),
      kTraceExtension);
}

}  // namespace cq
