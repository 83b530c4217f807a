// The driver's users: threads that may call it at any time, and must get an
// answer, since the wait in a call has no timeout.

#ifndef CQCHECK_MODEL_MLX5_UMR_CALLERS_H_
#define CQCHECK_MODEL_MLX5_UMR_CALLERS_H_

#include <array>

#include "core/kit.h"
#include "model/mlx5_umr/settings.h"
#include "model/mlx5_umr/umr.h"
#include "properties/contract.h"

namespace mlx5_umr {

class Callers {
 public:
  Callers(cq::Count& calls_left, const Settings& settings, Umr& umr,
          const cq::Contract& contract)
      : calls_left_(calls_left), settings_(settings), umr_(umr) {
    calls_left_ = settings.calls;
    for (int me = 0; me < settings.callers; ++me) {
      returns_[me] = {contract.property(cq::Rule::kEventuallyCompletes),
                      "a call never returns"};
    }
  }

  void Actions(cq::Actions& actions) {
    actions.ForEach("caller", settings_.callers, [&](int me) {
      actions.Add("call", kActors[me],
                  calls_left_ > 0 && !umr_.InCall(me) && umr_.HasSlot(), [&] {
                    --calls_left_;
                    umr_.Enter(me);
                  });
      umr_.Actions(actions, me, kActors[me]);
    });
  }

  // Every WR has a caller that waits for it, so these duties take the place of
  // the contract's, which suit only runs with a last post.
  void Observe() const {
    for (int me = 0; me < settings_.callers; ++me) {
      returns_[me].PendingIf(umr_.InCall(me));
    }
  }

 private:
  static constexpr std::array kActors = {
      "caller 0",  "caller 1",  "caller 2",  "caller 3",
      "caller 4",  "caller 5",  "caller 6",  "caller 7",
      "caller 8",  "caller 9",  "caller 10", "caller 11",
      "caller 12", "caller 13", "caller 14", "caller 15"};
  static_assert(kActors.size() >= kMaxCallers);

  cq::Count& calls_left_;
  const Settings& settings_;
  Umr& umr_;
  std::array<cq::Duty, kMaxCallers> returns_;
};

}  // namespace mlx5_umr

#endif  // CQCHECK_MODEL_MLX5_UMR_CALLERS_H_
