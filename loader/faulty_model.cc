// For model_file_test.sh: a counter that goes wrong in its third step, in
// whichever way a switch says.

#include <cstdint>

#include "core/kit.h"
#include "loader/faulty_limit.h"

namespace {

struct State {
  uint8_t count = 0;
  bool odd = false;
};

// No part of the state, which is the mistake.
int calls = 0;

class Faulty {
 public:
  void Fields(cq::Fields& fields) const {
    fields.Add("count", state.count, 9);
    if (!forgets_) {
      fields.Add("odd", state.odd);
    }
  }

  void Actions(cq::Actions& actions) {
    actions.Add("prepare", "driver", state.count < 2, [&] {
      cq::ChooseSeq("psn", 0, 1);  // Gives `prove` something to do.
      ++state.count;
    });
    actions.Add("finish", "driver", state.count == 2, [&] { Finish(); });
  }

  State state;

 private:
  void Finish() {
    if (crashes_) {
      __builtin_trap();
    }
    for (volatile bool spinning = loops_; spinning;) {
    }
    state.odd = wavers_ && ++calls % 2 == 1;
    remembered_ = strays_;
    ++state.count;
    small_.Check(state.count <= kLimit, "the count is too large");
  }

  const bool crashes_ = cq::Switch("crashes", false, "Traps");
  const bool loops_ = cq::Switch("loops", false, "Never returns");
  const bool wavers_ = cq::Switch("wavers", false, "Reads a global variable");
  const bool forgets_ = cq::Switch("forgets", false, "Leaves out a field");
  const bool strays_ = cq::Switch("strays", false, "Writes outside the state");
  bool remembered_ = false;
  const cq::Property small_{"small", {.rule = "The count stays small."}};
};

}  // namespace

CQCHECK_MODEL(Faulty)
