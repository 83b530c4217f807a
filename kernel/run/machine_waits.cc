// Finds deadlocks and pending duties in the current state.

#include <algorithm>
#include <bit>

#include "kernel/run/cause_tags.h"
#include "kernel/run/machine.h"

namespace cq::kernel {

DutySet Machine::Observe(StepHandler& handler) {
  uint32_t alive = 0;
  uint32_t working = 0;
  Holders holders = {};
  for (int thread = 0; thread < program_.threads_in_use; ++thread) {
    if (memory().frame(thread) != nullptr) {
      alive |= 1 << thread;
      working |= (Memory::record(thread).work != 0) << thread;
    }
    holders[thread] = IsEnabled(thread) ? 0 : HoldersOf(thread);
  }
  if (const uint32_t circle = Deadlocked(holders); circle != 0) {
    // Which worker runs an item must not decide the cause.
    const auto rank = [&](int thread) {
      return (working >> thread & 1) != 0
                 ? std::pair(CQ_MAX_THREADS, CallersOf(thread, 1)[0]->function)
                 : std::pair(thread, std::string());
    };
    int thread = std::countr_zero(circle);
    for (uint32_t rest = circle; rest != 0; rest &= rest - 1) {
      thread = std::ranges::min(thread, std::countr_zero(rest), {}, rank);
    }
    Report(program_.property(Rule::kNoDeadlock),
           "threads wait only for each other", SiteOfThread(thread), handler);
  }
  return RequestDuties() | ThreadDuties(alive, working);
}

uint32_t Machine::HoldersOf(int thread) {
  const Frame* frame = memory().frame(thread);
  return frame != nullptr && frame->trap == CQ_TRAP_WAIT && frame->d != 0
             ? RunCondition(thread, frame->d, frame->c).value_or(0) &
                   ((1 << CQ_MAX_THREADS) - 1)
             : 0;
}

uint32_t Machine::Deadlocked(const Holders& holders) {
  uint32_t circle = 0;
  for (int thread = 0; thread < program_.threads_in_use; ++thread) {
    uint32_t awaited = holders[thread];
    if (awaited != 0) {
      Exercise(program_.property(Rule::kNoDeadlock));
    }
    for (uint32_t followed = 0; awaited != followed;) {
      const int other = std::countr_zero(awaited & ~followed);
      followed |= 1 << other;
      awaited |= holders[other];
    }
    circle |= awaited & 1 << thread;
  }
  return circle;
}

DutySet Machine::Pending(Wait wait) {
  const DutySet duty = program_.duties[static_cast<int>(wait)];
  Exercise(duty != 0 ? program_.property(Rule::kEventuallyCompletes) : -1);
  return duty;
}

DutySet Machine::RequestDuties() {
  ContractOutcome outcome;
  JudgeState(Memory::ledger(), program_.reported, outcome);
  DutySet duties = outcome.awaits_start ? program_.start_duty : 0;
  for (uint32_t waits = outcome.pending; waits != 0; waits &= waits - 1) {
    duties |= Pending(static_cast<Wait>(std::countr_zero(waits)));
  }
  return duties;
}

DutySet Machine::ThreadDuties(uint32_t alive, uint32_t working) {
  return working << program_.first_work_duty |
         ((alive & program_.must_end) != 0 ? Pending(Wait::kCall) : 0);
}

std::string Machine::HangTag() const {
  return WithCircumstances(
      program_.reported.has_device ? TagOfHang(Memory::ledger()) : "");
}

std::vector<std::string> Machine::HangNames(int duty) {
  const bool is_call =
      program_.duties[static_cast<int>(Wait::kCall)] == DutySet{1} << duty;
  std::vector<std::string> names;
  for (int thread = 0; thread < program_.threads_in_use; ++thread) {
    if (IsEnabled(thread)) {
      return {""};
    }
    if (memory().frame(thread) != nullptr &&
        (is_call ? (program_.must_end >> thread & 1) != 0
                 : duty == program_.first_work_duty + thread)) {
      names.push_back(CallersOf(thread, 1)[0]->function);
    }
  }
  names.resize(std::max<size_t>(names.size(), 1));
  return names;
}

}  // namespace cq::kernel
