// Actions: everything that can happen in a state. One action is one critical
// section or one device event, with a name, an actor, a guard and a body.
//
//   void Actions(cq::Actions& actions) {
//     actions.Add("post", "consumer", state.posts_left > 0, [&] { Post(); });
//     actions.AddFair("ack", "device", !state.sq.empty(), [&] { Ack(); });
//   }
//
// Offer the same actions, in the same order, in every state: conditions on the
// state belong in the guard, which must change nothing. Bodies change the state
// in place. Of equally short traces, the one with earlier actions is shown.
//
// Actions() may be left in the middle, once a body has run, so its local
// variables must not own anything.

#ifndef CQCHECK_CORE_KIT_ACTIONS_H_
#define CQCHECK_CORE_KIT_ACTIONS_H_

#include <setjmp.h>

#include <array>
#include <utility>

#include "core/kit/abi.h"
#include "core/kit/context.h"
#include "core/kit/outside_state.h"
#include "core/kit/profile.h"
#include "core/kit/registry.h"

// Actions() is fast only as one function, in which the mode is a constant.
#if defined(__clang__)
#define CQCHECK_INLINE_CALL [[clang::always_inline]]
#else
#define CQCHECK_INLINE_CALL
#endif

namespace cq {
inline namespace CQCHECK_PROFILE {

// For each iteration of an outermost ForEach(), the number of actions offered
// by its end; 0 until that is known.
using TurnEnds = std::array<int, 256>;

class Actions {
 public:
  // In Mode::kOne, control goes to `done` as soon as the body has run. The
  // actions before `first` are passed over.
  Actions(abi::Context& context, abi::Mode mode, TurnEnds& turn_ends,
          jmp_buf* done = nullptr, int first = 0)
      : context_(context),
        mode_(mode),
        done_(done),
        only_(mode == abi::Mode::kOne ? context.action : -1),
        first_(first),
        locks_(internal::TheRegistry().lock_checker.get()),
        turn_ends_(turn_ends) {}

  // An action that may happen, and may also never happen: a post, a fault.
  template <typename Body>
  [[gnu::always_inline]] void Add(const char* name, const char* actor,
                                  bool enabled, Body body,
                                  Where where = Where::Here()) {
    Offer(name, actor, Fairness::kNone, enabled, body, where);
  }

  // An action that happens in the end if it stays enabled: an acknowledgement,
  // queued work, the next step of a call. This holds for each of its choices.
  template <typename Body>
  [[gnu::always_inline]] void AddFair(const char* name, const char* actor,
                                      bool enabled, Body body,
                                      Where where = Where::Here()) {
    Offer(name, actor, Fairness::kEachChoice, enabled, body, where);
  }

  // A fair action whose first choice is a budget, from 0. Its actor may keep to
  // any one budget above 0 for ever, so a hang need not try the others.
  template <typename Body>
  [[gnu::always_inline]] void AddPoll(const char* name, const char* actor,
                                      bool enabled, Body body,
                                      Where where = Where::Here()) {
    Offer(name, actor, Fairness::kAnyBudget, enabled, body, where);
  }

  // Calls `add(i)` for each of `count` instances. Their steps read `post qp=1`;
  // the index is left out where there is only one.
  template <typename AddOne>
  [[gnu::always_inline]] void ForEach(const char* name, int count, AddOne add) {
    for (int index = 0; index < count; ++index) {
      // One step of a long run should not pay for every other QP's guards.
      int* const end =
          kWide && only_ >= 0 && !in_turn_ && turns_ < std::ssize(turn_ends_)
              ? &turn_ends_[turns_++]
              : nullptr;
      if (end != nullptr && *end != 0 && (only_ < offered_ || only_ >= *end)) {
        offered_ = *end;
        continue;
      }
      if (declaring()) [[unlikely]] {
        context_.declarations->EnterIndex(name, index, count);
      }
      if (end != nullptr) {
        in_turn_ = true;
      }
      CQCHECK_INLINE_CALL add(index);
      if (end != nullptr) {
        in_turn_ = false;
        *end = offered_;
      }
      if (declaring()) [[unlikely]] {
        context_.declarations->LeaveIndex();
      }
    }
  }

  // Calls `add()` for actions that exist only in some configurations. When `on`
  // is false they cost nothing, and are not reported as never having run.
  template <typename AddSome>
  [[gnu::always_inline]] void When(bool on, AddSome add) {
    if (on || declaring()) {
      const bool outer = std::exchange(on_, on_ && on);
      CQCHECK_INLINE_CALL add();
      on_ = outer;
    }
  }

  int offered() const { return offered_; }

 private:
  bool declaring() const { return mode_ == abi::Mode::kDeclare; }

  template <typename Body>
  [[gnu::always_inline]] void Offer(const char* name, const char* actor,
                                    Fairness fairness, bool enabled, Body& body,
                                    Where where) {
    const int action = offered_++;
    // Most actions are passed over, and this takes them a single branch.
    const bool wanted = enabled & ((only_ < 0) | (only_ == action));
    if (kWide && !(wanted | (mode_ == abi::Mode::kDeclare))) {
      return;
    }
    if (declaring()) [[unlikely]] {
      context_.declarations->Action(name, actor, fairness, on_, where);
      return;
    }
    if ((mode_ == abi::Mode::kOne && action != only_) || !enabled ||
        action < first_) {
      return;
    }
    if (mode_ == abi::Mode::kList) {
      Assert(action < std::ssize(context_.enabled),
             "an action is offered in some states only", where);
      context_.enabled[context_.enabled_count++] = action;
      return;
    }
    context_.action = action;
    context_.phase = abi::Phase::kBody;
    do {
      body();
      if (locks_ != nullptr) [[unlikely]] {
        locks_->AfterStep();
      }
      internal::RequireOnlyStateChanged();
    } while (mode_ == abi::Mode::kAll && context_.host->FinishStep());
    context_.phase = abi::Phase::kOther;
    if (mode_ == abi::Mode::kOne) {
      // The guards that follow would mix the new state with local variables
      // that were worked out from the old one.
      context_.enabled_count = 1;
      _longjmp(*done_, internal::kDone);
    }
  }

  abi::Context& context_;
  const abi::Mode mode_;
  jmp_buf* const done_;
  const int only_;  // The action to run in Mode::kOne, or else -1.
  const int first_;
  internal::StepChecker* const locks_;
  TurnEnds& turn_ends_;
  int offered_ = 0;
  int turns_ = 0;
  bool in_turn_ = false;
  bool on_ = true;
};

}  // namespace CQCHECK_PROFILE
}  // namespace cq

#endif  // CQCHECK_CORE_KIT_ACTIONS_H_
