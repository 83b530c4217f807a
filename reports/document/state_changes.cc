#include "reports/document/state_changes.h"

#include <algorithm>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"

namespace cq {
namespace {

using Values = std::vector<std::string>;

// A ring is "NAME.size" followed by that many "NAME[i]...". Moves `at` past it.
std::optional<StatePart> TakeQueue(const Snapshot& fields, size_t& at) {
  constexpr std::string_view kSize = ".size";
  const std::string& first = fields[at].name;
  if (!first.ends_with(kSize)) {
    return std::nullopt;
  }
  StatePart queue{first.substr(0, first.size() - kSize.size()), true};
  const auto begins = [&](size_t index, const std::string& prefix) {
    return index < fields.size() && fields[index].name.starts_with(prefix);
  };
  size_t end = at + 1;
  for (std::string entry = queue.name + "[0]"; begins(end, entry);
       entry = absl::StrCat(queue.name, "[", queue.values.size(), "]")) {
    std::string& text = queue.values.emplace_back();
    for (; begins(end, entry); ++end) {
      std::string name = fields[end].name.substr(entry.size());
      name.erase(0, name.starts_with('.') ? 1 : 0);
      absl::StrAppend(&text, text.empty() ? "" : " ", name,
                      name.empty() ? "" : "=", fields[end].value);
    }
  }
  // A struct may have a member called size, too.
  if (fields[at].value != std::to_string(queue.values.size()) ||
      begins(end, queue.name + ".") ||
      (at > 0 && begins(at - 1, queue.name + "."))) {
    return std::nullopt;
  }
  at = end;
  return queue;
}

std::vector<StatePart> PartsOf(const Snapshot& fields) {
  std::vector<StatePart> parts;
  for (size_t at = 0; at < fields.size();) {
    if (std::optional<StatePart> queue = TakeQueue(fields, at)) {
      parts.push_back(*std::move(queue));
    } else {
      parts.push_back({fields[at].name, false, {fields[at].value}});
      ++at;
    }
  }
  return parts;
}

// How many to drop from the front so that the most entries stay as they are.
int BestDrop(const Values& before, const Values& after) {
  const auto kept = [&](int drop) {
    int count = 0;
    for (size_t i = 0; i + drop < before.size() && i < after.size(); ++i) {
      count += before[i + drop] == after[i];
    }
    return count;
  };
  int best = std::max<int>(std::ssize(before) - std::ssize(after), 0);
  int most = kept(best);
  for (int drop = 0;
       most < std::min(std::ssize(before) - drop, std::ssize(after)); ++drop) {
    if (const int count = kept(drop); count > most) {
      best = drop;
      most = count;
    }
  }
  return best;
}

StateChange ChangeOf(size_t part, const Values& before, const Values& after) {
  StateChange change{.part = static_cast<int>(part),
                     .drop = BestDrop(before, after),
                     .size = static_cast<int>(after.size())};
  for (int i = 0; i < change.size; ++i) {
    const size_t source = i + change.drop;
    if (source >= before.size() || before[source] != after[i]) {
      change.writes.push_back({i, after[i]});
    }
  }
  return change;
}

}  // namespace

StateTracker::StateTracker(const Snapshot& first) {
  Advance(first);
  for (size_t i = 0; i < first_.size(); ++i) {
    first_[i].values = values_[i];
  }
}

std::vector<StateChange> StateTracker::Advance(const Snapshot& next) {
  std::vector<Values> values(first_.size());
  std::map<std::string, int> seen;
  for (StatePart& part : PartsOf(next)) {
    // Nothing stops a model from giving two fields one name.
    if (const int count = ++seen[part.name]; count > 1) {
      absl::StrAppend(&part.name, " (", count, ")");
    }
    const auto [entry, added] = indices_.emplace(part.name, first_.size());
    if (added) {
      first_.push_back({part.name, part.queue});
      values.emplace_back();
    }
    values[entry->second] = std::move(part.values);
  }
  values_.resize(values.size());
  std::vector<StateChange> changes;
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i] != values_[i]) {
      changes.push_back(ChangeOf(i, values_[i], values[i]));
    }
  }
  values_ = std::move(values);
  return changes;
}

}  // namespace cq
