#include "kernel/run/machine.h"

#include <signal.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <mutex>
#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "core/runtime/guard.h"
#include "core/status_macros.h"

namespace cq::kernel {
namespace {

constexpr int kSetUpThread = CQ_MAX_THREADS;
constexpr int kQuestionStack = CQ_MAX_THREADS + 1;
constexpr int kMaxTrapsInStep = 10'000'000;

std::mutex turn;
constinit Memory the_memory;
uint64_t use_count = 0;

Site SiteOf(const Frame& frame) { return {frame.pc, frame.rbp}; }

// A thread that has yet to start is shown in its own function.
Site SiteOfThread(int thread) {
  const Frame& frame = *the_memory.frame(thread);
  return frame.trap == CQ_TRAP_POINT && frame.b != 0 ? Site{frame.b + 1}
                                                     : SiteOf(frame);
}

// Serves the functions that say whether a thread may go on.
class Questioner final : public Witness {
 public:
  int64_t Choose(const abi::Choice& /*choice*/) override {
    throw std::logic_error("the condition of a cq_await() makes a choice");
  }
  void Violated(const Violation& violation, bool /*fatal*/) override {
    throw std::logic_error("in the condition of a cq_await(), " +
                           CauseText(violation.cause));
  }
};

}  // namespace

int64_t Witness::Declare(const Frame& /*frame*/) {
  throw std::logic_error(
      "it starts a thread or declares something outside cq_setup()");
}

Memory& Machine::memory() { return the_memory; }
uint64_t Machine::uses() { return use_count; }

absl::Status Machine::Use(absl::FunctionRef<void()> call) {
  const std::lock_guard lock(turn);
  ++use_count;
  CQ_RETURN_IF_ERROR(the_memory.Install(program_.image));
  const absl::Status status = Guarded([&] {
    CatchFaults();
    LatestFaults().warning_addresses = program_.warning_addresses;
    call();
  });
  return status.ok() ? status
                     : absl::InternalError(absl::StrCat(
                           "the harness cannot go on: ", status.message()));
}

Frame* Machine::NewFrame(int stack, uint64_t function,
                         uint64_t argument) const {
  Frame* frame = At<Frame>(Memory::StackTop(stack)) - 1;
  *frame = {.r12 = argument, .rbx = function, .pc = program_.image->enter};
  return the_memory.frame(stack) = frame;
}

void Machine::Boot(Witness& witness) {
  the_memory.Clear();
  NewFrame(kSetUpThread, program_.image->symbols.at("cq_boot"), 0);
  Run(kSetUpThread, kSetUpThread, Until::kEnd, witness);
}

void Machine::Start(int thread, const Frame& request, Witness& witness) {
  NewFrame(thread, request.b, request.c);
  Run(thread, thread,
      request.d == CQ_THREAD_EARLY ? Until::kWait : Until::kPoint, witness);
}

int64_t Machine::Ask(int thread, uint64_t function, uint64_t argument) {
  Questioner questioner;
  NewFrame(kQuestionStack, function, argument);
  Run(kQuestionStack, thread, Until::kEnd, questioner);
  return result_;
}

bool Machine::IsEnabled(int thread) {
  const Frame* frame = the_memory.frame(thread);
  // A bool is only the low byte of its register.
  return frame != nullptr && (frame->trap != CQ_TRAP_WAIT ||
                              (Ask(thread, frame->b, frame->c) & 0xff) != 0);
}

bool Machine::Step(int thread, Witness& witness) {
  Heartbeat();
  chosen_.clear();
  Exercise(program_.no_warning);
  Exercise(program_.no_crash);
  // Memory may have been freed while the thread was set aside.
  const Frame& frame = *the_memory.frame(thread);
  return (frame.trap != CQ_TRAP_ACCESS || CheckAccess(frame, witness)) &&
         Run(thread, thread, Until::kPoint, witness);
}

bool Machine::Run(int stack, int self, Until until, Witness& witness) {
  Frame*& frame = the_memory.frame(stack);
  const Faults& faults = LatestFaults();
  int64_t result = 0;
  for (int traps = 0; traps < kMaxTrapsInStep; ++traps) {
    frame = Resume(frame, result);
    if (faults.warning_count != 0) [[unlikely]] {
      ReportWarnings(witness);
    }
    if (frame == nullptr) [[unlikely]] {
      ReportFault(witness);
      return false;
    }
    if (!edges.empty()) {
      edges[frame->pc % edges.size()] = 1;
    }
    result = 0;
    if (frame->trap == CQ_TRAP_ACCESS) {
      if (until == Until::kPoint &&
          std::cmp_less_equal(frame->d, program_.switch_at) &&
          frame->a >= CQ_DATA && frame->a < CQ_UNMODELLED) {
        return true;
      }
      if (!CheckAccess(*frame, witness)) {
        return false;
      }
    } else if (frame->trap == CQ_TRAP_SELF) {
      result = self;
    } else if (frame->trap == CQ_TRAP_POINT) {
      if (until == Until::kPoint) {
        return true;
      }
    } else if (frame->trap == CQ_TRAP_WAIT) {
      if (until != Until::kEnd) {
        return true;
      }
      if (stack == kQuestionStack || !IsEnabled(stack)) {
        GiveUp("it blocks where no other thread can run", SiteOf(*frame));
      }
    } else if (frame->trap == CQ_TRAP_EXIT) {
      result_ = static_cast<int64_t>(std::exchange(frame, nullptr)->a);
      return true;
    } else if (const std::optional<int64_t> served = Serve(*frame, witness)) {
      result = *served;
    } else {
      return false;
    }
  }
  GiveUp(
      "a thread loops with no scheduling point; if it spins on a variable, try "
      "--set switch_at=accesses",
      SiteOf(*frame));
}

bool Machine::CheckAccess(const Frame& frame, Witness& witness) {
  const int property = program_.property(Rule::kMemorySafe);
  Exercise(property);
  const char* misuse = the_memory.Misuse(frame.a, frame.b, frame.c != 0);
  if (misuse != nullptr) [[unlikely]] {
    RequireModelled(frame.a, SiteOf(frame));
    Report(property, misuse, SiteOf(frame), witness);
  }
  return misuse == nullptr;
}

std::optional<int64_t> Machine::Serve(const Frame& frame, Witness& witness) {
  switch (frame.trap) {
    case CQ_TRAP_CHOOSE:
      return Choose(frame, witness);
    case CQ_TRAP_ALLOCATE:
      return the_memory.Allocate(frame.a);
    case CQ_TRAP_FREE:
      if (const char* misuse = the_memory.Free(frame.a)) {
        Report(program_.property(Rule::kMemorySafe), misuse, SiteOf(frame),
               witness);
        return std::nullopt;
      }
      return 0;
    case CQ_TRAP_CHECK: {
      const std::vector<int>& known = program_.harness_properties;
      const int property = frame.a < known.size() ? known[frame.a] : -1;
      Exercise(property);
      if (frame.b == 0) {
        Report(property, At(frame.c), SiteOf(frame), witness);
      }
      return 0;
    }
    case CQ_TRAP_WARN:
      Report(program_.no_warning, At(frame.a), SiteOf(frame), witness);
      return 0;
    case CQ_TRAP_NOTE:
      if (witness.notes != nullptr) {
        witness.notes->emplace_back(At(frame.a));
      }
      return 0;
    case CQ_TRAP_GIVE_UP:
      GiveUp(At(frame.a), SiteOf(frame));
    case CQ_TRAP_EVENT:
      return Judge(frame, witness);
    case CQ_TRAP_SWITCH_AT:
      return program_.switch_at;
    default:
      return witness.Declare(frame);
  }
}

int64_t Machine::Choose(const Frame& frame, Witness& witness) {
  const char* name = At(frame.a);
  const auto count = static_cast<int64_t>(frame.c);
  if (count < 1 || count > 32) {
    GiveUp("a choice needs 1 to 32 values", SiteOf(frame));
  }
  const auto is_name = [&](const char* other) {
    return std::strcmp(name, other) == 0;
  };
  if (is_name(kFunctionChoice) || std::ranges::any_of(chosen_, is_name)) {
    GiveUp(absl::StrCat("a step has two choices called '", name,
                        "'; rename one, or call cq_yield() between them"),
           SiteOf(frame));
  }
  chosen_.push_back(name);
  const uint32_t all = UINT32_MAX >> (32 - count);
  return witness.Choose(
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

int64_t Machine::Judge(const Frame& frame, Witness& witness) {
  Judgement judgement{.notes = witness.notes};
  const int64_t result = JudgeEvent(Memory::ledger(), frame, judgement);
  for (const Rule rule : kConsumerRules) {
    if ((judgement.exercised >> static_cast<int>(rule) & 1) != 0) {
      Exercise(program_.property(rule));
    }
  }
  for (const auto& [rule, clause] : judgement.broken) {
    Report(program_.property(rule), clause, SiteOf(frame), witness);
  }
  return result;
}

DutySet Machine::Observe(Witness& witness) {
  uint32_t alive = 0;
  Holders holders = {};
  for (int thread = 0; thread < program_.threads(); ++thread) {
    alive |= (the_memory.frame(thread) != nullptr) << thread;
    holders[thread] = IsEnabled(thread) ? 0 : HoldersOf(thread);
  }
  if (const int thread = Deadlocked(holders); thread >= 0) {
    Report(program_.property(Rule::kNoDeadlock),
           "threads wait only for each other", SiteOfThread(thread), witness);
  }
  return MemoryDuties() | ThreadDuties(alive);
}

uint16_t Machine::HoldersOf(int thread) {
  const Frame* frame = the_memory.frame(thread);
  return frame != nullptr && frame->d != 0
             ? Ask(thread, frame->d, frame->c) & ((1 << CQ_MAX_THREADS) - 1)
             : 0;
}

int Machine::Deadlocked(const Holders& holders) {
  for (int thread = 0; thread < program_.threads(); ++thread) {
    uint32_t awaited = holders[thread];
    if (awaited != 0) {
      Exercise(program_.property(Rule::kNoDeadlock));
    }
    for (uint32_t followed = 0; awaited != followed;) {
      const int other = std::countr_zero(awaited & ~followed);
      followed |= 1 << other;
      awaited |= holders[other];
    }
    if ((awaited >> thread & 1) != 0) {
      return thread;
    }
  }
  return -1;
}

DutySet Machine::Pending(Wait wait) {
  const DutySet duty = program_.duties[static_cast<int>(wait)];
  Exercise(duty != 0 ? program_.property(Rule::kEventuallyCompletes) : -1);
  return duty;
}

DutySet Machine::MemoryDuties() {
  Judgement judgement;
  JudgeState(Memory::ledger(), judgement);
  DutySet duties = *At<uint32_t>(program_.image->busy_workers)
                   << program_.first_work_duty;
  for (uint32_t waits = judgement.pending; waits != 0; waits &= waits - 1) {
    duties |= Pending(static_cast<Wait>(std::countr_zero(waits)));
  }
  return duties;
}

DutySet Machine::ThreadDuties(uint32_t alive) {
  return (alive & program_.must_end) != 0 ? Pending(Wait::kCall) : 0;
}

void Machine::ReportWarnings(Witness& witness) {
  Faults& faults = LatestFaults();
  for (const Site& site : std::span(faults.warnings)
                              .first(std::exchange(faults.warning_count, 0))) {
    // Its function may have returned since, so its frame says nothing.
    const Site place{site.pc};
    if (std::ranges::count(program_.expected_warnings,
                           PlaceAt(*program_.image, place).function) == 0) {
      Report(program_.no_warning, "a WARN fires", place, witness);
    }
  }
}

void Machine::ReportFault(Witness& witness) {
  const Faults& faults = LatestFaults();
  Site site = faults.site;
  const bool is_in_code = site.pc - CQ_CODE <= program_.image->code.size();
  if (!is_in_code && Memory::IsOnStack(faults.sp)) {
    site.pc = *At<uint64_t>(faults.sp);
  }
  if (faults.signal == SIGSEGV || faults.signal == SIGBUS) {
    RequireModelled(faults.address, site);
    const bool overflows = faults.address - faults.sp + (64 << 10) < (65 << 10);
    const char* misuse = the_memory.Misuse(faults.address, 1, /*writes=*/true);
    Report(program_.property(Rule::kMemorySafe),
           overflows           ? "a stack overflows"
           : misuse != nullptr ? misuse
                               : "data is called as a function",
           site, witness);
  } else {
    Report(program_.no_crash,
           faults.signal == SIGFPE ? "a division fails" : "a BUG fires", site,
           witness);
  }
}

void Machine::Report(int property, const char* clause, Site site,
                     Witness& witness) {
  const std::vector<PropertyInfo>& properties = program_.description.properties;
  if (property < 0 || property >= std::ssize(properties)) {
    GiveUp(clause, site);
  }
  const Place& place = PlaceAt(*program_.image, site);
  witness.Violated({{properties[property].name, clause, place.function},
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
    GiveUp("it reaches " + names[index] +
               ", which nobody models. Define it in the harness, or add its "
               "file with a 'cqcheck-source:' line",
           site);
  }
}

Callers Machine::CallersOf(int thread, size_t most) const {
  return CallersAt(*program_.image, SiteOfThread(thread), most);
}

SourceLocation Machine::LocationOf(Site site) const {
  const Place& place = PlaceAt(*program_.image, site);
  return {place.file, place.line};
}

std::string Machine::Intent(int thread) {
  const Frame& frame = *the_memory.frame(thread);
  if (frame.trap != CQ_TRAP_ACCESS) {
    return At(frame.a);
  }
  return absl::StrCat(frame.d == CQ_AT_ATOMICS ? "atomic " : "",
                      frame.c != 0 ? "store" : "load");
}

}  // namespace cq::kernel
