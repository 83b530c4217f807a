// Terms against plain 32-bit arithmetic, and `prove` against a `check` of
// every value of narrow models.

#include <z3.h>

#include <array>
#include <filesystem>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "checker/check.h"
#include "checker/symbolic/prove.h"
#include "checker/symbolic/regions.h"
#include "checker/symbolic/seq_terms.h"
#include "gtest/gtest.h"
#include "loader/loader.h"
#include "support/files.h"
#include "support/scratch_folder.h"

namespace cq {
namespace {

#ifdef CQCHECK_SANITIZED
constexpr int kScale = 1;
#else
constexpr int kScale = 5;
#endif

using Operation = abi::SeqOperation;

// Random expressions, each as a term and as plain 32-bit values at some points.
class RandomTerms {
 public:
  static constexpr int kPoints = 12;

  struct Expression {
    Term term = {};
    std::array<uint32_t, kPoints> values = {};
  };

  RandomTerms(Terms& terms, int seed) : terms_(terms), random_(seed) {
    for (int index = 0; index < 3; ++index) {
      const uint32_t a = Below(3) == 0 ? Edgy() : 0;
      const uint32_t b = Edgy();
      const auto [low, high] = std::minmax(a, b);
      Expression& variable = pool_.emplace_back();
      variable.term = terms_.Variable(index, {low, high});
      for (int point = 0; point < kPoints; ++point) {
        const std::array picks = {low, high, Edgy(),
                                  low + Below(uint64_t{high} - low + 1)};
        variable.values[point] = std::clamp(picks[Below(4)], low, high);
        points_[point][variable.term] = terms_.Constant(variable.values[point]);
      }
    }
  }

  const Substitution& point(int index) const { return points_[index]; }

  // A comparison is a literal, and its values are 0 or 1.
  Expression Next(Operation operation) {
    const Expression a = pool_[Below(pool_.size())];
    Expression b = pool_[Below(pool_.size())];
    if (operation == Operation::kMask || operation == Operation::kDivide ||
        Below(3) == 0) {
      const uint32_t value =
          std::max<uint32_t>(Edgy(), operation == Operation::kDivide);
      b.term = terms_.Constant(value);
      b.values.fill(value);
    }
    Expression result{ApplyToTerms(terms_, operation, a.term, b.term)};
    for (int i = 0; i < kPoints; ++i) {
      const uint32_t x = a.values[i];
      const uint32_t y = b.values[i];
      // In the order of abi::SeqOperation.
      const std::array<uint32_t, 7> plain = {
          x + y,          x - y, x & y, y == 0 ? 0 : x / y,
          std::max(x, y), x < y, x == y};
      result.values[i] = plain[static_cast<int>(operation)];
    }
    if (IsComparison(operation)) {
      result.term = terms_.Literal(result.term);
    } else {
      pool_.push_back(result);
    }
    return result;
  }

  uint32_t Below(uint64_t end) { return random_() % end; }

 private:
  // Mostly small, or beside one of a few powers of two.
  uint32_t Edgy() {
    constexpr std::array kBits = {1, 2, 3, 4, 8, 23, 24, 24, 31, 32};
    const uint64_t power = uint64_t{1} << kBits[Below(kBits.size())];
    const std::array picks = {power - 1, power - 1, power, power - 2,
                              random_()};
    return static_cast<uint32_t>(picks[Below(picks.size())]);
  }

  Terms& terms_;
  std::mt19937_64 random_;
  std::vector<Expression> pool_;
  std::array<Substitution, kPoints> points_;
};

// Shares nothing with the normaliser but division.
Integer Evaluate(const Terms& terms, Term term, const Substitution& point) {
  const TermNode& node = terms[term];
  if (node.kind == TermNode::Kind::kVariable) {
    return terms[point.at(term)].constant;
  }
  if (node.kind == TermNode::Kind::kSum) {
    Integer sum = node.constant;
    for (const auto& [atom, coefficient] : node.parts) {
      sum += coefficient * Evaluate(terms, atom, point);
    }
    return sum;
  }
  const Integer operand = Evaluate(terms, node.operand, point);
  if (node.kind == TermNode::Kind::kPositivePart) {
    return std::max<Integer>(operand, 0);
  }
  return node.kind == TermNode::Kind::kQuotient
             ? FloorDivide(operand, node.number)
             : (operand % node.number + node.number) % node.number;
}

TEST(TermsTest, AgreeWithPlainBitVectors) {
  for (int seed = 0; seed < 100 * kScale; ++seed) {
    Terms terms;
    RandomTerms random(terms, seed);
    for (int step = 0; step < 40; ++step) {
      const auto operation = static_cast<Operation>(random.Below(7));
      const auto [term, values] = random.Next(operation);
      for (int i = 0; i < RandomTerms::kPoints; ++i) {
        const Integer value = Evaluate(terms, term, random.point(i));
        ASSERT_EQ(IsComparison(operation) ? Integer{value >= 0} : value,
                  values[i])
            << "seed " << seed << ", step " << step;
        ASSERT_TRUE(terms[term].range.low <= value &&
                    value <= terms[term].range.high);
        ASSERT_EQ(terms.ValueOf(terms.Substitute(term, random.point(i))),
                  value);
      }
    }
  }
}

TEST(TermsTest, MeanTheSameToZ3) {
  ProofTables tables({});
  Terms& terms = tables.terms;
  for (int seed = 0; seed < 4 * kScale; ++seed) {
    RandomTerms random(terms, seed);
    Query query;
    const auto require_equal = [&](Term a, Term b) {
      query.literals.push_back(terms.Subtract(a, b));
      query.literals.push_back(terms.Subtract(b, a));
    };
    for (const auto& [variable, value] : random.point(0)) {
      require_equal(variable, value);
    }
    for (int step = 0; step < 8; ++step) {
      const auto next = random.Next(static_cast<Operation>(random.Below(5)));
      require_equal(next.term, terms.Constant(next.values[0]));
    }
    const absl::Status status = tables.solver.Attempt([&] {
      EXPECT_TRUE(tables.solver.Satisfiable(query)) << seed;
      query.literals.back() = terms.Not(query.literals.back());
      EXPECT_FALSE(tables.solver.Satisfiable(query)) << seed;
      return absl::OkStatus();
    });
    ASSERT_TRUE(status.ok()) << status;
  }
}

TEST(TermsTest, TheStartingValueDropsOutOfADistance) {
  constexpr int64_t kWindow = 1 << 24;
  Terms terms;
  const Term psn = terms.Variable(0, {0, kWindow - 1});
  const Term packets = terms.Variable(1, {1, 65536});
  const Term next = terms.Remainder(terms.Add(psn, packets), kWindow);
  EXPECT_EQ(terms.Remainder(terms.Subtract(next, psn), kWindow), packets);
}

std::unique_ptr<Model> Load(const std::string& name) {
  return Loader(CQCHECK_BUILD_DIR "/checker/symbolic/models")
      .Load(name)
      .value();
}

absl::StatusOr<Result> ProveWindow(const std::vector<NamedValue>& set,
                                   const CheckOptions& options = {},
                                   const SolverOptions& solver = {}) {
  return Prove(*Load("window"), {.set = set}, options, solver);
}

std::string TraceOf(const Result& result, const std::string& property) {
  std::vector<std::string> steps;
  for (const Finding& finding : FindProperty(result, property)->findings) {
    for (const Step& step : finding.trace.steps) {
      steps.push_back(StepText(step));
    }
  }
  return absl::StrJoin(steps, "; ");
}

// Verdicts, causes, and the lengths of their shortest traces.
std::set<std::string> Summary(const Result& result) {
  std::set<std::string> lines;
  for (const PropertyResult& property : result.properties) {
    lines.insert(absl::StrCat(property.info.name, " ",
                              VerdictName(property.verdict), " ",
                              property.exercised));
    // Of a clause's hangs, `prove` shows only the shortest.
    std::set<Cause> seen;
    for (const Finding& finding : property.findings) {
      if (const Cause cause = WithoutAfter(finding.cause);
          seen.insert(cause).second) {
        lines.insert(
            absl::StrCat(CauseText(cause), " ", finding.trace.steps.size()));
      }
    }
  }
  return lines;
}

// Returns the verdict that the two agree on.
Verdict ExpectAgreement(const Model& model, const Settings& settings) {
  const Result checked = Check(model, settings, {}).value();
  const absl::StatusOr<Result> proved = Prove(model, settings, {}, {});
  EXPECT_TRUE(proved.ok()) << proved.status();
  EXPECT_EQ(Summary(proved.value_or(Result())), Summary(checked));
  return OverallVerdict(checked);
}

TEST(ProveTest, APassSaysWhatItRangedOver) {
  const Result result = ProveWindow({{"wrs", "3"}}).value();
  EXPECT_EQ(OverallVerdict(result), Verdict::kHolds);
  EXPECT_TRUE(FindProperty(result, "acked-first")->exercised);
  EXPECT_FALSE(FindProperty(result, "acked-first")->stuck_states_only);
  EXPECT_TRUE(FindProperty(result, "completes")->stuck_states_only);
  std::vector<std::string> ranges;
  for (const auto& [name, low, high, varies] : result.proof->every_value) {
    ranges.push_back(absl::StrCat(name, " ", low, " ", high, " ", varies));
  }
  EXPECT_EQ(ranges, (std::vector<std::string>{"ack_part packets 1 262143 1",
                                              "connect psn 0 16777215 0",
                                              "post length 0 1048576 0"}));
}

TEST(ProveTest, FindsAPlainComparisonWithTheSmallestValues) {
  const Result result = ProveWindow({{"fault", "plain-order"}}).value();
  EXPECT_EQ(TraceOf(result, "acked-first"),
            "connect psn=0; post length=0; poll");
}

TEST(ProveTest, FindsAMissingMaskThatStallsOnlyAtTheWrap) {
  const Result result = ProveWindow({{"fault", "unmasked-distance"}}).value();
  EXPECT_EQ(TraceOf(result, "completes"),
            "connect psn=16777215; post length=0; post length=0; ack; ack");
  EXPECT_EQ(FindProperty(result, "visible")->verdict, Verdict::kViolated);
  EXPECT_EQ(FindProperty(result, "acked-first")->verdict, Verdict::kHolds);
}

TEST(ProveTest, ProvesAHarmlessMissingMask) {
  EXPECT_EQ(OverallVerdict(ProveWindow({{"fault", "unmasked-last"}}).value()),
            Verdict::kHolds);
}

TEST(ProveTest, FindsTheExactLengthThatOutgrowsHalfTheWindow) {
  const auto up_to = [](const char* bytes) {
    return ProveWindow({{"wrs", "1"}, {"max_length", bytes}}).value();
  };
  EXPECT_EQ(OverallVerdict(up_to("33554432")), Verdict::kHolds);
  EXPECT_EQ(TraceOf(up_to("50000000"), "acked-first"),
            "connect psn=0; post length=33554433; poll");
}

TEST(ProveTest, AStateIsStuckOnlyIfNoValueOfAFairChoiceMovesIt) {
  const Result result =
      ProveWindow({{"fault", "wanders"}, {"wrs", "0"}}).value();
  EXPECT_EQ(TraceOf(result, "completes"), "connect psn=16777215; wander to=0");
}

TEST(ProveTest, AgreesWithACheckOfEveryValueOnPlantedFaults) {
  std::set<Verdict> verdicts;
  for (const char* fault : {"none", "plain-order", "unmasked-distance",
                            "unmasked-last", "fatal-at-wrap"}) {
    for (const char* length : {"9", "33"}) {
      SCOPED_TRACE(absl::StrCat(fault, " ", length));
      verdicts.insert(ExpectAgreement(
          *Load("window"),
          {.set = {{"fault", fault}, {"bits", "4"}, {"max_length", length}}}));
    }
  }
  EXPECT_EQ(verdicts, (std::set{Verdict::kHolds, Verdict::kViolated}));
}

TEST(ProveTest, AgreesWithACheckOfEveryValueOnRandomPrograms) {
  for (int seed = 0; seed < 2 * kScale; ++seed) {
    SCOPED_TRACE(seed);
    ExpectAgreement(*Load("random"), {.set = {{"seed", absl::StrCat(seed)}}});
  }
}

void ExpectBroken(const char* fault, const char* reason, const char* steps) {
  const absl::Status status = ProveWindow({{"fault", fault}}).status();
  EXPECT_TRUE(absl::IsInternal(status)) << status;
  EXPECT_TRUE(absl::StrContains(status.message(), reason)) << status;
  EXPECT_TRUE(absl::EndsWith(status.message(), steps)) << status;
}

TEST(ProveTest, AFaultOfTheModelComesWithValuesThatShowIt) {
  ExpectBroken("unmasked-next", "the field next leaves its range",
               "connect psn=16777215\n  post length=0");
  ExpectBroken("empty-choice", "'part' has no values",
               "connect psn=0\n  post length=9");
  ExpectBroken("hidden-state", "not deterministic", "connect psn=0");
}

void ExpectInconclusive(const Result& result, const char* reason) {
  EXPECT_EQ(OverallVerdict(result), Verdict::kInconclusive);
  EXPECT_TRUE(absl::StrContains(result.incomplete, reason))
      << result.incomplete;
  for (const PropertyResult& property : result.properties) {
    EXPECT_EQ(property.verdict, Verdict::kInconclusive) << property.info.name;
  }
}

TEST(ProveTest, NoAnswerIsNeverAPass) {
  ExpectInconclusive(ProveWindow({{"fault", "hard-question"}}, {},
                                 {.timeout = absl::Milliseconds(10)})
                         .value(),
                     "Z3 answered unknown");
  ExpectInconclusive(ProveWindow({{"fault", "counts-packets"}}).value(),
                     "a loop over a Seq");
  ExpectInconclusive(
      ProveWindow({}, {.limits = {.deadline = absl::InfinitePast()}}).value(),
      "time limit");
  ExpectInconclusive(
      ProveWindow({}, {.limits = {.max_memory_bytes = 1024}}).value(),
      "memory limit");
}

TEST(ProveTest, DumpsEachQueryAsAScriptWithItsAnswer) {
  const ScratchFolder folder;
  const auto prove = [&] {
    return ProveWindow({{"fault", "wanders"}, {"wrs", "0"}}, {},
                       {.dump_folder = folder / "queries"});
  };
  const Result result = prove().value();
  Z3_context context = Z3_mk_context(nullptr);
  std::multiset<std::string> answers;
  for (const auto& file :
       std::filesystem::directory_iterator(folder / "queries")) {
    const std::string script = ReadFile(file.path()).value();
    const std::string answer =
        Z3_eval_smtlib2_string(context, ("(reset)" + script).c_str());
    EXPECT_TRUE(absl::StrContains(
        script, ":status " + answer.substr(0, answer.size() - 1) + ")"))
        << script << answer;
    answers.insert(answer);
  }
  Z3_del_context(context);
  EXPECT_EQ(answers.size(), result.proof->queries);
  EXPECT_TRUE(answers.contains("sat\n") && answers.contains("unsat\n"));
  EXPECT_TRUE(absl::StrContains(prove().status().message(), "queries already"));
}

}  // namespace
}  // namespace cq
