#include "checker/symbolic/solver.h"

#include <z3++.h>

#include <algorithm>
#include <set>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "checker/search/progress_tracker.h"
#include "core/runtime/guard.h"
#include "support/files.h"

namespace cq {
namespace {

constexpr int kMostListedPeriods = 8;

// Unwinds the model's own frames, which cannot pass on a status.
struct Abandoned : std::runtime_error {
  Abandoned() : std::runtime_error("a query got no answer") {}
};

std::string Decimal(Integer value) { return absl::StrFormat("%d", value); }

}  // namespace

class Solver::Z3 {
 public:
  struct Answer {
    z3::check_result result = z3::unknown;
    std::string why_unknown;
    std::string script;  // If it was wanted.
  };

  explicit Z3(const Terms& terms) : terms_(terms) {}

  Answer Check(const Query& query, absl::Duration timeout, bool want_script) {
    const z3::expr_vector assertions = Encode(query);
    const bool quantified = !std::ranges::all_of(
        query.excluded, [](const auto& one) { return one.bound.empty(); });
    // The incremental solver starts far sooner, but gives up on quantifiers.
    z3::solver solver = quantified ? z3::solver(context_) : incremental_;
    const auto milliseconds = static_cast<unsigned>(
        std::clamp<int64_t>(absl::ToInt64Milliseconds(timeout), 1, INT32_MAX));
    if (quantified ||
        std::exchange(milliseconds_, milliseconds) != milliseconds) {
      z3::params params(context_);
      params.set("timeout", milliseconds);
      params.set("ctrl_c", false);
      solver.set(params);
    }
    if (!quantified) {
      solver.push();
    }
    for (const z3::expr& assertion : assertions) {
      solver.add(assertion);
    }
    Answer answer{.result = solver.check()};
    if (answer.result == z3::unknown) {
      answer.why_unknown = solver.reason_unknown();
    }
    if (!quantified) {
      solver.pop();
    }
    if (want_script) {
      answer.script = Script(assertions, quantified, answer.result);
    }
    return answer;
  }

 private:
  std::string Script(const z3::expr_vector& assertions, bool quantified,
                     z3::check_result result) {
    const z3::array<Z3_ast> list(assertions);
    const char* status = result == z3::sat ? "sat" : "unsat";
    return Z3_benchmark_to_smtlib_string(
        context_, "cqcheck-query: 1", quantified ? "LIA" : "QF_LIA",
        result == z3::unknown ? "unknown" : status, "", list.size(), list.ptr(),
        context_.bool_val(true));
  }

  z3::expr_vector Encode(const Query& query) {
    z3::expr_vector assertions(context_);
    std::set<Term> free;
    Assert(query.literals, assertions, free);
    for (const Query::Case& excluded : query.excluded) {
      z3::expr_vector parts(context_);
      z3::expr_vector bound(context_);
      std::set<Term> variables;
      parts.push_back(context_.bool_val(true));
      Assert(excluded.literals, parts, variables);
      for (const Term variable : excluded.bound) {
        variables.erase(variable);
        bound.push_back(Encode(variable));
        AssertRange(variable, parts);
      }
      free.merge(variables);
      const z3::expr all = parts.size() == 1 ? parts[0] : z3::mk_and(parts);
      assertions.push_back(bound.empty() ? !all : z3::forall(bound, !all));
    }
    for (const Term variable : free) {
      AssertRange(variable, assertions);
    }
    return assertions;
  }

  void Assert(const std::vector<Term>& literals, z3::expr_vector& out,
              std::set<Term>& variables) {
    for (const Term literal : literals) {
      out.push_back(Encode(literal) >= 0);
      variables.insert(terms_[literal].variables.begin(),
                       terms_[literal].variables.end());
    }
  }

  void AssertRange(Term variable, z3::expr_vector& out) {
    out.push_back(Encode(variable) >= Number(terms_[variable].range.low));
    out.push_back(Encode(variable) <= Number(terms_[variable].range.high));
  }

  z3::expr Number(Integer value) {
    return context_.int_val(Decimal(value).c_str());
  }

  z3::expr Encode(Term term) {
    auto found = encoded_.find(term);
    if (found == encoded_.end()) {
      found = encoded_.emplace(term, EncodeNode(term)).first;
    }
    return found->second;
  }

  // A sequence number wraps once or twice at most. Listing the periods spares
  // Z3 reasoning about divisibility, which under a quantifier it seldom ends.
  z3::expr Divide(const TermNode& node, bool remainder) {
    const z3::expr operand = Encode(node.operand);
    const Range range = terms_[node.operand].range;
    const Integer first = FloorDivide(range.low, node.number);
    const Integer last = FloorDivide(range.high, node.number);
    if (last - first >= kMostListedPeriods) {
      return remainder ? z3::mod(operand, Number(node.number))
                       : operand / Number(node.number);
    }
    const auto value_in = [&](Integer period) {
      return remainder ? operand - Number(period * node.number)
                       : Number(period);
    };
    z3::expr value = value_in(first);
    for (Integer period = first + 1; period <= last; ++period) {
      value = z3::ite(operand >= Number(period * node.number), value_in(period),
                      value);
    }
    return value;
  }

  z3::expr EncodeNode(Term term) {
    const TermNode& node = terms_[term];
    switch (node.kind) {
      case TermNode::Kind::kVariable:
        return context_.int_const(
            absl::StrCat("x", static_cast<uint32_t>(term)).c_str());
      case TermNode::Kind::kRemainder:
        return Divide(node, /*remainder=*/true);
      case TermNode::Kind::kQuotient:
        return Divide(node, /*remainder=*/false);
      case TermNode::Kind::kPositivePart:
        return z3::ite(Encode(node.operand) >= 0, Encode(node.operand),
                       Number(0));
      case TermNode::Kind::kSum:
        break;
    }
    z3::expr_vector parts(context_);
    parts.push_back(Number(node.constant));
    for (const auto& [atom, coefficient] : node.parts) {
      parts.push_back(coefficient == 1 ? Encode(atom)
                                       : Number(coefficient) * Encode(atom));
    }
    return parts.size() == 1 ? parts[0] : z3::sum(parts);
  }

  const Terms& terms_;
  z3::context context_;
  z3::solver incremental_{context_, z3::solver::simple()};
  unsigned milliseconds_ = 0;
  absl::flat_hash_map<Term, z3::expr> encoded_;
};

Solver::Solver(const Terms& terms, SolverOptions options)
    : options_(std::move(options)), z3_(std::make_unique<Z3>(terms)) {}

Solver::~Solver() = default;

absl::Status Solver::Attempt(absl::FunctionRef<absl::Status()> work) {
  try {
    const absl::Status status = work();
    // The guard, or the model itself, may have caught the exception.
    return failure_.ok() ? status : std::exchange(failure_, absl::OkStatus());
  } catch (const Abandoned&) {
    return std::exchange(failure_, absl::OkStatus());
  }
}

void Solver::Abandon(absl::Status reason) {
  failure_ = std::move(reason);
  throw Abandoned();
}

bool Solver::Satisfiable(const Query& query) {
  const OutsideModel outside;
  absl::Duration timeout = options_.timeout;
  if (limits_ != nullptr) {
    if (absl::Status reached = LimitReached(*limits_); !reached.ok()) {
      Abandon(std::move(reached));
    }
    // In whole seconds, since changing Z3's limit costs more than a query.
    timeout = std::min(
        timeout, absl::Ceil(limits_->deadline - absl::Now(), absl::Seconds(1)));
  }
  const bool dumping = !options_.dump_folder.empty();
  Z3::Answer answer;
  try {
    answer = z3_->Check(query, timeout, dumping);
  } catch (const z3::exception& error) {
    Abandon(absl::ResourceExhaustedError(
        absl::StrCat("Z3 failed (", error.msg(), ")")));
  }
  ++queries_;
  if (dumping) {
    const std::string name = absl::StrFormat("%07d.smt2", queries_);
    absl::Status written =
        WriteFileAtomically(options_.dump_folder / name, answer.script);
    if (!written.ok()) {
      Abandon(std::move(written));
    }
  }
  if (answer.result == z3::unknown) {
    absl::Status reason =
        limits_ != nullptr ? LimitReached(*limits_) : absl::OkStatus();
    reason.Update(absl::ResourceExhaustedError(
        absl::StrCat("Z3 answered unknown (", answer.why_unknown, ")")));
    Abandon(std::move(reason));
  }
  return answer.result == z3::sat;
}

absl::Status PrepareDumpFolder(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (!error) {
    for (const auto& entry :
         std::filesystem::directory_iterator(folder, error)) {
      if (entry.path().extension() == ".smt2") {
        return absl::InvalidArgumentError(absl::StrCat(
            folder.native(), " holds queries already; name another folder"));
      }
    }
  }
  return error ? absl::InvalidArgumentError(
                     absl::StrCat("cannot write queries to ", folder.native(),
                                  ": ", error.message()))
               : absl::OkStatus();
}

}  // namespace cq
