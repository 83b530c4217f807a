// For tests: a seeded random program over three narrow registers. Each value
// that it can end with is a cause, so two engines report the same causes only
// if they agree on what is reachable. It has no cycles, and it may get stuck.

#include <array>
#include <cstdint>

#include "core/kit.h"

namespace {

constexpr uint32_t kMask = 7;
constexpr int kLines = 5;
constexpr std::array kValueNames = {"0", "1", "2", "3", "4", "5", "6", "7"};

struct State {
  uint8_t line = 0;
  std::array<cq::Seq, 3> registers{};
};

struct Instruction {
  uint32_t guard;
  uint32_t operation;
  uint32_t target;
  uint32_t left;
  uint32_t right;
  uint32_t constant;
};

class RandomProgram {
 public:
  RandomProgram() {
    auto random = static_cast<uint64_t>(
        cq::Parameter("seed", {.max = INT32_MAX}, "Picks the program"));
    const auto below = [&](uint32_t end) {
      random = random * 6'364'136'223'846'793'005 + 1'442'695'040'888'963'407;
      return static_cast<uint32_t>(random >> 40) % end;
    };
    for (int line = 0; line < kLines; ++line) {
      for (Instruction& instruction : program_[line]) {
        instruction = {line < 2 ? 0 : below(8),
                       below(line < 2 ? 3 : 9),
                       below(3),
                       below(3),
                       below(3),
                       below(kMask + 1)};
      }
    }
  }

  void Fields(cq::Fields& fields) const {
    fields.Add("line", state.line, kLines);
    fields.Add("registers", state.registers, 3, kMask);
  }

  void Actions(cq::Actions& actions) {
    const bool running = state.line < kLines;
    const auto& choices = program_[running ? state.line : 0];
    actions.ForEach("choice", 2, [&](int i) {
      actions.AddFair("run", "cpu", running && Enabled(choices[i]), [&] {
        state.registers[choices[i].target] = Result(choices[i]);
        ++state.line;
      });
    });
    // A self-loop for the values that are equal already.
    actions.AddFair("copy", "cpu", running && choices[0].constant < 2, [&] {
      state.registers[choices[0].left] = state.registers[choices[1].right];
    });
  }

  void Observe() const {
    running_.PendingIf(state.line < kLines);
    if (state.line == kLines) {
      Report("the first", state.registers[0]);
      Report("the distance", (state.registers[1] - state.registers[2]) & kMask);
    }
  }

  State state;

 private:
  bool Enabled(const Instruction& instruction) const {
    const cq::Seq a = state.registers[instruction.left];
    const cq::Seq b = state.registers[(instruction.left + 1) % 3];
    switch (instruction.guard) {
      case 1:
        return a < b;
      case 2:
        return a == ((b + instruction.constant) & kMask);
      case 3:
        return a + 1 != b;
      case 4:
        return cq::SerialLessEqual(a, b, kMask);
      case 5:
        return a - b >= instruction.constant;
      case 6:
        return a > instruction.constant;
      default:
        return true;
    }
  }

  cq::Seq Result(const Instruction& instruction) const {
    const cq::Seq a = state.registers[instruction.left];
    const cq::Seq b = state.registers[instruction.right];
    switch (instruction.operation) {
      case 0:
        return cq::ChooseSeq("any", 0, kMask);
      case 1:
        return cq::Max(1, cq::ChooseSeq("length", 0, instruction.constant) / 2);
      case 2:
        return cq::ChooseSeq("between", a, cq::Max(a, b));
      case 3:
        return (a + b + instruction.constant) & kMask;
      case 4:
        return (a - b) & kMask;
      case 5:
        return a < b ? b - a : a / 2;
      case 6:
        return (a + cq::ChooseSeq("part", 0, b)) & kMask;
      case 7:
        return a & instruction.constant;
      default:
        return instruction.constant;
    }
  }

  void Report(const char* what, cq::Seq value) const {
    for (uint32_t candidate = 0; candidate <= kMask; ++candidate) {
      unreachable_.Check(value != candidate, what, kValueNames[candidate]);
    }
  }

  std::array<std::array<Instruction, 2>, kLines> program_{};
  const cq::Property unreachable_{"unreachable", {}};
  const cq::Property ends_{"ends", {.kind = cq::PropertyKind::kLiveness}};
  const cq::Duty running_{ends_, "it stops early"};
};

}  // namespace

CQCHECK_MODEL(RandomProgram)
