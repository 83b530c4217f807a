// What a run reached, as a set of small numbers: edges of the model's code, and
// abstract states. Edges alone cannot tell a ring of 5 entries from one of 500,
// so the abstract states come from the fields that the model declares: roughly
// how large each is, after which action, and whether it has wrapped.

#ifndef CQCHECK_FUZZ_RUNS_FEATURES_H_
#define CQCHECK_FUZZ_RUNS_FEATURES_H_

#include <cstdint>
#include <span>
#include <vector>

#include "checker/stepping/player.h"
#include "core/campaign.h"
#include "fuzz/runs/frontier.h"
#include "fuzz/store/counters.h"

namespace cq {

// Features below this are abstract states, and the rest are edges.
inline constexpr uint32_t kStateFeatures = 1 << 16;

inline constexpr char kRunsCounter[] = "runs";
inline constexpr char kStepsCounter[] = "steps";
inline constexpr char kTimeCounter[] = "worker-microseconds";

// Whether it counts what has become of a ring or a number.
bool IsGaugeCounter(const std::string& name);

// For each action, the index of the first with its name.
std::vector<int> ActionGroups(const std::vector<ActionInfo>& actions);

class Features final : private StepWatcher {
 public:
  // Watches `player` from now on.
  explicit Features(Player& player);

  // Plays a run, as Player::Play() does, and counts it in counters().
  absl::Status Play(absl::FunctionRef<void()> steps);

  // The features of the last run.
  std::span<const uint32_t> reached() const { return reached_; }
  size_t count() const { return kStateFeatures + edges_.size(); }

  // The last step of this run by which a gauge was seen to have moved.
  int last_change() const { return last_change_; }

  // The frontier is told of each step from now on.
  void set_frontier(Frontier* frontier) { frontier_ = frontier; }

  Counters& counters() { return counters_; }
  void AddCpuMicroseconds(uint64_t time) { counters_[time_counter_] += time; }

  // These two turn a campaign's totals into its summary.
  void Summarize(Totals totals, CampaignResult& campaign) const;
  void SummarizeGauges(Totals totals, CampaignStats& stats) const;

 private:
  // A gauge, and what has become of it in this run.
  struct WatchedGauge {
    const Gauge* gauge = nullptr;
    uint32_t name_hash = 0;
    int peak_counter = 0;
    int full_counter = 0;
    int wrap_counter = 0;
    uint64_t head = 0;
    uint64_t size = 0;
    uint64_t left = 0;  // Entries that have left a ring.
    bool wrapped = false;
  };
  // A field of a watched gauge, and its value at the last sample.
  struct WatchedField {
    FieldReader field;
    uint64_t value = 0;
    int watch = 0;
  };

  void WatchField(const FieldReader& field, int watch);
  void AfterStep(int action, int steps) override;
  void Sample(int steps);
  void SampleField(WatchedField& watched, int steps);
  void SampleRing(WatchedGauge& watch, uint64_t size);
  void SampleSequence(WatchedGauge& watch, uint64_t before, uint64_t value);
  void Reach(uint32_t a, uint32_t b, uint32_t c);
  void CountOnce(int counter);
  void Finish();

  Player& player_;
  const std::span<uint8_t> edges_;
  Counters counters_;
  const int runs_counter_ = counters_.Declare(kRunsCounter);
  const int time_counter_ = counters_.Declare(kTimeCounter);
  const int steps_counter_ = counters_.Declare(kStepsCounter);
  std::vector<int> action_counters_;
  std::vector<int> property_counters_;
  std::vector<uint32_t> action_hashes_;
  std::vector<WatchedGauge> watches_;
  // For each word that has a gauge: its last value, and its fields.
  std::vector<FieldReader> words_;
  std::vector<uint64_t> word_values_;
  std::vector<std::vector<WatchedField>> fields_;

  std::vector<uint64_t> seen_ = std::vector<uint64_t>(kStateFeatures / 64);
  std::vector<uint32_t> reached_;
  std::vector<int> counted_;
  Frontier* frontier_ = nullptr;
  uint32_t last_action_ = 0;
  int last_change_ = 0;
};

}  // namespace cq

#endif  // CQCHECK_FUZZ_RUNS_FEATURES_H_
