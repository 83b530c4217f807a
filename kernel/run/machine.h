// Runs a program's threads, one step at a time, and serves their traps. A step
// takes its thread from one scheduling point to the next.

#ifndef CQCHECK_KERNEL_RUN_MACHINE_H_
#define CQCHECK_KERNEL_RUN_MACHINE_H_

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/system.h"
#include "kernel/run/access_log.h"
#include "kernel/run/callers.h"
#include "kernel/run/memory.h"
#include "kernel/run/program.h"
#include "kernel/run/reorderer.h"
#include "kernel/run/step_handler.h"

namespace cq::kernel {

// The choice by which a step names its function. It has only ever one value.
inline constexpr char kFunctionChoice[] = "in";
// The choice by which a folded step says where it ends.
inline constexpr char kUntilChoice[] = "until";

class Machine {
 public:
  explicit Machine(const KernelProgram& program)
      : reorderer(program, memory()), program_(program) {}

  // All machines share one memory, and take turns. Call the other methods only
  // inside `call`, where the state is garbage until it is loaded. A harness
  // that cannot go on throws, and that is an Internal error.
  absl::Status Use(absl::FunctionRef<void()> call);
  static Memory& memory();
  const Image& image() const { return *program_.image; }
  // Counts calls of Use(), so that a caller can tell if another has intervened.
  static uint64_t uses();

  // Call this after catching, within Use(), an exception that ended a step.
  void AbandonStep();

  // Runs cq_setup(), and then brings each thread to its first point.
  void Boot(StepHandler& handler);
  void Start(int thread, const Frame& request, StepHandler& handler);

  // 0 if the thread is blocked or has ended; CQ_IF_ALL_WAIT or CQ_AT_ANY_TIME;
  // or else true.
  int Readiness(int thread);
  // A timer may wait for all other threads to block. With `others_may_run` it
  // counts as blocked, and the answer depends on no other thread.
  bool IsEnabled(int thread, bool others_may_run = false);
  // The thread must be enabled. False if a fatal violation ends the run.
  bool Step(int thread, StepHandler& handler);

  // Reports a deadlock, and returns the pending duties.
  DutySet Observe(StepHandler& handler);

  // The parts of Observe(), for a caller that remembers some of them. For each
  // thread, the set of threads that block it.
  using Holders = std::array<uint32_t, CQ_MAX_THREADS>;
  uint32_t HoldersOf(int thread);  // The thread must be blocked.
  // Returns the threads that wait in a cycle. This reads no state.
  uint32_t Deadlocked(const Holders& holders);
  DutySet RequestDuties();  // This reads only the ledger.
  // From two sets of threads: those that have not ended, and those in work.
  DutySet ThreadDuties(uint32_t alive, uint32_t working);

  // What tells hangs of a duty apart, once no thread can run: the functions in
  // which the threads that owe it are blocked. Otherwise one empty name.
  std::vector<std::string> HangNames(int duty);
  // The Cause::tag of every hang in this state.
  std::string HangTag() const;

  // These say where a live thread is, and what it is about to do.
  Callers CallersOf(int thread, size_t most = SIZE_MAX) const;
  static Site SiteOfThread(int thread);
  std::string Intent(int thread) const;
  SourceLocation LocationOf(Site site) const;

  uint64_t exercised = 0;      // As in Coverage.
  std::span<uint8_t> edges;    // If there are any, each trap counts in one.
  AccessLog* log = nullptr;    // Set it only between calls of Use().
  uint32_t routine_picks = 0;  // Of the latest choice, as for a Stepper.
  // Set by a step that fulfils a duty.
  bool has_fulfilled = false;
  // Set by a fatal violation that depends only on what the log has.
  bool fault_is_logged = false;
  Reorderer reorderer;

 private:
  // Where Run() stops.
  enum class StopAt : uint8_t { kPoint, kWait, kEnd };

  Frame* NewFrame(int stack, uint64_t function, uint64_t argument) const;
  bool TakeStep(int thread, StepHandler& handler);
  // `self` is the thread that the code sees as the current one. With no
  // `result`, the trap at which it stands has yet to be served.
  bool Run(int stack, int self, StopAt stop_at, StepHandler& handler,
           std::optional<int64_t> result = 0);
  void SetTracking();
  // Calls a wait's condition on a spare stack. Returns null if that reads a
  // variable whose function has returned, which is no part of the state.
  std::optional<int64_t> RunCondition(int thread, uint64_t function,
                                      uint64_t argument);
  // These give null if a fatal violation ends the run.
  std::optional<int64_t> Perform(const Frame& frame, StepHandler& handler);
  std::optional<int64_t> Serve(int self, const Frame& frame,
                               StepHandler& handler);
  std::optional<int64_t> Free(const Frame& frame, StepHandler& handler);
  int64_t Allocate(int self, const Frame& frame) const;
  void FollowUnset(const Frame& frame, StepHandler& handler);
  void CheckLeaks(int property, StepHandler& handler);
  void CheckProperty(const Frame& frame, StepHandler& handler);
  void NoteLock(int self, const Frame& frame) const;
  int64_t Choose(const Frame& frame, StepHandler& handler);
  int64_t Judge(const Frame& frame, StepHandler& handler);
  bool IsExpectedWarning(Site site) const;
  void ReportWarnings(StepHandler& handler);
  void ReportFault(StepHandler& handler);
  void Report(int property, const char* clause, Site site, StepHandler& handler,
              const std::string& tag = "");
  // Null if none has happened in this run.
  const KernelProgram::Mishap* FirstMishap() const;
  // Adds the first mishap that the run has met, and the harness's phrases.
  std::string WithCircumstances(std::string tag) const;
  [[noreturn]] void GiveUp(const std::string& reason, Site site) const;
  void RequireModelled(uint64_t address, Site site) const;
  void Exercise(int property) {
    exercised |= property < 0 ? 0 : uint64_t{1} << property;
  }
  DutySet Pending(Wait wait);

  const KernelProgram& program_;
  bool is_reordering_ = false;       // The reorderer follows this step.
  int64_t result_ = 0;               // Of the function that last ended.
  std::vector<const char*> chosen_;  // The names of this step's choices.
  std::optional<int64_t> chosen_cpu_;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_RUN_MACHINE_H_
