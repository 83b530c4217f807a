// Steps a kernel program in place for the fuzzer, and reads the variables and
// rings that the harness watches.

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <utility>

#include "kernel/engines.h"
#include "kernel/run/machine.h"

namespace cq::kernel {
namespace {

// The fuzzer's view of which code a run has reached. A prime spreads addresses.
std::array<uint8_t, 8191> edge_counters;

FieldReader ReaderOf(const uint64_t& reading, uint64_t mask = UINT64_MAX) {
  return {.word = reinterpret_cast<const std::byte*>(&reading), .mask = mask};
}

class KernelStepper final : public Stepper, private StepHandler {
 public:
  explicit KernelStepper(std::shared_ptr<const KernelProgram> program)
      : program_(std::move(program)),
        machine_(*program_),
        readings_(program_->watches.size() + 1),
        ring_readings_(program_->rings.size()) {
    machine_.edges = edge_counters;
    // The last reading sums up where the threads are.
    for (size_t i = 0; i < readings_.size(); ++i) {
      const bool is_watch = i < program_->watches.size();
      gauges_.push_back(
          {.name = is_watch ? program_->watches[i].name : "threads",
           .max = is_watch ? kWatchedValues - 1 : 0,
           .value = ReaderOf(readings_[i],
                             is_watch ? kWatchedValues - 1 : UINT64_MAX)});
    }
    for (size_t i = 0; i < ring_readings_.size(); ++i) {
      const KernelProgram::Ring& ring = program_->rings[i];
      const bool is_measured = ring.produced.address != ring.consumed.address;
      const int period = 1 << std::min<uint64_t>(8 * ring.consumed.bytes, 30);
      gauges_.push_back({.name = ring.name,
                         .max = ring.entries,
                         .value = ReaderOf(ring_readings_[i].size,
                                           is_measured ? UINT64_MAX : 0),
                         .head = ReaderOf(ring_readings_[i].head, period - 1),
                         .capacity = period});
    }
  }

  const std::vector<Gauge>& gauges() const override { return gauges_; }
  std::span<uint8_t> edges() const override { return edge_counters; }
  const Cause& CauseAt(int cause) const override { return causes_[cause]; }
  uint64_t exercised() const override { return machine_.exercised; }
  uint32_t routine_picks() const override { return machine_.routine_picks; }

  uint32_t rarity() const override { return rarity_; }

  absl::Status Guard(absl::FunctionRef<void()> steps) override {
    return machine_.Use(steps);
  }

  void Reset(StepListener& listener) override {
    listener_ = &listener;
    machine_.exercised = 0;
    for (LoadWindow& window : machine_.reorderer.windows.of_thread) {
      window.Clear();
    }
    machine_.reorderer.windows.open = 0;
    Load(program_->initial_state);
  }

  std::span<const int> Enabled() override {
    size_t count = 0;
    for (int thread = 0; thread < program_->threads_in_use; ++thread) {
      if (machine_.IsEnabled(thread)) {
        enabled_[count++] = thread;
      }
    }
    return std::span(enabled_).first(count);
  }

  bool Take(int thread) override {
    if (!machine_.IsEnabled(thread)) {
      return false;
    }
    const char* function =
        callers_.At(Machine::SiteOfThread(thread)).function.c_str();
    listener_->Choose({.name = kFunctionChoice,
                       .type = ValueType::kEnum,
                       .sample = {.count = 1},
                       .names = Names(&function, 1),
                       .legal = 1,
                       .sampled = 1});
    thread_ = thread;
    machine_.Step(thread, *this);
    ReadGauges();
    return true;
  }

  DutySet Observe() override { return machine_.Observe(*this); }

  uint64_t Fingerprint() override {
    Machine::memory().Save(hashed_);
    return XXH3_64bits(hashed_.data(), hashed_.size());
  }

  void Mark() override {
    Machine::memory().Save(mark_);
    marked_windows_ = machine_.reorderer.windows;
  }
  void RewindToMark() override {
    Load(mark_);
    machine_.reorderer.windows = marked_windows_;
  }

 private:
  static constexpr uint64_t kWatchedValues = 16;

  struct RingReading {
    uint64_t head = 0;
    uint64_t size = 0;
  };

  void Load(const std::string& state) {
    Machine::memory().Load(state);
    ReadGauges();
  }

  void ReadGauges() {
    for (size_t i = 0; i < program_->watches.size(); ++i) {
      readings_[i] = program_->watches[i].Read();
    }
    for (size_t i = 0; i < ring_readings_.size(); ++i) {
      const KernelProgram::Ring& ring = program_->rings[i];
      RingReading& reading = ring_readings_[i];
      reading.head = ring.consumed.Read();
      // The difference is negative while one of the two has been reset.
      const uint64_t size =
          (ring.produced.Read() - reading.head) &
          UINT64_MAX >>
              (64 - 8 * std::min(ring.produced.bytes, ring.consumed.bytes));
      reading.size = size <= ring.entries ? size : 0;
    }
    uint64_t& positions = readings_.back() = 0;
    for (int thread = 0; thread < program_->threads(); ++thread) {
      const Frame* frame = Machine::memory().frame(thread);
      positions = positions * 1'000'003 +
                  (frame != nullptr ? frame->pc ^ frame->rbp << 32 : 0);
    }
  }

  int64_t Choose(const abi::Choice& choice) override {
    return listener_->Choose(choice);
  }

  // Nearly any store could be delayed, so the fuzzer is told to do that rarely.
  // An old load is likeliest to show after a load that saw a new value.
  bool Reorders(Reordering reordering) override {
    const Reorderer& reorderer = machine_.reorderer;
    if (reordering == Reordering::kOldLoad) {
      rarity_ = reorderer.windows.of_thread[thread_].has_raced ? 2 : 32;
    } else {
      rarity_ = reorderer.facts().is_silent ? 256 : 32;
    }
    const int64_t value = listener_->Choose(YesOrNo(reordering));
    rarity_ = 0;
    return value != 0;
  }

  void Violated(const LocatedCause& violation, bool fatal) override {
    const auto index =
        std::ranges::find(causes_, violation.cause) - causes_.begin();
    if (index == std::ssize(causes_)) {
      causes_.push_back(violation.cause);
    }
    listener_->Violated(static_cast<int>(index), fatal);
  }

  const std::shared_ptr<const KernelProgram> program_;
  Machine machine_;
  InnermostCallers callers_{*program_->image};
  std::string mark_;
  Reorderer::Windows marked_windows_;
  int thread_ = 0;  // The thread that takes the step.
  uint32_t rarity_ = 0;
  std::string hashed_;
  std::vector<uint64_t> readings_;
  std::vector<RingReading> ring_readings_;
  std::vector<Gauge> gauges_;
  std::array<int, CQ_MAX_THREADS> enabled_ = {};
  StepListener* listener_ = nullptr;
  std::vector<Cause> causes_;
};

}  // namespace

std::unique_ptr<Stepper> NewKernelStepper(
    std::shared_ptr<const KernelProgram> program) {
  return std::make_unique<KernelStepper>(std::move(program));
}

}  // namespace cq::kernel
