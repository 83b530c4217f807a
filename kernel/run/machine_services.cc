// How the machine serves the traps that are not scheduling points.

#include <algorithm>
#include <bit>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "kernel/run/machine.h"

namespace cq::kernel {
namespace {

constexpr char kUnsetClause[] = "an uninitialised value is used";

}  // namespace

int64_t Machine::Allocate(int self, const Frame& frame) const {
  const uint64_t bytes = frame.a;
  const int heap = program_.reductions.own_heaps ? self : Memory::kSetUpThread;
  const uint64_t object = Memory::Allocate(
      heap,
      {.bytes = bytes,
       .alignment = frame.d,
       .allocator = static_cast<uint8_t>(frame.b),
       .origin =
           frame.c != 0 ? CallFromTree(*program_.image, SiteOf(frame)) : 0});
  if (log != nullptr && bytes != 0) {
    log->Add(Memory::HeaderOf(heap), AccessKind::kWrite);
    log->Add(Memory::MarksOf(object, bytes), AccessKind::kNone);
    log->Add({AddressOf(&Memory::OriginOf(object)), object}, AccessKind::kNone);
    log->Add({object, object + bytes}, AccessKind::kLifetime);
  }
  return static_cast<int64_t>(object);
}

std::optional<int64_t> Machine::Free(const Frame& frame, StepHandler& handler) {
  if (const uint64_t bytes =
          log != nullptr ? Memory::ObjectBytes(frame.a) : 0) {
    // The marks on either side say where the object begins and ends.
    const MemoryRegion marks = Memory::MarksOf(frame.a, bytes);
    log->Add({marks.begin - 1, marks.end + 1}, AccessKind::kNone);
    log->Add({frame.a, frame.a + bytes}, AccessKind::kLifetime);
    log->accesses.back().is_own = true;
  }
  const int allocator = Memory::AllocatorOf(frame.a);
  if (const char* misuse = memory().Free(frame.a, frame.b)) {
    Report(program_.property(Rule::kMemorySafe), misuse, SiteOf(frame),
           handler);
    return std::nullopt;
  }
  return allocator;
}

void Machine::CheckLeaks(int property, StepHandler& handler) {
  Exercise(property);
  for (int heap = 0; heap < Memory::kHeaps; ++heap) {
    if (log != nullptr) {
      log->Add(Memory::HeaderOf(heap), AccessKind::kRead);
      log->Add(Memory::MarksOfHeap(heap), AccessKind::kNone);
    }
    for (const uint64_t object : Memory::Watched(heap)) {
      const uint64_t& origin = Memory::OriginOf(object);
      if (log != nullptr) {
        log->Add({AddressOf(&origin), object + 1}, AccessKind::kTouch);
      }
      Report(property, "an allocation is never freed", {origin}, handler);
    }
  }
}

void Machine::CheckProperty(const Frame& frame, StepHandler& handler) {
  const std::vector<int>& known = program_.harness_properties;
  const int property = frame.a < known.size() ? known[frame.a] : -1;
  Exercise(property);
  if (frame.b != 0) {
    return;
  }
  // The harness may have written the clause at run time.
  if (log != nullptr) {
    log->Add(frame.c, std::strlen(At(frame.c)) + 1, CQ_READS);
  }
  Report(property, At(frame.c), SiteOf(frame), handler,
         frame.d != 0 ? At(frame.d) : "");
}

void Machine::NoteLock(int self, const Frame& frame) const {
  constexpr std::array kUses = {AccessKind::kAcquire, AccessKind::kRelease,
                                AccessKind::kLockWait, AccessKind::kRead,
                                AccessKind::kWrite};
  if (log != nullptr) {
    log->Add({frame.a, frame.a + sizeof(uint32_t)}, kUses[frame.b]);
    log->accesses.back().is_shared = frame.c != 0;
  }
  ThreadRecord::Locks& locks = Memory::record(self).locks;
  const auto lock = static_cast<uint32_t>(frame.a | frame.c);
  auto* const place =
      std::ranges::find(locks, frame.b == CQ_LOCK_ACQUIRES ? 0 : lock);
  if (place == locks.end() || frame.b > CQ_LOCK_RELEASES) {
    return;
  }
  if (frame.b == CQ_LOCK_ACQUIRES) {
    *place = lock;
  } else {
    *std::shift_left(place, locks.end(), 1) = 0;
  }
  if (log != nullptr) {
    log->LocksChanged();
  }
}

void Machine::FollowUnset(const Frame& frame, StepHandler& handler) {
  switch (frame.trap) {
    case CQ_TRAP_FILLS_UNSET:
      memory().unset().Fill(frame.a, frame.b, frame.c);
      break;
    case CQ_TRAP_COPIES_UNSET:
      memory().unset().Copy(frame.a, frame.c, frame.b);
      break;
    case CQ_TRAP_USES_MEMORY:
      if (UnsetMemory::Any(frame.a, frame.b) &&
          CallFromTree(*program_.image, SiteOf(frame)) != 0) {
        Report(program_.no_warning, kUnsetClause, SiteOf(frame), handler);
      }
      break;
    default:
      Report(program_.no_warning, kUnsetClause, {frame.a, frame.rbp}, handler);
      break;
  }
}

std::optional<int64_t> Machine::Serve(int self, const Frame& frame,
                                      StepHandler& handler) {
  switch (frame.trap) {
    case CQ_TRAP_CHOOSE:
      return Choose(frame, handler);
    case CQ_TRAP_ALLOCATE:
      return Allocate(self, frame);
    case CQ_TRAP_CALLS_ON:
      program_.threads_in_use =
          std::max(program_.threads_in_use, static_cast<int>(frame.a) + 1);
      return 0;
    case CQ_TRAP_CONTEXT:
      return static_cast<int64_t>(AddressOf(&Memory::record(self).context));
    case CQ_TRAP_IN_TREE:
      return CallFromTree(*program_.image, SiteOf(frame)) != 0 ? 1 : 0;
    case CQ_TRAP_MADE_BY:
      if (log != nullptr) {
        log->Add({frame.a, frame.a + 1}, AccessKind::kTouch);
      }
      return Memory::AllocatorAround(frame.a);
    case CQ_TRAP_PREEMPTS:
      return program_.preempts ? 1 : 0;
    case CQ_TRAP_CHOOSE_CPU:
      if (!chosen_cpu_) {
        chosen_cpu_ = Choose(frame, handler);
      }
      return chosen_cpu_;
    case CQ_TRAP_MISHAP:
      return FirstMishap() != nullptr ? 1 : 0;
    case CQ_TRAP_LEAKS:
      CheckLeaks(program_.harness_properties.at(frame.a), handler);
      return 0;
    case CQ_TRAP_FREE:
      return Free(frame, handler);
    case CQ_TRAP_CHECK:
      CheckProperty(frame, handler);
      return 0;
    case CQ_TRAP_WARN:
      if (frame.b == 0 || !IsExpectedWarning(SiteOf(frame))) {
        Report(program_.no_warning, At(frame.a), SiteOf(frame), handler);
      }
      return 0;
    case CQ_TRAP_NOTE:
      if (handler.notes != nullptr) {
        handler.notes->emplace_back(At(frame.a));
      }
      return 0;
    case CQ_TRAP_GIVE_UP:
      GiveUp(At(frame.a), SiteOf(frame));
    case CQ_TRAP_EVENT:
      return Judge(frame, handler);
    case CQ_TRAP_LOCK:
      NoteLock(self, frame);
      return 0;
    case CQ_TRAP_FILLS_UNSET:
    case CQ_TRAP_COPIES_UNSET:
    case CQ_TRAP_USES_MEMORY:
    case CQ_TRAP_USES_UNSET:
      FollowUnset(frame, handler);
      return 0;
    case CQ_TRAP_CRASH:
      Report(program_.no_crash, At(frame.a), SiteOf(frame), handler);
      return std::nullopt;
    case CQ_TRAP_BARRIER:
      return 0;
    case CQ_TRAP_WROTE:
      if (is_reordering_) {
        reorderer.Wrote(static_cast<int>(frame.a), frame.b, SiteOf(frame),
                        handler);
      }
      return 0;
    case CQ_TRAP_RUNS_ON:
      Memory::record(self).cpu = frame.a;
      return 0;
    case CQ_TRAP_WORK:
      Memory::record(self).work = frame.a;
      has_fulfilled |= frame.a == 0;
      return 0;
    default:
      return handler.Declare(frame);
  }
}

int64_t Machine::Choose(const Frame& frame, StepHandler& handler) {
  const char* name = At(frame.a);
  const auto count = static_cast<int64_t>(frame.c);
  if (count < 1 || count > 32) {
    GiveUp("a choice needs 1 to 32 values", SiteOf(frame));
  }
  const auto is_name = [&](const char* other) {
    return std::strcmp(name, other) == 0;
  };
  if (is_name(kFunctionChoice) || is_name(kUntilChoice) ||
      IsReorderingChoice({name}) || std::ranges::any_of(chosen_, is_name)) {
    GiveUp(absl::StrCat("a step has two choices called '", name,
                        "'; rename one, or call cq_yield() between them"),
           SiteOf(frame));
  }
  chosen_.push_back(name);
  routine_picks = frame.d != 0 ? static_cast<uint32_t>(frame.d) : 1;
  const uint32_t all = UINT32_MAX >> (32 - count);
  return handler.Choose(
      {.name = name,
       .type = frame.b != 0 ? ValueType::kEnum
               : count == 2 ? ValueType::kBool
                            : ValueType::kInteger,
       .low = 0,
       .high = count - 1,
       .sample = {.count = count},
       .names = Names(At<const char*>(frame.b), frame.b != 0 ? count : 0),
       .legal = all,
       .sampled = all});
}

int64_t Machine::Judge(const Frame& frame, StepHandler& handler) {
  ContractOutcome outcome{.notes = handler.notes};
  const DutySet before = log != nullptr ? RequestDuties() : 0;
  const int64_t result =
      JudgeEvent(Memory::ledger(), program_.reported, frame, outcome);
  if (log != nullptr) {
    log->Add(Memory::LedgerRegion(), AccessKind::kWrite);
    has_fulfilled |= (before & ~RequestDuties()) != 0;
  }
  for (uint32_t rules = outcome.exercised; rules != 0; rules &= rules - 1) {
    Exercise(program_.rules[std::countr_zero(rules)]);
  }
  for (const auto& [rule, clause, tag] : outcome.broken) {
    Report(program_.property(rule), clause, SiteOf(frame), handler, tag);
  }
  return result;
}

}  // namespace cq::kernel
