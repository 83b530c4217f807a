// Liveness for a single long run: let the fair actions finish, and see whether
// a duty is still pending when nothing changes any more, or when the run comes
// round to an earlier state. Running out of steps is never taken for a hang.
//
// Everything here belongs inside Player::Play().

#ifndef CQCHECK_CHECKER_STEPPING_SETTLE_H_
#define CQCHECK_CHECKER_STEPPING_SETTLE_H_

#include <cstdint>
#include <optional>
#include <span>

#include "checker/stepping/moves.h"
#include "checker/stepping/player.h"
#include "core/description.h"
#include "core/trace.h"

namespace cq {

// The player's steps from `loop_start` to `steps` repeat for ever, fairly, with
// `duties` pending. If the two are equal, the state there is stuck.
struct Hang {
  DutySet duties = 0;
  int loop_start = 0;
  int steps = 0;
};

// The duties of liveness properties; or only those whose hang has `cause`.
DutySet LivenessDuties(const Description& description,
                       const Cause* cause = nullptr);
Cause CauseOfDuty(const Description& description, int duty);

// Takes up to about `max_steps` fair steps, and looks for a hang of `wanted`.
// With an odd `seed`, polls keep to one budget.
std::optional<Hang> Settle(Player& player, DutySet wanted, int max_steps,
                           uint64_t seed);

// Takes `loop`, and says whether it is a hang of `wanted`. An empty loop is one
// if the state is stuck.
std::optional<Hang> JudgeLoop(Player& player, DutySet wanted,
                              std::span<const Move> loop);

}  // namespace cq

#endif  // CQCHECK_CHECKER_STEPPING_SETTLE_H_
