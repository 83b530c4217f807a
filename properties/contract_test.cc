// Which rules a model lists and checks, given the events that it supplies.

#include "properties/contract.h"

#include <cstdint>
#include <fstream>
#include <set>
#include <sstream>
#include <string>

#include "gtest/gtest.h"
#include "properties/monitor_testing.h"

namespace cq::testing {
namespace {

// Records which properties a model would list, and which it would check.
class DeclaredProperties : public abi::Declarations {
 public:
  explicit DeclaredProperties(const ContractTerms& terms) {
    internal::Registry registry;
    abi::Context context{.declarations = this, .registry = &registry};
    internal::context = &context;
    const KitJudge judge(terms);
    internal::context = nullptr;
  }

  int Property(const char* name, const PropertySpec& spec) override {
    (spec.checked ? checked : not_checked).insert(name);
    return 0;
  }

  void Summary(const char*) override {}
  void LeavesOut(const char*) override {}
  void Variant(const char*, const char*, const char*, const char*) override {}
  void DefaultVariant(const char*) override {}
  void DefaultSearch(const char*) override {}
  void Reduction(const char*) override {}
  int64_t Value(const abi::Parameter&) override { return 0; }
  bool Granted(const char*, Evidence, const char*, const char*) override {
    return true;
  }
  int Duty(int, const char*) override { return 0; }
  void Reject(const char*) override {}
  void Action(const char*, const char*, Fairness, bool, Where) override {}
  void EnterIndex(const char*, int, int) override {}
  void LeaveIndex() override {}

  std::set<std::string> checked;
  std::set<std::string> not_checked;
};

TEST(Contract, ARuleIsNotCheckedWithoutTheEventsThatDecideIt) {
  using Names = std::set<std::string>;
  EXPECT_EQ(DeclaredProperties({}).checked.size(), kRules.size());
  EXPECT_EQ(DeclaredProperties({.events = kLog}).checked,
            (Names{"in-order", "at-most-once", "unsignaled-is-silent",
                   "error-is-final", "poll-within-budget", "drain-is-complete",
                   "eventually-completes"}));
  EXPECT_EQ(
      DeclaredProperties({.events = kDriverEvents | kSleepEvents}).not_checked,
      (Names{"no-success-before-ack", "no-flush-before-stop", "fenced-order",
             "error-has-cause", "failure-is-reported", "no-leak",
             "quiet-when-unsignaled"}));
  EXPECT_EQ(DeclaredProperties({.events = kInnerEvents}).not_checked,
            Names{"no-lost-wakeup"});

  const DeclaredProperties some(
      {.rules = SetOf(Rule::kInOrder, Rule::kAtMostOnce),
       .set_aside = SetOf(Rule::kInOrder)});
  EXPECT_EQ(some.checked, Names{"at-most-once"});
  EXPECT_EQ(some.not_checked, Names{"in-order"});
}

TEST(Contract, TheManualHasARowForEachRule) {
  std::ostringstream manual;
  manual << std::ifstream(CQCHECK_SOURCE_DIR "/docs/contract.md").rdbuf();
  for (const RuleInfo& rule : kRules) {
    EXPECT_NE(manual.str().find(std::string("| `") + rule.name + "` |"),
              std::string::npos)
        << rule.name;
  }
}

}  // namespace
}  // namespace cq::testing
