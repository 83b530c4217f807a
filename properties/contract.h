// The completion contract, for a model. Keep a Ledger in the state and a
// Contract beside it, and tell the Contract what happens; monitor.h lists the
// events.
//
//   struct State { cq::Ledger ledger; ... } state;
//   cq::Contract contract{state.ledger, {.rules = cq::kAllRules}};
//
//   void Fields(cq::Fields& fields) const {
//     fields.Add("contract", state.ledger, cq::LedgerBounds{...});
//   }
//   void Observe() { contract.Observe(/*qps=*/1); }

#ifndef CQCHECK_PROPERTIES_CONTRACT_H_
#define CQCHECK_PROPERTIES_CONTRACT_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/kit.h"
#include "properties/events.h"  // IWYU pragma: export
#include "properties/ledger.h"  // IWYU pragma: export
#include "properties/monitor.h"
#include "properties/rules.h"  // IWYU pragma: export

namespace cq {
inline namespace CQCHECK_PROFILE {

inline constexpr int kMaxQps = Capacity(2, 4);
// Requests from a work queue's oldest open one to its newest. A driver with two
// send rings can have more open than either ring holds.
inline constexpr int kMaxWindow = Capacity(8, 2048);

struct InlineStorage {
  using Number = Count;
  using Id = uint8_t;
  template <typename T>
  using Queue = Ring<T, kMaxWindow>;
  template <typename T>
  using Table = std::array<T, kMaxQps>;
  // A compact window is too short to have stragglers.
  static constexpr int kMaxStragglers = Capacity(1, 256);
  using Stragglers = Ring<Number, kMaxStragglers>;
};

using Ledger = BasicLedger<InlineStorage>;

inline constexpr uint32_t kAllRules = (uint32_t{1} << kRules.size()) - 1;

// Rules come in sets, made with cq::SetOf().
struct ContractTerms {
  // The rules that apply to the model; it lists no others.
  uint32_t rules = kAllRules;
  // A listed rule is `not-checked` if it needs other events than these, or if
  // this configuration sets it aside.
  EventKinds events = kAllEvents;
  uint32_t set_aside = 0;
  // Unlisted rules that the model was not expected to report events for. To
  // break one is a fault in the model, so that it cannot pass unseen.
  uint32_t unexpected = 0;
  // As in PropertySpec. Every other rule that is checked must be exercised, but
  // for no-deadlock.
  uint32_t ruled_out = 0;
  uint32_t may_never_arise = 0;
};

// Turns the monitor's outputs into the kit's properties and duties.
class KitJudge {
 public:
  explicit KitJudge(const ContractTerms& terms)
      : events_(terms.events), unexpected_(terms.unexpected & ~terms.rules) {
    for (size_t i = 0; i < kRules.size(); ++i) {
      const RuleInfo& info = kRules[i];
      if ((terms.rules >> i & 1) != 0) {
        properties_[i] = {
            info.name,
            {info.rule, info.situation, info.kind,
             Supplies(info.needs) && (terms.set_aside >> i & 1) == 0,
             (terms.ruled_out >> i & 1) != 0,
             ((terms.may_never_arise | SetOf(Rule::kNoDeadlock)) >> i & 1) !=
                 0}};
      }
    }
    for (size_t i = 0; i < kWaits.size(); ++i) {
      duties_[i] = {property(kWaits[i].rule), kWaits[i].clause};
    }
    property(Rule::kMemorySafe).CatchOverruns();
  }

  const Property& property(Rule rule) const {
    return properties_[static_cast<size_t>(rule)];
  }

  bool Supplies(EventKinds kinds) const { return (events_ & kinds) == kinds; }
  void Exercise(Rule rule) const { property(rule).Exercise(); }

  void Check(Rule rule, bool holds, const char* clause, const char* tag,
             Where where) const {
    Assert(
        holds || (unexpected_ & SetOf(rule)) == 0,
        "this event breaks a rule of the contract that the model does not list",
        where);
    property(rule).Check(holds, clause, tag, where);
  }

  void Pending(Wait wait) const {
    duties_[static_cast<size_t>(wait)].PendingIf(true);
  }

  template <typename... Parts>
  void Note(Parts... parts) const {
    cq::Note(parts...);
  }

 private:
  EventKinds events_;
  uint32_t unexpected_;
  std::array<Property, kRules.size()> properties_;
  std::array<Duty, kWaits.size()> duties_;
};

class Contract : public Monitor<InlineStorage, KitJudge> {
 public:
  Contract(Ledger& ledger, const ContractTerms& terms)
      : Monitor(ledger, KitJudge(terms)) {
    internal::AddReduction("the contract's spent records", *this);
  }
  Contract(const Contract&) = delete;
  Contract& operator=(const Contract&) = delete;

  // A search calls this automatically.
  void Reduce(int qps = kMaxQps) { Monitor::Reduce(qps); }

  // For a duty of the model's own under one of the contract's properties.
  const Property& property(Rule rule) const { return judge().property(rule); }
};

}  // namespace CQCHECK_PROFILE
}  // namespace cq

#endif  // CQCHECK_PROPERTIES_CONTRACT_H_
