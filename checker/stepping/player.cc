#include "checker/stepping/player.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "checker/stepping/gauge_words.h"
#include "core/runtime/choice_enumerator.h"
#include "support/status_macros.h"

namespace cq {
namespace {

constexpr int kObservePeriod = 256;
constexpr size_t kMaxFairMoves = 4096;

class FixedPicker final : public Picker {
 public:
  explicit FixedPicker(const Move& move) : move_(move) {}

  Pick PickFor(const abi::Choice& choice, int position) override {
    if (position == move_.raised) {
      return SampleValue(choice, SampleCount(choice) - 1) - choice.low;
    }
    return position < std::ssize(move_.picks) ? move_.picks[position] : 0;
  }

 private:
  const Move& move_;
};

struct SamplePicker final : Picker {
  explicit SamplePicker(const Stepper& stepper) : stepper(stepper) {}

  Pick PickFor(const abi::Choice& choice, int position) override {
    if (stepper.rarity() != 0) {
      return 0;
    }
    return position == 0 && budget != 0 ? budget
                                        : choices.Draw(choice) - choice.low;
  }

  const Stepper& stepper;
  Pick budget = 0;
  ChoiceEnumerator choices;
};

}  // namespace

std::string_view LoggedBytes(std::span<const uint32_t> log) {
  return {reinterpret_cast<const char*>(log.data() + 1),
          std::min<size_t>(log[0], log.size() - 1) * 4};
}

absl::StatusOr<std::unique_ptr<Player>> Player::Create(
    const System& system, std::span<uint32_t> log) {
  if (system.description().actions.size() > UINT16_MAX) {
    return absl::InvalidArgumentError("the model has over 65,535 actions");
  }
  CQ_ASSIGN_OR_RETURN(std::unique_ptr<Stepper> stepper, system.NewStepper());
  return std::unique_ptr<Player>(new Player(system, std::move(stepper), log));
}

Player::Player(const System& system, std::unique_ptr<Stepper> stepper,
               std::span<uint32_t> log)
    : system_(system),
      actions_(system.description().actions),
      stepper_(std::move(stepper)),
      log_(log),
      log_limit_(log.size() - kMaxPicks - 2),
      shunned_(actions_.size()) {
  log_[0] = 0;
  for (const Gauge& gauge : stepper_->gauges()) {
    AddToWords(gauge.value, gauge_words_);
  }
}

uint64_t Player::Outline() const {
  uint64_t hash = 0;
  for (const FieldReader& word : gauge_words_) {
    hash = std::rotl(hash, 11) + word.Read() * 0x9e3779b97f4a7c15;
  }
  return hash;
}

absl::Status Player::Play(absl::FunctionRef<void()> steps) {
  log_[0] = 0;
  steps_ = 0;
  fatal_ = false;
  trying_ = false;
  picker_ = nullptr;
  pending_.reset();
  detections_.clear();
  return stepper_->Guard([&] {
    stepper_->Reset(*this);
    Observe();
    steps();
    Observe();
  });
}

void Player::OpenStep(int action) {
  header_ = ++log_[0];
  log_[header_] = MoveHeader(action, /*among_enabled=*/false, 0);
}

std::span<const int> Player::Enabled() {
  // Replaying any step evaluates the guards, and so shows a fault in one.
  OpenStep(0);
  const std::span<const int> enabled = stepper_->Enabled();
  --log_[0];
  return enabled;
}

bool Player::Run(int action, Picker& picker) {
  OpenStep(action);
  picker_ = &picker;
  const bool enabled = stepper_->Take(action);
  picker_ = nullptr;
  log_[0] -= enabled ? 0 : 1;
  return enabled;
}

bool Player::Take(int action, Picker& picker) {
  if (ended() || shunned(action) || !Run(action, picker)) {
    return false;
  }
  ++steps_;
  pending_.reset();
  if (watcher_ != nullptr && !fatal_) {
    watcher_->AfterStep(action, steps_);
  }
  if (steps_ <= observed_steps_ || steps_ % kObservePeriod == 0) {
    Observe();
  }
  return true;
}

bool Player::Take(const Move& move) {
  FixedPicker picker(move);
  if (!move.among_enabled) {
    const size_t count = actions_.size();
    return Take(move.action < count ? move.action : move.action % count,
                picker);
  }
  const std::span<const int> enabled =
      ended() ? std::span<const int>() : Enabled();
  return !enabled.empty() &&
         Take(enabled[move.action % enabled.size()], picker);
}

void Player::TakeAll(std::span<const Move> moves) {
  for (const Move& move : moves) {
    Take(move);
  }
}

void Player::TakeAll(std::string_view moves) {
  for (Move move; !ended() && DecodeNext(moves, move);) {
    Take(move);
  }
}

DutySet Player::Observe() {
  if (!pending_ && !fatal_) {
    pending_ = stepper_->Observe();
  }
  return fatal_ ? 0 : *pending_;
}

std::optional<Moves> Player::FairMoves(Pick budget) {
  if (ended()) {
    return std::nullopt;
  }
  Moves moves;
  const uint32_t logged = log_[0];
  stepper_->Mark();
  for (const int action : Enabled()) {
    if (!actions_[action].fair) {
      continue;
    }
    SamplePicker picker(*stepper_);
    picker.budget = actions_[action].has_budget ? budget : 0;
    do {
      if (shunned(action) || moves.size() == kMaxFairMoves) {
        return std::nullopt;
      }
      trying_ = true;
      Run(action, picker);
      trying_ = false;
      const Move move = DecodeMoves(LogBytes().substr(logged * 4)).at(0);
      if (!actions_[action].has_budget || BudgetOf(move) > 0) {
        moves.push_back(move);
      }
      log_[0] = logged;
      stepper_->RewindToMark();
    } while (picker.choices.Advance());
  }
  return moves;
}

int64_t Player::Choose(const abi::Choice& choice) {
  const uint32_t position = log_[0] - header_;
  if (choice.type == ValueType::kEnum ? choice.legal == 0
                                      : choice.high < choice.low) [[unlikely]] {
    ThrowBadChoice(choice, "has no values");
  }
  if (position == kMaxPicks) [[unlikely]] {
    ThrowBadChoice(choice, "is one too many for a single step");
  }
  const Pick pick = LegalPick(choice, picker_->PickFor(choice, position));
  log_[++log_[0]] = pick;
  log_[header_] += MoveHeader(0, /*among_enabled=*/false, 1);
  return choice.low + pick;
}

void Player::Violated(int cause, bool fatal) {
  if (trying_) {
    return;
  }
  fatal_ |= fatal;
  if (std::ranges::find(detections_, cause, &Detection::cause) ==
      detections_.end()) {
    const bool in_state = picker_ == nullptr;
    detections_.push_back({cause, in_state ? steps_ : steps_ + 1, in_state});
  }
}

}  // namespace cq
