#include "fuzz/store/finding_store.h"

#include <algorithm>
#include <system_error>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "core/trace_file.h"
#include "support/digest.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace cq {

namespace fs = std::filesystem;

Message FindingMessage(const Trace& trace, Minimality minimality) {
  return FuzzMessage(
      FuzzTopic::kFinding,
      {FormatTrace(trace), absl::StrCat(static_cast<int>(minimality))});
}

Message FaultMessage(const Trace& trace, const std::string& key,
                     const std::string& message, bool shrinkable) {
  return FuzzMessage(FuzzTopic::kFault, {FormatTrace(trace), key, message,
                                         shrinkable ? "1" : "0"});
}

FindingStore::Key FindingStore::KeyOf(const Trace& finding) const {
  const Key whole(finding.expect, finding.cause);
  const Key plain(finding.expect, WithoutAfter(finding.cause));
  const auto first = entries_.find(plain);
  const bool taken = first != entries_.end() &&
                     first->second.trace.cause != plain.second &&
                     first->second.trace.cause != finding.cause;
  return taken || entries_.contains(whole) ? whole : plain;
}

fs::path FindingStore::PathOf(const Key& key) const {
  const std::string name =
      ShortDigestOf(key.first + "\n" + key.second) + kTraceExtension;
  // A property's name is a plain word.
  return key.first.empty()
             ? folder_->faults() / name
             : folder_->findings() / (key.first.substr(0, 64) + "-" + name);
}

absl::Status FindingStore::Enter(const Message& message, const Entry*& added) {
  const std::vector<std::string>& parts = message.parts;
  Entry entry;
  CQ_ASSIGN_OR_RETURN(entry.trace, ParseTrace(parts.at(0)));
  std::string comment;
  Key key = KeyOf(entry.trace);
  if (TopicOf(message) == FuzzTopic::kFault) {
    key = {"", parts.at(1)};
    entry.fault = parts.at(2);
    entry.to_shrink = parts.at(3) == "1";
    entry.to_search = false;
    absl::StrAppend(&comment, "# ", absl::CEscape(entry.fault), "\n");
  } else {
    entry.minimality = static_cast<Minimality>(parts.at(1).at(0) - '0');
    entry.to_shrink = entry.minimality == Minimality::kUnfinished;
    entry.to_search = entry.minimality != Minimality::kShortest;
  }

  const auto [place, is_new] = entries_.try_emplace(key);
  Entry& old = place->second;
  if (is_new) {
    added = &old;
  } else {
    const size_t steps = entry.trace.steps.size();
    const size_t old_steps = old.trace.steps.size();
    // At the same length, only minimising has anything to add.
    if (steps > old_steps ||
        ActionAfter(entry.trace.cause).empty() >
            ActionAfter(old.trace.cause).empty() ||
        (steps == old_steps &&
         (entry.to_shrink || entry.minimality < old.minimality))) {
      return absl::OkStatus();
    }
    entry.searched_seconds = steps == old_steps ? old.searched_seconds : 0;
  }
  if (folder_ == nullptr) {
    old = std::move(entry);
    return absl::OkStatus();
  }
  const std::string text = FormatTraceAt(entry.trace, PathOf(key)) + comment;
  // An earlier campaign's trace may be the only one that suits an earlier
  // model.
  absl::Status saved = old.path.empty() ? folder_->Preserve(PathOf(key), text)
                                        : absl::OkStatus();
  if (saved.ok()) {
    saved = WriteFileAtomically(PathOf(key), text);
  }
  if (saved.ok() || old.path.empty()) {
    entry.path = saved.ok() ? PathOf(key) : "";
    old = std::move(entry);
  }
  if (!saved.ok() && old.path.empty()) {
    return absl::InvalidArgumentError(absl::StrCat(
        saved.message(), "; here is the trace that was not saved:\n", text));
  }
  return saved;
}

std::vector<std::string> FindingStore::RetireTheRest() const {
  std::vector<fs::path> earlier =
      CampaignFolder::OwnTraces(folder_->findings());
  std::ranges::copy(CampaignFolder::OwnTraces(folder_->faults()),
                    std::back_inserter(earlier));
  std::vector<std::string> retired;
  for (const fs::path& file : earlier) {
    if (std::ranges::any_of(entries_, [&](const auto& entry) {
          return PathOf(entry.first) == file;
        })) {
      continue;
    }
    const fs::path target = folder_->retired() / file.filename();
    if (!folder_->Preserve(target, ReadFile(file).value_or("")).ok()) {
      retired.push_back(file);
      continue;
    }
    std::error_code error;
    fs::create_directories(folder_->retired(), error);
    fs::rename(file, target, error);
    retired.push_back(error ? file : target);
  }
  return retired;
}

}  // namespace cq
