#include "kernel/trace/step_notes.h"

#include <algorithm>
#include <utility>
#include <vector>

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

void StepNotes::Enter(const Callers& callers) {
  for (size_t depth = callers.size(); depth-- > 0;) {
    const Place& place = *callers[depth];
    if (place.shown && !place.file.starts_with("kernel/") &&
        said_.insert(place.function).second) {
      calls_.push_back(place.function);
    }
  }
}

void StepNotes::Lock(const std::string& field, const Place& place) {
  const std::string name = "[" + NameOfLock(field) + "]";
  if (!field.empty() && said_.insert(name).second) {
    if (calls_.empty() ||
        calls_.back().substr(0, calls_.back().find(' ')) != place.function) {
      calls_.push_back(place.function);
    }
    calls_.back() += " " + name;
  }
}

void StepNotes::SayOnce(const std::string& note) {
  if (said_.insert(note).second) {
    Say(note);
  }
}

void StepNotes::Say(const std::string& note) {
  SayCalls();
  notes_.push_back(note);
}

void StepNotes::SayCalls() {
  if (!calls_.empty()) {
    notes_.push_back(absl::StrJoin(std::exchange(calls_, {}), ", "));
  }
}

std::vector<std::string> StepNotes::Finish() {
  SayCalls();
  return std::move(notes_);
}

}  // namespace cq::kernel
