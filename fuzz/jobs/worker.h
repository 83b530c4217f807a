// A campaign's worker process. It plays runs, confirms by Replay() what they
// find, and sends its parent whatever is new. It changes only its own copy of
// what the parent knew when it began.

#ifndef CQCHECK_FUZZ_JOBS_WORKER_H_
#define CQCHECK_FUZZ_JOBS_WORKER_H_

#include <chrono>
#include <cstdint>
#include <ctime>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "checker/stepping/player.h"
#include "checker/stepping/random.h"
#include "checker/stepping/settle.h"
#include "core/system.h"
#include "fuzz/campaign.h"
#include "fuzz/runs/features.h"
#include "fuzz/runs/fuzz_target.h"
#include "fuzz/store/corpus.h"
#include "fuzz/store/finding_store.h"

namespace cq {

// A trace that a campaign tries before it fuzzes.
struct StartupTrace {
  enum class Use : uint8_t {
    kReplay,        // An earlier finding, exactly and under its own settings.
    kSeed,          // As far as it goes, under the campaign's settings.
    kCorpus,        // The same, for a file that is in the corpus already.
    kCorpusIfTime,  // The same again, unless startup has taken too long.
  };
  std::filesystem::path file;
  Use use = Use::kSeed;
};

// What a worker inherits from the process that forks it.
struct WorkerContext {
  const Model& model;
  // One for each of the campaign's settings. Only the first has a corpus.
  std::vector<const System*> systems;
  const std::vector<std::string>& properties;  // Empty for all.
  const FindingStore& findings;
  Corpus& corpus;
  // The names of actions that have lately cost too much time.
  const std::map<std::string, double>& shunned;
  uint32_t& stop;  // Shared with the parent, which sets it.
  uint64_t seed = 0;
};

class Worker {
 public:
  // `target` is for the context's system of the index `settings`.
  Worker(const WorkerContext& context, size_t settings, FuzzTarget target);

  // Tries `startup` from the index `first` on. `deadline` is for those that
  // may be left out.
  void RunStartup(std::span<const StartupTrace> startup, size_t first,
                  std::chrono::steady_clock::time_point deadline);

  // Ends the process after about `effort` steps, where a run counts as several
  // more; or after `most_time`.
  [[noreturn]] void Fuzz(Engine engine, uint64_t effort,
                         std::chrono::milliseconds most_time);

  // These two test a run during which a worker died. Retrace() sends each step
  // before taking it, and Recheck() replays the steps. If the process dies in
  // both, the model is at fault.
  void Retrace(const Moves& moves);
  // Reports what the trace shows, and returns whether that is fatal.
  absl::StatusOr<bool> Recheck(const Trace& trace);

 private:
  using Clock = std::chrono::steady_clock;

  void TryStartupTrace(const StartupTrace& item);
  [[noreturn]] void WalkLong();
  // For the settings of a default search.
  [[noreturn]] void WalkSmall();
  // Plays one run and offers it to the corpus. Exits once the task is over.
  void FuzzOnce(absl::FunctionRef<void()> steps);
  // Plays `steps`, lets the fair actions finish, and reports what they find.
  // Returns false after a fault.
  bool Run(absl::FunctionRef<void()> steps);
  // The duties whose hang would be worth reporting.
  DutySet WantedDuties() const;
  // Whether to replay a hang of a known clause, which may be another cause.
  bool MayNameHang() const;
  void ReportDetections(const std::optional<Hang>& hang);
  void ReportFinding(const Cause& cause, int steps,
                     std::optional<int> loop_start);
  void ReportFault(const absl::Status& fault, const Moves& moves, bool slow);
  // A trace of this cause is reported only if it has fewer steps than this.
  int& StepsToBeat(const Cause& cause);
  Trace TraceOf(const Moves& moves);
  Trace TraceOfRun(int steps, std::optional<int> loop_start);
  void Shun(const std::string& action);
  void SendCounters();
  bool stopped() const;

  const WorkerContext& context_;
  const size_t settings_;
  const FuzzTarget target_;
  Player& player_ = *target_.player;
  Features& features_ = *target_.features;
  const Description& description_ = player_.system().description();
  const DutySet liveness_ = LivenessDuties(description_);
  Random random_{context_.seed};
  std::map<FindingStore::Key, int> to_beat_;
  // Pointers into that map, by the stepper's index of a cause, and by duty.
  std::vector<int*> cause_to_beat_;
  std::vector<int*> duty_to_beat_;
  bool fuzzing_ = false;
  bool adds_to_corpus_ = settings_ == 0;
  int64_t effort_left_ = 0;
  Clock::time_point end_of_task_;
  int64_t next_naming_ = 0;  // As a value of `effort_left_`.
  std::clock_t counted_cpu_ = std::clock();
  Clock::time_point last_send_ = Clock::now();
};

}  // namespace cq

#endif  // CQCHECK_FUZZ_JOBS_WORKER_H_
