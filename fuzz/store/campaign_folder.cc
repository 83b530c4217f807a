#include "fuzz/store/campaign_folder.h"

#include <unistd.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "core/trace_file.h"
#include "support/digest.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace cq {
namespace {

namespace fs = std::filesystem;

constexpr char kFileName[] = "campaign";
constexpr char kVersionKey[] = "cqcheck-campaign: ";
constexpr char kSumKey[] = "checksum: ";
constexpr size_t kDigestLength = 16;

std::vector<fs::path> FilesIn(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

bool ReadLine(absl::string_view line, CampaignFile& file) {
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(line, absl::MaxSplits(": ", 1));
  const std::string& key = parts.first;
  std::string value;
  if (!absl::CUnescape(parts.second, &value)) {
    return false;
  }
  const std::pair<std::string, std::string> words =
      absl::StrSplit(value, absl::MaxSplits(' ', 1));
  CampaignProgress& progress = file.progress;
  for (const auto& [name, text] :
       {std::pair("model", &file.identity.model),
        std::pair("given", &file.identity.given),
        std::pair("complete", &file.identity.complete),
        std::pair("length", &progress.length),
        std::pair("fingerprint", &progress.fingerprint)}) {
    if (key == name) {
      *text = value;
      return true;
    }
  }
  if (key == "history") {
    CoveragePoint& point = progress.history.emplace_back();
    return absl::SimpleAtod(words.first, &point.seconds) &&
           absl::SimpleAtoi(words.second, &point.coverage);
  }
  return (key == "shifts" && absl::SimpleAtoi(value, &file.tasks)) ||
         (key == "finished" && absl::SimpleAtob(value, &progress.finished)) ||
         (key == "seconds" && absl::SimpleAtod(value, &progress.seconds)) ||
         (key == "count" &&
          absl::SimpleAtoi(words.first, &progress.totals[words.second]));
}

}  // namespace

std::string SettingsText(const Settings& settings) {
  std::string text =
      settings.variant.empty() ? "" : " --variant " + settings.variant;
  for (const NamedValue& setting : settings.set) {
    absl::StrAppend(&text, " --set ", setting.name, "=", setting.value);
  }
  for (const std::string& name : settings.without) {
    absl::StrAppend(&text, " --without ", name);
  }
  return text.empty() ? "the default settings" : text.substr(1);
}

std::string FormatCampaignFile(const CampaignFile& file) {
  const CampaignProgress& progress = file.progress;
  std::string text = absl::StrFormat(
      "%s%d\nmodel: %s\ngiven: %s\ncomplete: %s\nshifts: %d\nlength: %s\n"
      "fingerprint: %s\nfinished: %s\nseconds: %.3f\n",
      kVersionKey, kCampaignVersion, absl::CEscape(file.identity.model),
      absl::CEscape(file.identity.given), absl::CEscape(file.identity.complete),
      file.tasks, progress.length, progress.fingerprint,
      progress.finished ? "true" : "false", progress.seconds);
  for (const auto& [name, count] : progress.totals) {
    absl::StrAppend(&text, "count: ", count, " ", absl::CEscape(name), "\n");
  }
  for (const CoveragePoint& point : progress.history) {
    absl::StrAppendFormat(&text, "history: %.3f %d\n", point.seconds,
                          point.coverage);
  }
  return absl::StrCat(text, kSumKey, ShortDigestOf(text), "\n");
}

absl::StatusOr<CampaignFile> ParseCampaignFile(const std::string& text) {
  const std::string first_line = text.substr(0, text.find('\n'));
  if (!first_line.starts_with(kVersionKey)) {
    return absl::InvalidArgumentError("it is not a campaign file");
  }
  if (first_line != absl::StrCat(kVersionKey, kCampaignVersion)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "it is of another version, and this cqcheck reads ", kCampaignVersion));
  }
  const std::string body = text.substr(0, text.rfind(kSumKey));
  CampaignFile file;
  bool whole = text == absl::StrCat(body, kSumKey, ShortDigestOf(body), "\n");
  const std::string lines = body.substr(first_line.size());
  for (const absl::string_view line :
       absl::StrSplit(lines, '\n', absl::SkipEmpty())) {
    whole = whole && ReadLine(line, file);
  }
  if (!whole) {
    return absl::InvalidArgumentError(
        "it is damaged; delete it to start a new campaign on the same corpus");
  }
  return file;
}

absl::StatusOr<std::unique_ptr<CampaignFolder>> CampaignFolder::Open(
    const fs::path& path, const CampaignIdentity& identity,
    std::shared_ptr<const FileLock> lock) {
  if (lock == nullptr) {
    CQ_ASSIGN_OR_RETURN(lock, Lock(path, FileLock::Mode::kExclusive));
  }
  std::unique_ptr<CampaignFolder> folder(
      new CampaignFolder(path, std::move(lock)));
  CQ_RETURN_IF_ERROR(folder->Adopt(identity));
  return folder;
}

absl::StatusOr<std::shared_ptr<const FileLock>> CampaignFolder::Lock(
    const fs::path& path, FileLock::Mode mode) {
  std::error_code ignored;
  // The added name takes a final slash with it when it goes.
  fs::path around =
      fs::weakly_canonical(fs::absolute(path / "-", ignored), ignored)
          .parent_path();
  while (around.has_relative_path()) {
    around = around.parent_path();
    if (HoldsCampaign(around) &&
        absl::IsUnavailable(
            FileLock::OnFolder(around, FileLock::Mode::kShared).status())) {
      return absl::UnavailableError(
          absl::StrCat(path.native(), " is inside ", around.native(),
                       ", which is in use by a campaign; give another --out"));
    }
  }
  absl::StatusOr<std::unique_ptr<FileLock>> lock =
      FileLock::OnFolder(path, mode);
  if (absl::IsUnavailable(lock.status())) {
    return absl::UnavailableError(absl::StrCat(
        path.native(), " is in use by ",
        mode == FileLock::Mode::kShared ? "a campaign"
                                        : "another campaign or command",
        "; give another --out"));
  }
  return lock;
}

bool CampaignFolder::HoldsCampaign(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path / kFileName, ignored);
}

absl::Status CampaignFolder::Adopt(const CampaignIdentity& identity) {
  const fs::path file = path_ / kFileName;
  std::error_code ignored;
  if (fs::exists(file, ignored)) {
    CQ_ASSIGN_OR_RETURN(const std::string text, ReadFile(file));
    absl::StatusOr<CampaignFile> parsed = ParseCampaignFile(text);
    if (!parsed.ok()) {
      return absl::InvalidArgumentError(
          absl::StrCat(file.native(), ": ", parsed.status().message()));
    }
    file_ = *std::move(parsed);
    const CampaignIdentity& old = file_.identity;
    if (old.model != identity.model) {
      return absl::InvalidArgumentError(absl::StrCat(
          path_.native(), " holds a campaign for the model ", old.model,
          ", not for ", identity.model, "; give another --out"));
    }
    if (old.given != identity.given && old.complete != identity.complete) {
      return absl::InvalidArgumentError(absl::StrCat(
          path_.native(), " holds a campaign with ", old.given, ", not with ",
          identity.given, "; give another --out, and --seeds ",
          corpus().native(), " to start from its corpus"));
    }
  }
  file_.identity = identity;
  // What a campaign that was killed had begun to write.
  for (const fs::path& folder : {path_, corpus(), findings(), faults()}) {
    for (const fs::path& leftover : FilesIn(folder)) {
      if (leftover.filename().native().starts_with(kTemporaryPrefix)) {
        fs::remove(leftover, ignored);
      }
    }
  }
  return absl::OkStatus();
}

absl::Status CampaignFolder::SaveFile() const {
  return WriteFileAtomically(path_ / kFileName, FormatCampaignFile(file_));
}

std::vector<fs::path> CampaignFolder::OwnTraces(const fs::path& folder) {
  std::vector<fs::path> files = FilesIn(folder);
  std::erase_if(files, [](const fs::path& file) {
    const std::string stem = file.stem();
    return file.extension() != kTraceExtension || stem.size() < kDigestLength ||
           !std::all_of(stem.end() - kDigestLength, stem.end(),
                        absl::ascii_isxdigit);
  });
  return files;
}

absl::Status CampaignFolder::Preserve(const fs::path& trace,
                                      std::string_view replacement) const {
  std::error_code ignored;
  if (!fs::exists(trace, ignored)) {
    return absl::OkStatus();
  }
  CQ_ASSIGN_OR_RETURN(const std::string text, ReadFile(trace));
  return text == replacement
             ? absl::OkStatus()
             : WriteFileAtomically(
                   corpus() / (ShortDigestOf(text) + kTraceExtension), text);
}

void CampaignFolder::Sync() const { syncfs(lock_->descriptor()); }

}  // namespace cq
