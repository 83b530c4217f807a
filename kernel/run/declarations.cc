#include "kernel/run/declarations.h"

#include <algorithm>
#include <stdexcept>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace cq::kernel {
namespace {

PropertyInfo InfoOf(const RuleInfo& rule) {
  return {rule.name, rule.kind, rule.rule, rule.situation};
}

int ListProperty(KernelProgram& program, const PropertyInfo& property) {
  std::vector<PropertyInfo>& properties = program.description.properties;
  if (IndexOf(properties, property.name) < 0) {
    properties.push_back(property);
  }
  if (properties.size() > abi::kMaxProperties) {
    throw std::length_error("it has too many properties");
  }
  return IndexOf(properties, property.name);
}

void ListProperty(KernelProgram& program, Rule rule) {
  const int index = static_cast<int>(rule);
  program.rules[index] = ListProperty(program, InfoOf(kRules[index]));
}

void ListCheckedProperties(KernelProgram& program,
                           std::span<const PropertyInfo> own) {
  if (program.threads() == 0) {
    throw std::logic_error("cq_setup() starts no thread");
  }
  for (size_t rule = 0; rule < kRules.size(); ++rule) {
    if (program.reported.Decides(static_cast<Rule>(rule))) {
      ListProperty(program, static_cast<Rule>(rule));
    }
  }
  for (const PropertyInfo& property : own) {
    program.harness_properties.push_back(ListProperty(program, property));
  }
  ListProperty(program, Rule::kMemorySafe);
  ListProperty(program, Rule::kNoDeadlock);
  ListProperty(program, Rule::kEventuallyCompletes);
  program.no_warning = ListProperty(
      program, {"no-warning", PropertyKind::kSafety,
                "No WARN fires, nothing uninitialised is used, and locks and "
                "reference counts are used as the kernel allows.",
                "a thread runs"});
  program.no_crash =
      ListProperty(program, {"no-crash", PropertyKind::kFatal,
                             "No BUG fires, nothing is divided by zero, and "
                             "stray completions do not keep coming.",
                             "a thread runs"});
  std::vector<DutyInfo>& duties = program.description.duties;
  for (size_t wait = 0; wait < kWaits.size(); ++wait) {
    if (kWaits[wait].rule == Rule::kEventuallyCompletes) {
      program.duties[wait] = DutySet{1} << duties.size();
      duties.push_back(
          {program.property(kWaits[wait].rule), kWaits[wait].clause});
    }
  }
  program.start_duty = DutySet{1} << duties.size();
  duties.push_back(
      {program.property(Rule::kEventuallyCompletes), kUnstartedClause});
  static_assert(
      std::ranges::count(kWaits, Rule::kEventuallyCompletes, &WaitInfo::rule) +
          1 + CQ_MAX_THREADS <=
      8 * sizeof(DutySet));
  program.first_work_duty = static_cast<int>(duties.size());
  duties.insert(duties.end(), program.threads(),
                {program.property(Rule::kEventuallyCompletes),
                 "a work item never returns"});
  program.description.leaves_out.emplace_back("Signals");
}

// A harness that has nothing to do with the contract lists no such rule.
void ListUncheckedRules(KernelProgram& program,
                        std::span<const PropertyInfo> own) {
  if (!program.reported.has_consumer &&
      std::ranges::none_of(own, [](const PropertyInfo& property) {
        return IndexOf(kRules, property.name) >= 0;
      })) {
    return;
  }
  for (const RuleInfo& rule : kRules) {
    PropertyInfo property = InfoOf(rule);
    property.checked = false;
    ListProperty(program, property);
  }
}

void ExcuseProperties(KernelProgram& program,
                      std::span<const std::string> ruled_out) {
  std::vector<PropertyInfo>& properties = program.description.properties;
  for (const std::string& name : ruled_out) {
    const int property = IndexOf(properties, name);
    if (property < 0) {
      throw std::invalid_argument("it rules out '" + name +
                                  "', which is no property");
    }
    properties[property].ruled_out = true;
  }
  // Correct code need take no lock, and need touch no memory.
  for (const Rule rule : {Rule::kMemorySafe, Rule::kNoDeadlock}) {
    properties[program.property(rule)].may_never_arise = true;
  }
  properties[program.property(Rule::kEventuallyCompletes)].may_never_arise =
      program.must_end == 0;
}

}  // namespace

std::string TextAt(uint64_t address) { return address != 0 ? At(address) : ""; }

std::string WordAt(uint64_t address, const char* kind) {
  std::string word = TextAt(address);
  word = word.substr(0, word.find('/'));
  if (word.empty() || !std::ranges::all_of(word, [](char letter) {
        return absl::ascii_isalnum(letter) || letter == '_' || letter == '-';
      })) {
    throw std::invalid_argument(absl::StrCat("the name of a ", kind, ", '",
                                             word, "', is not one word"));
  }
  return word;
}

ParameterInfo ParameterOf(const cq_parameter& given,
                          const Description& description) {
  ParameterInfo parameter{
      .name = WordAt(AddressOf(given.name), "parameter"),
      .help = TextAt(AddressOf(given.help)),
      .kind = given.is_feature != 0 ? ParameterKind::kFeature
                                    : ParameterKind::kBound,
      .type = given.is_feature != 0    ? ValueType::kBool
              : given.names != nullptr ? ValueType::kEnum
                                       : ValueType::kInteger,
      .min = given.min,
      .max = given.max,
      .check_default = given.check_default,
      .fuzz_default = given.fuzz_default,
      .prove_default = given.check_default};
  if (given.was_zero != 0) {
    parameter.before = 0;
  }
  for (int i = 0; given.names != nullptr && i <= given.max; ++i) {
    parameter.names.push_back(WordAt(AddressOf(given.names[i]), "value"));
  }
  const auto [low, high] = std::minmax(given.check_default, given.fuzz_default);
  if (low < given.min || high > given.max ||
      IndexOf(description.parameters, parameter.name) >= 0) {
    throw std::invalid_argument(
        "the parameter '" + parameter.name +
        "' is declared twice, or has a default out of its range");
  }
  return parameter;
}

AssumptionInfo AssumptionOf(const cq_assumption& given,
                            const Description& description) {
  static_assert(static_cast<Evidence>(CQ_STATED) == Evidence::kStated &&
                static_cast<Evidence>(CQ_INFERRED) == Evidence::kInferred &&
                static_cast<Evidence>(CQ_UNKNOWN) == Evidence::kUnknown);
  const std::string name = WordAt(AddressOf(given.name), "assumption");
  const auto refuse = [&](const char* fault) {
    throw std::invalid_argument("the assumption '" + name + "' " + fault);
  };
  if (IndexOf(description.assumptions, name) >= 0) {
    refuse("is declared twice");
  }
  if (given.evidence < CQ_STATED || given.evidence > CQ_UNKNOWN) {
    refuse("needs CQ_STATED, CQ_INFERRED or CQ_UNKNOWN as its evidence");
  }
  if (given.guarantee == nullptr || given.otherwise == nullptr) {
    refuse("must say what it guarantees, and what may happen otherwise");
  }
  return {name, static_cast<Evidence>(given.evidence), given.guarantee,
          given.otherwise, TextAt(AddressOf(given.source))};
}

PropertyInfo PropertyOf(const Frame& frame) {
  const std::string name = WordAt(frame.a, "property");
  if (frame.b != 0) {
    return {name, PropertyKind::kSafety, TextAt(frame.b), TextAt(frame.c)};
  }
  const int rule = IndexOf(kRules, name);
  if (rule < 0 || kRules[rule].kind != PropertyKind::kSafety) {
    throw std::invalid_argument("the contract has no safety property '" + name +
                                "'");
  }
  return InfoOf(kRules[rule]);
}

void ListProperties(KernelProgram& program, std::span<const PropertyInfo> own,
                    std::span<const std::string> ruled_out) {
  ListCheckedProperties(program, own);
  ListUncheckedRules(program, own);
  ExcuseProperties(program, ruled_out);
}

}  // namespace cq::kernel
