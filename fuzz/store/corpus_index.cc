#include "fuzz/store/corpus_index.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "support/digest.h"
#include "support/files.h"

namespace cq {
namespace {

namespace fs = std::filesystem;

std::string FormatIndex(const CorpusIndex& index) {
  std::string text = absl::StrCat("fingerprint: ", index.fingerprint, "\n");
  for (const std::string& name : index.needed) {
    absl::StrAppend(&text, "needed: ", name, "\n");
  }
  for (const std::string& name : index.spare) {
    absl::StrAppend(&text, "spare: ", name, "\n");
  }
  return absl::StrCat(text, "checksum: ", ShortDigestOf(text), "\n");
}

std::optional<CorpusIndex> ParseIndex(const std::string& text) {
  CorpusIndex index;
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    if (absl::ConsumePrefix(&line, "fingerprint: ")) {
      index.fingerprint = std::string(line);
    } else if (absl::ConsumePrefix(&line, "needed: ")) {
      index.needed.emplace(line);
    } else if (absl::ConsumePrefix(&line, "spare: ")) {
      index.spare.emplace(line);
    }
  }
  return FormatIndex(index) == text ? std::optional(index) : std::nullopt;
}

// In another order a longer run could keep a feature from a shorter one, and
// the next campaign would find and save such a run all over again.
std::vector<fs::path> ShortestFirst(const CampaignFolder& folder) {
  std::vector<std::pair<uintmax_t, fs::path>> sized;
  for (fs::path& file : CampaignFolder::OwnTraces(folder.corpus())) {
    std::error_code ignored;
    const uintmax_t size = fs::file_size(file, ignored);
    sized.emplace_back(size, std::move(file));
  }
  std::ranges::sort(sized);
  std::vector<fs::path> files(sized.size());
  std::ranges::transform(sized, files.begin(),
                         [](const auto& entry) { return entry.second; });
  return files;
}

}  // namespace

absl::Status CorpusIndex::Save(const CampaignFolder& folder) const {
  return WriteFileAtomically(folder.corpus_index(), FormatIndex(*this),
                             Sync::kLater);
}

CorpusPlan PlanCorpus(const CampaignFolder& folder,
                      const std::string& fingerprint) {
  const std::vector<fs::path> files = ShortestFirst(folder);
  const std::optional<CorpusIndex> last =
      ParseIndex(ReadFile(folder.corpus_index()).value_or(""));
  CorpusPlan plan = {.index = {.fingerprint = fingerprint}};
  if (!last) {
    plan.needed = files;
    return plan;
  }
  std::error_code ignored;
  for (const fs::path& file : files) {
    // A loss of power may have left it empty.
    if (last->needed.contains(file.filename()) &&
        !fs::is_empty(file, ignored)) {
      plan.needed.push_back(file);
    }
  }
  const bool still_spare = !fingerprint.empty() &&
                           fingerprint == last->fingerprint &&
                           plan.needed.size() == last->needed.size();
  std::vector<std::pair<fs::file_time_type, fs::path>> others;
  for (const fs::path& file : files) {
    if (still_spare && last->spare.contains(file.filename())) {
      plan.index.spare.insert(file.filename());
    } else if (!last->needed.contains(file.filename())) {
      others.emplace_back(fs::last_write_time(file, ignored), file);
    }
  }
  std::ranges::sort(others, std::greater());
  for (auto& [time, file] : others) {
    plan.others.push_back(std::move(file));
  }
  return plan;
}

}  // namespace cq
