#include "checker/symbolic/regions.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "checker/symbolic/seq_terms.h"

namespace cq {
namespace {

using Kind = TermNode::Kind;

// Changes the variables of some fields and literals, one exact step at a time.
class Rewriter {
 public:
  Rewriter(Terms& terms, std::vector<Term> fields, std::vector<Term> literals)
      : terms_(terms),
        fields_(std::move(fields)),
        literals_(std::move(literals)) {}

  const std::vector<Term>& fields() const { return fields_; }
  const std::vector<Term>& literals() const { return literals_; }
  const Substitution& origins() const { return origins_; }

  // A length that is used only for its number of packets becomes a variable for
  // that number. Returns false if there is no such variable.
  bool AbstractOne() {
    std::map<Term, std::optional<Term>> only_user;
    for (const Term term : Everything()) {
      NoteUsers(term, std::nullopt, only_user);
    }
    for (const auto& [variable, user] : only_user) {
      if (user && TakesWholeRange(*user)) {
        const Term replacement = terms_.Variable(
            static_cast<int>(terms_[variable].number), terms_[*user].range);
        origins_[replacement] = terms_.Substitute(*user, origins_);
        Replace({{*user, replacement}});
        return true;
      }
    }
    return false;
  }

  // If x may be anything modulo M, so may (x + n) % M. The first such term in
  // the state becomes the variable, so that what is already retired drops out.
  void Rebase() {
    std::set<Term> settled;
    for (size_t i = 0; i < fields_.size() + literals_.size(); ++i) {
      const auto current = [&]() -> const TermNode& {
        return terms_[i < fields_.size() ? fields_[i]
                                         : literals_[i - fields_.size()]];
      };
      for (const auto& [atom, coefficient] : current().parts) {
        if (terms_[atom].kind == Kind::kRemainder && RebaseOn(atom, settled)) {
          break;
        }
      }
      settled.insert(current().variables.begin(), current().variables.end());
    }
  }

  void Project(PathConditions& conditions) {
    std::vector<Term> live;
    for (const Term field : fields_) {
      std::ranges::copy(terms_[field].variables, std::back_inserter(live));
    }
    literals_ = conditions[conditions.Project(conditions.Of(literals_), live)];
  }

  // Numbers the variables by where they occur, and returns how many there are.
  int Rename() {
    std::map<Term, std::vector<size_t>> places;
    const std::vector<Term> everything = Everything();
    for (size_t i = 0; i < everything.size(); ++i) {
      for (const Term variable : terms_[everything[i]].variables) {
        // The order of the literals is an accident.
        std::vector<size_t>& list = places[variable];
        if (i < fields_.size() || list.empty()) {
          list.push_back(std::min(i, fields_.size()));
        }
      }
    }
    std::vector<std::tuple<std::vector<size_t>, Integer, int64_t, Term>> order;
    order.reserve(places.size());
    for (auto& [variable, list] : places) {
      order.emplace_back(std::move(list), terms_[variable].range.high,
                         terms_[variable].number, variable);
    }
    std::ranges::sort(order);

    Substitution names;
    Substitution origins;
    for (const auto& [list, high, index, variable] : order) {
      const Term name = terms_.Variable(static_cast<int>(names.size()),
                                        terms_[variable].range);
      names[variable] = name;
      origins[name] = terms_.Substitute(variable, origins_);
    }
    origins_ = std::move(origins);
    Replace(names);
    return static_cast<int>(names.size());
  }

 private:
  std::vector<Term> Everything() const {
    std::vector<Term> all = fields_;
    all.insert(all.end(), literals_.begin(), literals_.end());
    return all;
  }

  void Replace(const Substitution& substitution) {
    for (Term& field : fields_) {
      field = terms_.Substitute(field, substitution);
    }
    for (Term& literal : literals_) {
      literal = terms_.Literal(terms_.Substitute(literal, substitution));
    }
  }

  // For each variable, the one atom that it occurs directly in, if there is
  // one.
  void NoteUsers(Term term, std::optional<Term> user,
                 std::map<Term, std::optional<Term>>& only_user) const {
    for (const auto& [atom, coefficient] : terms_[term].parts) {
      if (terms_[atom].has_operand()) {
        NoteUsers(terms_[atom].operand, atom, only_user);
      } else if (only_user.emplace(atom, user).first->second != user) {
        only_user[atom] = std::nullopt;
      }
    }
  }

  // Whether an atom that has a variable directly in it skips no value.
  bool TakesWholeRange(Term atom) const {
    const auto& parts = terms_[terms_[atom].operand].parts;
    return terms_[atom].kind != Kind::kRemainder && parts.size() == 1 &&
           (parts[0].second == 1 || parts[0].second == -1);
  }

  bool RebaseOn(Term remainder, const std::set<Term>& settled) {
    const TermNode& node = terms_[remainder];
    for (const auto& [atom, sign] : terms_[node.operand].parts) {
      if (terms_[atom].kind != Kind::kVariable || settled.contains(atom) ||
          terms_[atom].range != node.range || (sign != 1 && sign != -1)) {
        continue;
      }
      const Term rest = terms_.Add(node.operand, atom, -sign);
      if (!terms_.Mentions(rest, atom)) {
        const Term before =
            terms_.Add(terms_.Constant(0), terms_.Subtract(atom, rest), sign);
        const Term origin = terms_.Substitute(remainder, origins_);
        origins_[atom] = origin;
        Replace({{atom, terms_.Remainder(before, node.number)}});
        return true;
      }
    }
    return false;
  }

  Terms& terms_;
  std::vector<Term> fields_;
  std::vector<Term> literals_;
  // A variable that is not here is still itself.
  Substitution origins_;
};

}  // namespace

Region Regions::Rewrite(FieldTerms field_terms, PathCondition condition,
                        Substitution& origins) {
  std::vector<Term> fields;
  for (const abi::SeqHandle handle : field_terms_[field_terms]) {
    fields.push_back(TermOf(terms_, handle));
  }
  Rewriter rewriter(terms_, std::move(fields), conditions_[condition]);
  rewriter.Rebase();
  do {
    rewriter.Project(conditions_);
  } while (rewriter.AbstractOne());
  const int variables = rewriter.Rename();

  origins = rewriter.origins();
  std::vector<abi::SeqHandle> handles;
  for (const Term field : rewriter.fields()) {
    handles.push_back(HandleOf(terms_, field));
  }
  return {field_terms_.Intern(handles), conditions_.Of(rewriter.literals()),
          variables};
}

RegionId Regions::Canonical(FieldTerms field_terms, PathCondition condition) {
  if (const auto found = canonical_.find({field_terms, condition});
      found != canonical_.end()) {
    return found->second;
  }
  Substitution origins;
  const Region region = Rewrite(field_terms, condition, origins);
  std::vector<RegionId>& siblings = by_field_terms_[region.field_terms];
  auto same = std::ranges::find(siblings, region.condition, [&](RegionId id) {
    return (*this)[id].condition;
  });
  if (same == siblings.end()) {
    same = siblings.insert(same, static_cast<RegionId>(entries_.size()));
    entries_.push_back({.region = region, .siblings = &siblings});
  }
  canonical_.emplace(std::pair(field_terms, condition), *same);
  return *same;
}

Substitution Regions::Origins(FieldTerms field_terms, PathCondition condition) {
  Substitution origins;
  Rewrite(field_terms, condition, origins);
  return origins;
}

const std::vector<RegionId>& Regions::Covering(RegionId id) {
  Entry& entry = entries_[static_cast<uint32_t>(id)];
  for (; entry.siblings_compared < entry.siblings->size();
       ++entry.siblings_compared) {
    const RegionId other = (*entry.siblings)[entry.siblings_compared];
    if (other != id &&
        conditions_.Implies(entry.region.condition, (*this)[other].condition)) {
      entry.covering.push_back(other);
    }
  }
  return entry.covering;
}

}  // namespace cq
