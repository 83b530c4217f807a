#include "kernel/trace/positions.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/str_cat.h"

namespace cq::kernel {
namespace {

std::string ShortLocation(const Place& place) {
  return absl::StrCat(std::filesystem::path(place.file).filename().native(),
                      ":", place.line);
}

}  // namespace

std::string Whereabouts(const Place& place) {
  return place.line != 0 ? " at " + ShortLocation(place)
                         : " in " + place.function;
}

bool HasEnded(int thread) { return Machine::memory().frame(thread) == nullptr; }

std::string PositionText(const Machine& machine, int thread) {
  if (HasEnded(thread)) {
    return "ended";
  }
  const Place& place = *machine.CallersOf(thread, 1)[0];
  return place.function + " " + ShortLocation(place);
}

bool IsInFunction(const Machine& machine, int thread,
                  const std::string& function, size_t depth) {
  return !HasEnded(thread) &&
         std::ranges::count(machine.CallersOf(thread, depth), function,
                            &Place::function) > 0;
}

// Code that the compiler has merged from several lines has none, and may go
// by the name of any caller.
bool IsAtFunction(const Machine& machine, int thread,
                  const std::string& function) {
  return !HasEnded(thread) &&
         IsInFunction(
             machine, thread, function,
             machine.CallersOf(thread, 1)[0]->line != 0 ? 1 : SIZE_MAX);
}

std::string IntentText(const Machine& machine, int thread) {
  const std::string field =
      machine.reorderer.MustCommit(thread)
          ? ""
          : FieldAt(machine.image(), Machine::SiteOfThread(thread));
  return machine.Intent(thread) + (field.empty() ? "" : " of " + field);
}

std::string NameOfStep(const Machine& machine, int thread, const Place& place) {
  const std::string intent = IntentText(machine, thread);
  const std::string name =
      IsAccess(*Machine::memory().frame(thread)) ? intent
      : intent.starts_with("writes a register")  ? "write to a register"
      : intent.starts_with("reads a register")   ? "load of a register"
                                                 : "call of " + intent;
  return name + Whereabouts(place);
}

}  // namespace cq::kernel
