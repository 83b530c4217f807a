// The part of a trace that survives a patch: the order in which threads take
// turns, roughly how far each goes, and what each chooses.

#ifndef CQCHECK_REVIEW_SCENARIO_H_
#define CQCHECK_REVIEW_SCENARIO_H_

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/trace.h"
#include "review/run_player.h"

namespace cq {

struct Scenario {
  struct Turn {
    std::string thread;
    std::vector<std::string> functions;   // In which each step begins.
    std::vector<NamedValue> reorderings;  // Taken by its first step.
    bool blocks = false;                  // Its thread could not have gone on.
  };

  enum class Ending : uint8_t { kViolation, kStuck, kLoop };

  // A thread, and the name of a choice.
  using Chooser = std::pair<std::string, std::string>;

  std::vector<Turn> turns;
  // Choices are kept apart from the turns, so that each stays with its place in
  // the code when a turn grows or shrinks.
  std::map<Chooser, std::vector<std::string>> choices;
  Ending ending = Ending::kViolation;
};

// `trace` is of the player's revision and settings, and has no folded steps.
absl::StatusOr<Scenario> ScenarioOf(RunPlayer& source, const Trace& trace);

// Makes each thread's choices as a scenario does, in their order.
class ScenarioPicker final : public Picker {
 public:
  using Counts = std::map<Scenario::Chooser, size_t>;

  explicit ScenarioPicker(const Scenario& scenario, Counts made = {})
      : scenario_(scenario), made_(std::move(made)) {}

  // As Player::Take().
  bool Take(Player& player, int thread,
            std::span<const NamedValue> reorderings = {});

  // Of the latest step.
  const char* function() const { return function_; }
  const Counts& made() const { return made_; }
  // The number of choices for which the scenario had no value.
  int guesses() const { return guesses_; }

 private:
  Pick PickFor(const abi::Choice& choice, int position) override;

  const Scenario& scenario_;
  Counts made_;
  const std::string* thread_ = nullptr;
  std::span<const NamedValue> reorderings_;
  const char* function_ = "";
  int guesses_ = 0;
};

}  // namespace cq

#endif  // CQCHECK_REVIEW_SCENARIO_H_
