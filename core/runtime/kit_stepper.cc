#include "core/runtime/kit_stepper.h"

#include <algorithm>
#include <stdexcept>
#include <string>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_join.h"
#include "core/runtime/choice_enumerator.h"
#include "core/runtime/guard.h"
#include "support/status_macros.h"

namespace cq {
namespace {

// Further elements of an array would cost more to watch than they tell.
constexpr int kWatchedElements = 8;

FieldReader ReaderOf(const void* address, size_t bytes) {
  const size_t offset = reinterpret_cast<uintptr_t>(address) % 8;
  return {static_cast<const std::byte*>(address) - offset,
          static_cast<int>(offset * 8), ~uint64_t{0} >> (64 - bytes * 8)};
}

// Visits the fields that hold something.
class ContentVisitor : public abi::FieldVisitor {
 public:
  bool WantsLayout() const override { return false; }
  void Miscounted(int /*members*/, int /*declared*/) override {
    throw std::logic_error("Fields() does not declare every member");
  }
};

class GaugeLister final : public ContentVisitor {
 public:
  std::vector<Gauge> gauges;

  void EnterField(const char* name) override {
    levels_.push_back(levels_.back());
    levels_.back().names.push_back(name);
  }

  void EnterElement(int index) override {
    levels_.push_back(levels_.back());
    levels_.back().watched &= index < kWatchedElements;
  }

  void Leave() override { levels_.pop_back(); }

  void Visit(const abi::Field& field) override {
    bytes_ = field.bytes;
    if (levels_.back().watched) {
      gauges.push_back({Name(), field.type, field.max,
                        ReaderOf(field.address, field.bytes)});
    }
  }

  void VisitRing(const void* head, int capacity) override {
    if (std::exchange(levels_.back().watched, false)) {
      gauges.back().name = Name();
      gauges.back().head = ReaderOf(head, bytes_);
      gauges.back().capacity = capacity;
    }
  }

 private:
  struct Level {
    std::vector<std::string> names;
    bool watched = true;
  };

  std::string Name() const { return absl::StrJoin(levels_.back().names, "."); }

  std::vector<Level> levels_ = {Level()};
  size_t bytes_ = 0;
};

class Hasher final : public ContentVisitor {
 public:
  uint64_t hash = 1;

  bool WantsPaths() const override { return false; }

  void Visit(const abi::Field& field) override {
    const uint64_t value = ReaderOf(field.address, field.bytes).Read();
    if (value > field.max) {
      throw std::logic_error("a field is out of its range");
    }
    hash = (hash + value) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 29;
  }
};

class KitStepper final : public Stepper, private abi::Host {
 public:
  KitStepper(std::unique_ptr<Instance> instance, std::vector<Gauge> gauges)
      : instance_(std::move(instance)),
        context_(instance_->context()),
        gauges_(std::move(gauges)),
        enabled_(instance_->description().actions.size()) {
    instance_->Save(initial_);
    context_.host = this;
    context_.enabled = enabled_;
  }

  const std::vector<Gauge>& gauges() const override { return gauges_; }
  std::span<uint8_t> edges() const override { return context_.edges; }
  const Cause& CauseAt(int cause) const override { return causes_[cause]; }
  uint64_t exercised() const override { return context_.exercised; }

  absl::Status Guard(absl::FunctionRef<void()> steps) override {
    return instance_->Call(steps);
  }

  void Reset(StepListener& listener) override {
    listener_ = &listener;
    context_.exercised = 0;
    instance_->Restore(initial_);
  }

  std::span<const int> Enabled() override {
    context_.enabled_count = 0;
    instance_->OfferActions(abi::Mode::kList);
    return std::span(enabled_).first(context_.enabled_count);
  }

  bool Take(int action) override {
    Heartbeat();
    context_.enabled_count = 0;
    context_.action = action;
    instance_->OfferActions(abi::Mode::kOne);
    return context_.enabled_count != 0;
  }

  DutySet Observe() override { return instance_->Observe(); }

  uint64_t Fingerprint() override {
    abi::Program& program = instance_->program();
    const bool reduce = instance_->description().has_own_reductions ||
                        !instance_->description().reductions.empty();
    if (reduce) {
      instance_->Save(unreduced_);
      program.Reduce(/*own=*/true);
    }
    Hasher hasher;
    program.VisitFields(hasher);
    if (reduce) {
      instance_->Restore(unreduced_);
    }
    return hasher.hash;
  }

  void Mark() override { instance_->Save(mark_); }
  void RewindToMark() override { instance_->Restore(mark_); }

 private:
  // A violation's property, clause, tag, function and action.
  using Site = std::tuple<int, const void*, const void*, const void*, int>;

  int64_t Choose(const abi::Choice& choice) override {
    if (context_.action < 0) [[unlikely]] {
      ThrowBadChoice(choice, "is drawn in Observe()");
    }
    return listener_->Choose(choice);
  }

  void Violate(const abi::Violation& violation) override {
    const auto [entry, added] =
        sites_.try_emplace({violation.property, violation.clause, violation.tag,
                            violation.where.function, context_.action});
    if (added) {
      Cause cause = instance_->CauseOf(violation);
      entry->second = std::ranges::find(causes_, cause) - causes_.begin();
      if (entry->second == std::ssize(causes_)) {
        causes_.push_back(std::move(cause));
      }
    }
    listener_->Violated(entry->second, instance_->IsFatal(violation));
  }

  void Note(std::string_view /*text*/) override {}
  bool FinishStep() override { return false; }

  std::unique_ptr<Instance> instance_;
  abi::Context& context_;
  const std::vector<Gauge> gauges_;
  std::vector<int> enabled_;
  std::string initial_;
  std::string mark_;
  std::string unreduced_;
  StepListener* listener_ = nullptr;
  std::vector<Cause> causes_;
  absl::flat_hash_map<Site, int> sites_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Stepper>> NewKitStepper(
    std::unique_ptr<Instance> instance) {
  GaugeLister lister;
  CQ_RETURN_IF_ERROR(
      instance->Call([&] { instance->program().VisitFields(lister); }));
  const int no_action = std::ssize(instance->description().actions);
  auto stepper = std::make_unique<KitStepper>(std::move(instance),
                                              std::move(lister.gauges));
  // This learns where each iteration of a ForEach() ends. Otherwise the edges
  // that a run reaches would depend on the runs before it.
  CQ_RETURN_IF_ERROR(stepper->Guard([&] { stepper->Take(no_action); }));
  return stepper;
}

}  // namespace cq
