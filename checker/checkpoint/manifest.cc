#include "checker/checkpoint/manifest.h"

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "support/digest.h"

namespace cq {
namespace {

constexpr char kVersionLine[] = "cqcheck-checkpoint: ";
constexpr char kChecksumLine[] = "checksum: ";

bool ReadManifestLine(absl::string_view line, Manifest& manifest) {
  const std::vector<std::string> fields = absl::StrSplit(line, '\t');
  if (fields.size() == 3 && fields[0] == "of") {
    NamedValue& fact = manifest.provenance.emplace_back();
    return absl::CUnescape(fields[1], &fact.name) &&
           absl::CUnescape(fields[2], &fact.value);
  }
  if (fields.size() == 3 && fields[0] == "states") {
    JournalMark& mark = manifest.marks.emplace_back();
    return absl::SimpleAtoi(fields[1], &mark.bytes) &&
           absl::SimpleHexAtoi(fields[2], &mark.checksum);
  }
  if (fields.size() == 4 && fields[0] == "restarts") {
    return absl::SimpleAtoi(fields[1], &manifest.restarts.bytes) &&
           absl::SimpleHexAtoi(fields[2], &manifest.restarts.checksum) &&
           absl::SimpleAtoi(fields[3], &manifest.restart_at);
  }
  std::string bytes;
  if (fields.size() == 2 && fields[0] == "violations" &&
      absl::Base64Unescape(fields[1], &bytes)) {
    manifest.detections = DecodeDetections(bytes);
    return true;
  }
  return false;
}

}  // namespace

std::string FormatManifest(const Manifest& manifest) {
  std::string text = absl::StrCat(kVersionLine, kCheckpointVersion, "\n");
  for (const NamedValue& fact : manifest.provenance) {
    absl::StrAppend(&text, "of\t", absl::CEscape(fact.name), "\t",
                    absl::CEscape(fact.value), "\n");
  }
  for (const JournalMark& mark : manifest.marks) {
    absl::StrAppend(&text, "states\t", mark.bytes, "\t",
                    absl::Hex(mark.checksum, absl::kZeroPad16), "\n");
  }
  absl::StrAppend(&text, "restarts\t", manifest.restarts.bytes, "\t",
                  absl::Hex(manifest.restarts.checksum, absl::kZeroPad16), "\t",
                  manifest.restart_at, "\n");
  absl::StrAppend(&text, "violations\t",
                  absl::Base64Escape(EncodeDetections(manifest.detections)),
                  "\n");
  return absl::StrCat(text, kChecksumLine, ShortDigestOf(text), "\n");
}

absl::StatusOr<Manifest> ParseManifest(const std::string& text) {
  const size_t first_end = text.find('\n');
  absl::string_view first_line = absl::string_view(text).substr(0, first_end);
  int version = 0;
  if (!absl::ConsumePrefix(&first_line, kVersionLine) ||
      !absl::SimpleAtoi(first_line, &version)) {
    return absl::InvalidArgumentError(
        absl::StrCat("the manifest does not begin '", kVersionLine,
                     kCheckpointVersion, "'"));
  }
  if (version != kCheckpointVersion) {
    return absl::UnimplementedError(
        absl::StrCat("the manifest is of version ", version,
                     ", and this cqcheck reads version ", kCheckpointVersion));
  }
  const std::string body = text.substr(0, text.rfind(kChecksumLine));
  if (text != absl::StrCat(body, kChecksumLine, ShortDigestOf(body), "\n")) {
    return absl::InvalidArgumentError("the manifest fails its checksum");
  }
  Manifest manifest;
  for (const absl::string_view line : absl::StrSplit(
           absl::ClippedSubstr(body, first_end), '\n', absl::SkipEmpty())) {
    if (!ReadManifestLine(line, manifest)) {
      return absl::InvalidArgumentError("the manifest has an unknown line");
    }
  }
  return manifest;
}

}  // namespace cq
