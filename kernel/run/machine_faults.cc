// How the machine turns a fault into a violation, or into an error.

#include <signal.h>

#include <algorithm>
#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "kernel/run/machine.h"

namespace cq::kernel {

bool Machine::IsExpectedWarning(Site site) const {
  return std::ranges::count(program_.expected_warnings,
                            PlaceAt(*program_.image, site).function) > 0;
}

void Machine::ReportWarnings(StepHandler& handler) {
  Faults& faults = LatestFaults();
  for (const Site& site : std::span(faults.warnings)
                              .first(std::exchange(faults.warning_count, 0))) {
    // Its function may have returned since, so its frame says nothing.
    const Site place{site.pc};
    if (!IsExpectedWarning(place)) {
      Report(program_.no_warning, "a WARN fires", place, handler);
    }
  }
}

void Machine::ReportFault(StepHandler& handler) {
  const Faults& faults = LatestFaults();
  Site site = faults.site;
  const bool is_in_code = site.pc - CQ_CODE <= program_.image->code.size();
  if (!is_in_code && Memory::IsOnStack(faults.sp)) {
    site.pc = *At<uint64_t>(faults.sp);
  }
  if (faults.signal == SIGSEGV || faults.signal == SIGBUS) {
    RequireModelled(faults.address, site);
    const bool overflows = faults.address - faults.sp + (64 << 10) < (65 << 10);
    const char* misuse = memory().Misuse(faults.address, 1, /*writes=*/true);
    Report(program_.property(Rule::kMemorySafe),
           overflows           ? "a stack overflows"
           : misuse != nullptr ? misuse
                               : "data is called as a function",
           site, handler);
  } else {
    Report(program_.no_crash,
           faults.signal == SIGFPE ? "a division fails" : "a BUG fires", site,
           handler);
  }
}

const KernelProgram::Mishap* Machine::FirstMishap() const {
  for (const KernelProgram::Mishap& mishap : program_.mishaps) {
    if (log != nullptr) {
      log->Add(mishap.variable.address, mishap.variable.bytes, CQ_READS);
    }
    if (mishap.variable.Read() != mishap.at_first) {
      return &mishap;
    }
  }
  return nullptr;
}

std::string Machine::WithCircumstances(std::string tag) const {
  const auto add = [&](const std::string& phrase) {
    tag += tag.empty() ? phrase : ", " + phrase;
  };
  if (const KernelProgram::Mishap* mishap = FirstMishap()) {
    add(mishap->variable.name);
  }
  std::ranges::for_each(program_.tag_phrases, add);
  return tag;
}

void Machine::Report(int property, const char* clause, Site site,
                     StepHandler& handler, const std::string& tag) {
  const std::vector<PropertyInfo>& properties = program_.description.properties;
  if (property < 0 || property >= std::ssize(properties)) {
    GiveUp(clause, site);
  }
  const Place& place = PlaceAt(*program_.image, site);
  handler.Violated(
      {{properties[property].name, clause, place.function,
        WithCircumstances(property == program_.no_warning ? place.warning
                                                          : tag)},
       {place.file, place.line}},
      properties[property].kind == PropertyKind::kFatal);
}

void Machine::GiveUp(const std::string& reason, Site site) const {
  const Place& place = PlaceAt(*program_.image, site);
  throw std::runtime_error(absl::StrCat(reason, "\nin ", place.function,
                                        ", at ", place.file, ":", place.line));
}

void Machine::RequireModelled(uint64_t address, Site site) const {
  const std::vector<std::string>& names = program_.image->unmodelled;
  const uint64_t index = (address - CQ_UNMODELLED) / CQ_UNMODELLED_STRIDE;
  if (index < names.size()) {
    GiveUp("it reaches " + names[index] + kIsNotDefined +
               ". Define it in the harness, or add its "
               "file with a 'cqcheck-source:' line",
           site);
  }
}

}  // namespace cq::kernel
