#include "kernel/trace/summary.h"

#include <algorithm>
#include <filesystem>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace cq::kernel {
namespace {

// The last part of a field's path. Within a union the path has several ends,
// and one that is named like a lock is the likeliest.
std::string NameOfLock(const std::string& field) {
  const std::vector<std::string> parts =
      absl::StrSplit(field, absl::ByAnyChar(".,{}"), absl::SkipEmpty());
  const auto lock = std::find_if(parts.rbegin(), parts.rend(), [](auto& part) {
    return part.ends_with("lock") || part.ends_with("mutex");
  });
  return field.find('{') == std::string::npos
             ? field.substr(field.rfind('.') + 1)
         : lock != parts.rend() ? *lock
                                : parts.back();
}

}  // namespace

std::string ShortLocation(const Place& place) {
  return absl::StrCat(std::filesystem::path(place.file).filename().native(),
                      ":", place.line);
}

std::string Whereabouts(const Place& place) {
  return place.line != 0 ? " at " + ShortLocation(place)
                         : " in " + place.function;
}

void Summary::Enter(const Callers& callers) {
  for (size_t depth = callers.size(); depth-- > 0;) {
    const Place& place = *callers[depth];
    if (place.shown && !place.file.starts_with("kernel/") &&
        said_.insert(place.function).second) {
      calls_.push_back(place.function);
    }
  }
}

void Summary::Lock(const std::string& field, const Place& place) {
  const std::string name = "[" + NameOfLock(field) + "]";
  if (!field.empty() && said_.insert(name).second) {
    if (calls_.empty() ||
        calls_.back().substr(0, calls_.back().find(' ')) != place.function) {
      calls_.push_back(place.function);
    }
    calls_.back() += " " + name;
  }
}

void Summary::SayOnce(const std::string& note) {
  if (said_.insert(note).second) {
    Say(note);
  }
}

void Summary::Say(const std::string& note) {
  SayCalls();
  notes_.push_back(note);
}

void Summary::SayCalls() {
  if (!calls_.empty()) {
    notes_.push_back(absl::StrJoin(std::exchange(calls_, {}), ", "));
  }
}

std::vector<std::string> Summary::Finish() {
  SayCalls();
  return std::move(notes_);
}

}  // namespace cq::kernel
