// The jobs of a campaign's worker processes. A worker plays runs, confirms by
// Replay() what they find, and sends its parent whatever is new. It changes
// only its own copy of what the parent knew when it began.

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
struct Starter {
  enum class Use : uint8_t {
    kReplay,        // An earlier finding, exactly and under its own settings.
    kSeed,          // As far as it goes, under the campaign's settings.
    kCorpus,        // The same, for a file that is in the corpus already.
    kCorpusIfTime,  // The same again, unless the opening has taken too long.
  };
  std::filesystem::path file;
  Use use = Use::kSeed;
};

struct Briefing {
  const Model& model;
  // One for each of the campaign's settings. Only the first has a corpus.
  std::vector<const System*> systems;
  const std::vector<std::string>& properties;  // Empty for all.
  const FindingStore& ledger;
  Corpus& corpus;
  // The names of actions that have lately cost too much time.
  const std::map<std::string, double>& shunned;
  uint32_t& stop;  // Shared with the parent, which sets it.
  uint64_t seed = 0;
};

class Worker {
 public:
  // `rig` is for the briefing's system of the index `settings`.
  Worker(const Briefing& briefing, size_t settings, FuzzTarget rig);

  // Tries `starters` from the index `first` on. `deadline` is for those that
  // may be left out.
  void Open(std::span<const Starter> starters, size_t first,
            std::chrono::steady_clock::time_point deadline);

  // Ends the process after about `effort` steps, where a run counts as several
  // more; or after `most_time`.
  [[noreturn]] void Fuzz(Engine engine, uint64_t effort,
                         std::chrono::milliseconds most_time);

  // For a run during which a worker died. The first sends the steps as it goes,
  // and the second replays them. Dying in both convicts the model.
  void Retrace(const Moves& moves);
  // It reports what the trace shows, and returns whether that is fatal.
  absl::StatusOr<bool> Recheck(const Trace& trace);

 private:
  using Clock = std::chrono::steady_clock;

  void OpenOne(const Starter& starter);
  [[noreturn]] void WalkLong();
  // For the settings of a default search.
  [[noreturn]] void WalkSmall();
  // One run and its aftermath; it may end the process.
  void FuzzOnce(absl::FunctionRef<void()> steps);
  // Plays `steps`, lets the fair actions finish, and reports what they find.
  // Returns false after a fault.
  bool Run(absl::FunctionRef<void()> steps);
  // The duties whose hang would be news.
  DutySet WantedDuties() const;
  // Whether to replay a hang of a known clause, which may be another cause.
  bool MayNameHang() const;
  void ReportDetections(const std::optional<Hang>& hang);
  void ReportFinding(const Cause& cause, int steps,
                     std::optional<int> loop_start);
  void ReportFault(const absl::Status& fault, const Moves& moves, bool slow);
  // A trace of this cause is news if it has fewer steps than this.
  int& BarFor(const Cause& cause);
  Trace TraceOf(const Moves& moves);
  Trace TraceOfRun(int steps, std::optional<int> loop_start);
  void Shun(const std::string& action);
  void SendTally();
  bool stopped() const;

  const Briefing& briefing_;
  const size_t settings_;
  const FuzzTarget rig_;
  Player& player_ = *rig_.player;
  Features& features_ = *rig_.features;
  const Description& description_ = player_.system().description();
  const DutySet liveness_ = LivenessDuties(description_);
  Random random_{briefing_.seed};
  std::map<FindingStore::Key, int> bars_;
  // Into that, by the stepper's index of a cause, and by duty.
  std::vector<int*> cause_bars_;
  std::vector<int*> duty_bars_;
  bool fuzzing_ = false;
  bool adds_to_corpus_ = settings_ == 0;
  int64_t effort_left_ = 0;
  Clock::time_point end_of_shift_;
  int64_t next_naming_ = 0;  // As a value of `effort_left_`.
  std::clock_t tallied_cpu_ = std::clock();
  Clock::time_point last_tally_ = Clock::now();
};

}  // namespace cq

#endif  // CQCHECK_FUZZ_JOBS_WORKER_H_
