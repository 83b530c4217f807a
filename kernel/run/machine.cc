#include "kernel/run/machine.h"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "core/runtime/guard.h"
#include "support/status_macros.h"

namespace cq::kernel {
namespace {

constexpr int kSetUpThread = Memory::kSetUpThread;
constexpr int kConditionStack = CQ_MAX_THREADS + 1;
constexpr int kMaxTrapsInStep = 10'000'000;
constexpr uint64_t kLoopsInStep = 4096;
// A loop that takes locks is then one step too, and each round is costly.
constexpr uint64_t kLoopsInUnpreemptedStep = 256;

std::mutex turn;
constinit Memory the_memory;
uint64_t use_count = 0;

// Returns flags such as CQ_READS, for a trap that is an access.
int EffectsOf(const Frame& frame) {
  switch (frame.trap) {
    case CQ_TRAP_LOAD:
      return CQ_READS | static_cast<int>(frame.c);
    case CQ_TRAP_STORE:
      return CQ_WRITES;
    case CQ_TRAP_UPDATE:
      return CQ_WRITES | CQ_UPDATES;
    default:
      return static_cast<int>(frame.c);
  }
}

bool Writes(const Frame& frame) {
  return (EffectsOf(frame) & (CQ_WRITES | CQ_WILL_WRITE)) != 0;
}

// Whether the trap is a scheduling point at switch_at=accesses.
bool IsPoint(const Frame& frame) {
  return IsAccess(frame) ? LevelOf(frame) <= CQ_AT_ACCESSES
                         : frame.trap <= CQ_TRAP_WAIT;
}

// An update leaves unset what was unset, and a copy has a trap of its own.
void KeepMasks(const Frame& frame) {
  if (frame.trap == CQ_TRAP_LOAD) {
    *At<uint64_t>(CQ_LOADED_UNSET) = UnsetMemory::Get(frame.a, frame.b);
  } else if (frame.trap == CQ_TRAP_STORE) {
    the_memory.unset().Put(frame.a, frame.b, frame.e);
  } else if (frame.trap == CQ_TRAP_ACCESS &&
             (frame.c & (CQ_WRITES | CQ_FREES)) != 0 &&
             (frame.c & CQ_COPIES) == 0) {
    the_memory.unset().Fill(frame.a, frame.b, 0);
  }
}

// Runs a wait's condition, which may neither choose nor break a property.
class ConditionHandler final : public StepHandler {
 public:
  int64_t Choose(const abi::Choice& /*choice*/) override {
    throw std::logic_error("the condition of a cq_await() makes a choice");
  }
  void Violated(const LocatedCause& violation, bool /*fatal*/) override {
    throw std::logic_error("in the condition of a cq_await(), " +
                           CauseText(violation.cause));
  }
};

}  // namespace

int64_t StepHandler::Declare(const Frame& /*frame*/) {
  throw std::logic_error(
      "it starts a thread or declares something outside cq_setup()");
}

Memory& Machine::memory() { return the_memory; }
uint64_t Machine::uses() { return use_count; }

absl::Status Machine::Use(absl::FunctionRef<void()> call) {
  const std::lock_guard lock(turn);
  ++use_count;
  CQ_RETURN_IF_ERROR(the_memory.Install(program_.image));
  std::string& marks = program_.marks;
  marks.resize(program_.image->mark_count);
  std::ranges::copy(marks, At(CQ_MARKS));
  const absl::Status status = Guarded([&] {
    CatchFaults();
    LatestFaults().warning_addresses = program_.warning_addresses;
    is_reordering_ = false;
    SetTracking();
    call();
  });
  std::copy_n(At(CQ_MARKS), marks.size(), marks.begin());
  return status.ok() ? status
                     : absl::InternalError(absl::StrCat(
                           "the harness cannot go on: ", status.message()));
}

void Machine::AbandonStep() {
  is_reordering_ = false;
  SetTracking();
}

void Machine::SetTracking() {
  *At<bool>(CQ_TRACKING) = log != nullptr || is_reordering_;
  *At<bool>(CQ_REORDERS) = is_reordering_;
}

Frame* Machine::NewFrame(int stack, uint64_t function,
                         uint64_t argument) const {
  Memory::record(stack) = {};
  Frame* frame = At<Frame>(AddressOf(&Memory::record(stack))) - 1;
  *frame = {.r12 = argument, .rbx = function, .pc = program_.image->enter};
  return the_memory.frame(stack) = frame;
}

void Machine::Boot(StepHandler& handler) {
  the_memory.Clear();
  NewFrame(kSetUpThread, program_.image->symbols.at("cq_boot"), 0);
  Run(kSetUpThread, kSetUpThread, StopAt::kEnd, handler);
}

void Machine::Start(int thread, const Frame& request, StepHandler& handler) {
  NewFrame(thread, request.b, request.c);
  Run(thread, thread,
      request.d == CQ_THREAD_EARLY ? StopAt::kWait : StopAt::kPoint, handler);
  const Frame* frame = the_memory.frame(thread);
  Memory::record(thread).lacks_barrier =
      program_.reorderings != 0 && frame != nullptr &&
      (Reorderer::OrdersOf(*frame) & CQ_ORDERS_LOADS) == 0;
}

std::optional<int64_t> Machine::RunCondition(int thread, uint64_t function,
                                             uint64_t argument) {
  ConditionHandler handler;
  NewFrame(kConditionStack, function, argument);
  const bool was_reordering = std::exchange(is_reordering_, false);
  *At<bool>(CQ_TRACKING) = true;
  const bool ends = Run(kConditionStack, thread, StopAt::kEnd, handler);
  is_reordering_ = was_reordering;
  SetTracking();
  return ends ? std::optional(result_) : std::nullopt;
}

int Machine::Readiness(int thread) {
  const Frame* frame = the_memory.frame(thread);
  if (const uint64_t cpu = frame != nullptr ? Memory::record(thread).cpu : 0) {
    if (log != nullptr) {
      log->Add(cpu, 1, CQ_READS);
    }
    if (*At<uint8_t>(cpu) != thread + 1) {
      return 0;
    }
  }
  if (frame == nullptr || frame->trap != CQ_TRAP_WAIT ||
      Reorderer::IsDelaying(thread)) {
    return frame != nullptr ? 1 : 0;
  }
  // A bool is only the low byte of its register.
  return static_cast<uint8_t>(
      RunCondition(thread, frame->b, frame->c).value_or(1));
}

bool Machine::IsEnabled(int thread, bool others_may_run) {
  const int readiness = Readiness(thread);
  if (readiness != CQ_IF_ALL_WAIT || others_may_run) {
    return readiness != 0 && readiness != CQ_IF_ALL_WAIT;
  }
  // What the others wait for is no part of this thread's step.
  AccessLog* const own_log = std::exchange(log, nullptr);
  bool all_wait = true;
  for (int other = 0; all_wait && other < program_.threads_in_use; ++other) {
    const int theirs = Readiness(other);
    all_wait = theirs == 0 || theirs == CQ_AT_ANY_TIME ||
               (theirs == CQ_IF_ALL_WAIT && other <= thread);
  }
  log = own_log;
  SetTracking();
  return all_wait;
}

bool Machine::Step(int thread, StepHandler& handler) {
  Heartbeat();
  chosen_.clear();
  chosen_cpu_.reset();
  Exercise(program_.no_warning);
  Exercise(program_.no_crash);
  // Without a log, skip the reorderer once the run has used up its bound.
  is_reordering_ = program_.reorderings != 0 &&
                   (log != nullptr || Reorderer::IsUnderWay(thread) ||
                    reorderer.IsWithinBound());
  if (!is_reordering_) {
    return TakeStep(thread, handler);
  }
  SetTracking();
  reorderer.BeginStep(thread, log);
  const bool goes_on = TakeStep(thread, handler);
  reorderer.EndStep();
  is_reordering_ = false;
  SetTracking();
  return goes_on;
}

bool Machine::TakeStep(int thread, StepHandler& handler) {
  const Frame& frame = *the_memory.frame(thread);
  if (std::exchange(Memory::record(thread).lacks_barrier, 0) != 0) {
    return true;
  }
  if (reorderer.MustCommit(thread)) {
    if (const auto [clause, pc] = reorderer.Commit(); clause != nullptr) {
      Report(program_.property(Rule::kMemorySafe), clause, {pc}, handler);
      return false;
    }
    // Only a delayed store makes a scheduling point of any other trap.
    return IsPoint(frame) ||
           Run(thread, thread, StopAt::kPoint, handler, std::nullopt);
  }
  if (is_reordering_) {
    reorderer.Pass(frame);
  }
  // Memory may have been freed while the thread was set aside.
  if (frame.trap == CQ_TRAP_WAIT && !RunCondition(thread, frame.b, frame.c)) {
    Report(program_.property(Rule::kMemorySafe), Memory::kReturnedClause,
           SiteOf(frame), handler);
    return false;
  }
  const std::optional<int64_t> result =
      IsAccess(frame) ? Perform(frame, handler) : 0;
  return result && Run(thread, thread, StopAt::kPoint, handler, result);
}

bool Machine::Run(int stack, int self, StopAt stop_at, StepHandler& handler,
                  std::optional<int64_t> result) {
  Frame*& frame = the_memory.frame(stack);
  const Faults& faults = LatestFaults();
  const int level = std::min(program_.switch_at, CQ_AT_ACCESSES);
  *At<uint64_t>(CQ_LOOPS_LEFT) =
      program_.preempts ? kLoopsInStep : kLoopsInUnpreemptedStep;
  for (int traps = 0; traps < kMaxTrapsInStep; ++traps) {
    frame = result ? Resume(frame, *result) : frame;
    if (faults.warning_count != 0) [[unlikely]] {
      ReportWarnings(handler);
    }
    if (frame == nullptr) [[unlikely]] {
      ReportFault(handler);
      return false;
    }
    if (!edges.empty()) {
      edges[frame->pc % edges.size()] = 1;
    }
    result = 0;
    if (is_reordering_ && !IsPoint(*frame)) {
      if (reorderer.StopsAt(*frame)) {
        return true;
      }
      reorderer.Pass(*frame);
    }
    if (IsAccess(*frame)) {
      if (stop_at == StopAt::kPoint && LevelOf(*frame) <= level &&
          frame->a >= CQ_VARIABLES && frame->a < CQ_UNMODELLED) {
        return true;
      }
      result = Perform(*frame, handler);
      if (!result ||
          (stack == kConditionStack && the_memory.HasReturned(frame->a))) {
        return false;
      }
    } else if (frame->trap == CQ_TRAP_SELF) {
      result = self;
    } else if (frame->trap == CQ_TRAP_POINT) {
      if (stop_at != StopAt::kPoint) {
        *At<uint64_t>(CQ_LOOPS_LEFT) = kLoopsInStep;
      } else if (program_.preempts || frame->d % 2 == 0) {
        return true;
      }
    } else if (frame->trap == CQ_TRAP_WAIT) {
      if (stop_at != StopAt::kEnd) {
        return true;
      }
      if (stack == kConditionStack || !IsEnabled(stack)) {
        GiveUp(
            "it blocks in the set-up or in the condition of a cq_await(), "
            "where no other thread can run",
            SiteOf(*frame));
      }
    } else if (frame->trap == CQ_TRAP_EXIT) {
      result_ = static_cast<int64_t>(std::exchange(frame, nullptr)->a);
      return true;
    } else if (result = Serve(self, *frame, handler); !result) {
      return false;
    }
  }
  GiveUp("it loops with no scheduling point; call cq_yield() in the loop",
         SiteOf(*frame));
}

std::optional<int64_t> Machine::Perform(const Frame& frame,
                                        StepHandler& handler) {
  const bool is_checked = LevelOf(frame) != CQ_AT_UNCHECKED;
  if (is_reordering_) {
    reorderer.Prepare(frame, EffectsOf(frame));
  }
  // An atomic is checked at its scheduling point, and a commit adds another.
  const bool follows_commit = is_reordering_ && reorderer.facts().commits &&
                              (~frame.c & (CQ_READS | CQ_WRITES)) == 0;
  if (log != nullptr) {
    log->Add(frame.a, frame.b, EffectsOf(frame));
    log->Add(is_checked || follows_commit ? Memory::MarksOf(frame.a, frame.b)
                                          : MemoryRegion(),
             AccessKind::kNone);
  }
  if (is_checked || follows_commit) {
    const int property = program_.property(Rule::kMemorySafe);
    Exercise(property);
    if (const char* misuse = the_memory.Misuse(frame.a, frame.b, Writes(frame)))
        [[unlikely]] {
      RequireModelled(frame.a, SiteOf(frame));
      Report(property, misuse, SiteOf(frame), handler);
      fault_is_logged = misuse == Memory::kFreedClause || frame.a < CQ_GATE;
      return std::nullopt;
    }
  }
  if (const std::optional<Reorderer::Value> other =
          is_reordering_ ? reorderer.Make(frame, EffectsOf(frame), handler)
                         : std::nullopt) {
    *At<uint64_t>(CQ_LOADED_UNSET) = other->unset;
    return other->bytes;
  }
  KeepMasks(frame);
  int64_t value = 0;
  if (is_checked && frame.trap == CQ_TRAP_LOAD) {
    std::memcpy(&value, At(frame.a), frame.b);
  } else if (is_checked && frame.trap != CQ_TRAP_ACCESS) {
    std::memcpy(At(frame.a), &frame.c, frame.b);
    if (is_reordering_ && NodeOf(frame) != 0) {
      reorderer.Wrote(CQ_WROTE_BYTES, NodeOf(frame),
                      LevelOf(frame) == CQ_AT_NONE ? Site() : SiteOf(frame),
                      handler);
    }
  }
  return value;
}

// A thread that has yet to start is shown in its own function.
Site Machine::SiteOfThread(int thread) {
  const Frame& frame = *the_memory.frame(thread);
  return frame.trap == CQ_TRAP_POINT && frame.b != 0 ? Site{frame.b + 1}
                                                     : SiteOf(frame);
}

Callers Machine::CallersOf(int thread, size_t most) const {
  return CallersAt(*program_.image, SiteOfThread(thread), most);
}

SourceLocation Machine::LocationOf(Site site) const {
  const Place& place = PlaceAt(*program_.image, site);
  return {place.file, place.line};
}

std::string Machine::Intent(int thread) const {
  const Frame& frame = *the_memory.frame(thread);
  if (Memory::record(thread).lacks_barrier != 0) {
    return "starts";
  }
  if (reorderer.MustCommit(thread)) {
    return "lets its delayed store be seen";
  }
  if (!IsAccess(frame)) {
    return At(frame.a);
  }
  return absl::StrCat(LevelOf(frame) == CQ_AT_ATOMICS ? "atomic " : "",
                      Writes(frame) ? "store" : "load");
}

}  // namespace cq::kernel
