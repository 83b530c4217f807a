#include "kernel/run/program.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "kernel/run/machine.h"
#include "support/status_macros.h"

namespace cq::kernel {
namespace {

const ParameterInfo& SwitchAt() {
  static const ParameterInfo parameter{
      .name = kSwitchAt,
      .help =
          "Where threads may switch: at locks and waits; also at atomics, "
          "READ_ONCE and WRITE_ONCE; at every load and store; or, to the same "
          "effect, wherever they can conflict",
      .type = ValueType::kEnum,
      .max = CQ_AT_RACES,
      .check_default = CQ_AT_RACES,
      .fuzz_default = CQ_AT_RACES,
      .prove_default = CQ_AT_RACES,
      .names = {"locks", "atomics", "accesses", "races"},
      .keeps_searches = true};
  return parameter;
}

const ParameterInfo& Reorderings() {
  static const ParameterInfo parameter{
      .name = kReorderings,
      .help = "Delayed stores and loads of old values, in one run",
      .max = 8,
      .check_default = 1,
      .fuzz_default = 2,
      .prove_default = 1,
      .before = 0,
      .keeps_searches = true};
  return parameter;
}

// bench/kernel leaves out one at a time, to see what it is worth.
Reductions WantedReductions() {
  const char* variable = std::getenv("CQCHECK_SKIP_REDUCTION");
  const std::string skipped = variable != nullptr ? variable : "";
  return {.critical_sections = skipped != "critical-sections",
          .commuting_primitives = skipped != "commuting-primitives",
          .unread_memory = skipped != "unread-memory",
          .lookahead = skipped != "lookahead",
          .lock_queues = skipped != "lock-queues",
          .persistent_sets = skipped != "persistent-sets",
          .reference_counts = skipped != "reference-counts",
          .racing_windows = skipped != "racing-windows",
          .own_heaps = skipped != "own-heaps",
          .pinned_work = skipped != "pinned-work",
          .walks = skipped != "walks"};
}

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

PropertyInfo InfoOf(const RuleInfo& rule) {
  return {rule.name, rule.kind, rule.rule, rule.situation};
}

// Hears what the set-up declares.
class Declarer final : public StepHandler {
 public:
  // Without a configuration, each parameter has its default.
  Declarer(Program& program, const Configuration* configuration)
      : program_(program),
        description_(program.description),
        configuration_(configuration),
        machine_(program) {}

  absl::Status Run() {
    program_.switch_at = static_cast<int>(Declare(SwitchAt()));
    const auto reorderings = static_cast<int>(Declare(Reorderings()));
    program_.reductions = WantedReductions();
    // Saved traces name workers as they were chosen then.
    program_.reductions.pinned_work &= program_.switch_at == CQ_AT_RACES;
    program_.rules.fill(-1);
    return machine_.Use([&] {
      machine_.Boot(*this);
      program_.reorderings = program_.folds_steps() ? reorderings : 0;
      StateOrdering();
      ListProperties();
      ListUncheckedRules();
      ExcuseProperties();
      for (int thread = 0; thread < program_.threads(); ++thread) {
        machine_.Start(thread, starts_[thread], *this);
      }
      ReadFirstValues();
      machine_.memory().Save(program_.initial_state);
    });
  }

 private:
  int64_t Choose(const abi::Choice& choice) override {
    throw std::logic_error(absl::StrCat("it chooses '", choice.name,
                                        "' before any scheduling point"));
  }

  void Violated(const Violation& violation, bool /*fatal*/) override {
    throw std::logic_error(
        absl::StrCat("in the set-up, ", CauseText(violation.cause), ", at ",
                     violation.location.file, ":", violation.location.line));
  }

  int64_t Declare(const Frame& frame) override {
    switch (frame.trap) {
      case CQ_TRAP_THREAD:
        AddThread(frame);
        break;
      case CQ_TRAP_PARAMETER:
        return Declare(ParameterOf(*At<cq_parameter>(frame.a)));
      case CQ_TRAP_ASSUMPTION:
        return Grants(*At<cq_assumption>(frame.a)) ? 1 : 0;
      case CQ_TRAP_PROPERTY:
        own_properties_.push_back(PropertyOf(frame));
        return std::ssize(own_properties_) - 1;
      case CQ_TRAP_SUMMARY:
        description_.summary = TextAt(frame.a);
        break;
      case CQ_TRAP_LEAVES_OUT:
        description_.leaves_out.push_back(TextAt(frame.a));
        break;
      case CQ_TRAP_WATCH:
        program_.watches.push_back(
            {TextAt(frame.a), frame.b, std::min<uint64_t>(frame.c, 8)});
        break;
      case CQ_TRAP_WATCH_RING:
        AddRing(*At<cq_watched_ring>(frame.a));
        break;
      case CQ_TRAP_TAG:
        AddTag(frame);
        break;
      case CQ_TRAP_ALSO_FUZZ:
        description_.also_fuzzed.push_back(TextAt(frame.a));
        break;
      case CQ_TRAP_LONG_RUNS:
        description_.has_long_runs = true;
        break;
      case CQ_TRAP_WARNING_AT:
        program_.warning_addresses.insert(
            std::ranges::upper_bound(program_.warning_addresses, frame.a),
            frame.a);
        LatestFaults().warning_addresses = program_.warning_addresses;
        break;
      case CQ_TRAP_EXPECT_WARNING:
        program_.expected_warnings.push_back(TextAt(frame.a));
        description_.leaves_out.push_back("Any WARN in " + TextAt(frame.a));
        break;
      case CQ_TRAP_LINKS: {
        const auto& symbols = program_.image->symbols;
        const auto symbol = symbols.find(TextAt(frame.a));
        return symbol != symbols.end() ? static_cast<int64_t>(symbol->second)
                                       : 0;
      }
      case CQ_TRAP_SWITCH_AT:
        return program_.switch_at;
      case CQ_TRAP_NO_PREEMPTION:
        program_.preempts = false;
        program_.switch_at = CQ_AT_LOCKS;
        description_.caveats.emplace_back(
            "A search without preemption misses races: whatever switch_at "
            "says, a thread runs until it waits, spins or yields.");
        break;
      case CQ_TRAP_SHRINKS:
        if (static_cast<int64_t>(frame.c) < static_cast<int64_t>(frame.b)) {
          description_.caveats.push_back(
              absl::StrCat(TextAt(frame.a), " is shrunk from ",
                           static_cast<int64_t>(frame.b), " to ",
                           static_cast<int64_t>(frame.c), "."));
        }
        break;
      case CQ_TRAP_CAVEAT:
        description_.caveats.push_back(TextAt(frame.a));
        break;
      case CQ_TRAP_PINS_WORK:
        return program_.reductions.pinned_work ? 1 : 0;
      case CQ_TRAP_CONSUMER:
        program_.reporting = {true, frame.a != 0, frame.b};
        Memory::MakeLedger(frame.c);
        break;
      case CQ_TRAP_DEFAULT_SEARCH:
        description_.default_searches.push_back(TextAt(frame.a));
        break;
      case CQ_TRAP_RULE_OUT:
        ruled_out_.push_back(TextAt(frame.a));
        break;
      default:
        throw std::logic_error("it makes a trap that does not exist");
    }
    return 0;
  }

  void AddTag(const Frame& frame) {
    if (frame.b == 0) {
      program_.tag_phrases.push_back(TextAt(frame.a));
    } else {
      program_.mishaps.push_back(
          {{TextAt(frame.a), frame.b, std::min<uint64_t>(frame.c, 8)}});
    }
  }

  void AddThread(const Frame& frame) {
    if (program_.threads() == CQ_MAX_THREADS) {
      throw std::length_error(
          absl::StrCat("it starts over ", CQ_MAX_THREADS, " threads"));
    }
    const std::string stem = WordAt(frame.a, "thread");
    std::string name = stem;
    for (int number = 2; IndexOf(description_.actions, name) >= 0; ++number) {
      name = absl::StrCat(stem, number);
    }
    program_.must_end |= (frame.d == CQ_THREAD_MUST_END) << program_.threads();
    description_.actions.push_back(
        {.name = name,
         .actor = name,
         .fair = true,
         .location = machine_.LocationOf({frame.pc, frame.rbp}),
         .is_spare = frame.d == CQ_THREAD_SPARE});
    program_.threads_in_use += frame.d != CQ_THREAD_SPARE ? 1 : 0;
    starts_.push_back(frame);
  }

  void AddRing(const cq_watched_ring& ring) {
    const auto watch = [](const auto& variable) {
      return Program::Watch{
          .address = reinterpret_cast<uintptr_t>(variable.address),
          .bytes = std::min<uint64_t>(variable.bytes, 8)};
    };
    program_.rings.push_back({TextAt(AddressOf(ring.name)),
                              watch(ring.produced), watch(ring.consumed),
                              watch(ring.entries)});
  }

  void ReadFirstValues() {
    for (Program::Mishap& mishap : program_.mishaps) {
      mishap.at_first = mishap.variable.Read();
    }
    for (Program::Ring& ring : program_.rings) {
      ring.entries = ring.size.Read();
    }
    std::erase_if(program_.rings,
                  [](const auto& ring) { return ring.entries == 0; });
  }

  ParameterInfo ParameterOf(const cq_parameter& given) const {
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
    const auto [low, high] =
        std::minmax(given.check_default, given.fuzz_default);
    if (low < given.min || high > given.max ||
        IndexOf(description_.parameters, parameter.name) >= 0) {
      throw std::invalid_argument(
          "the parameter '" + parameter.name +
          "' is declared twice, or has a default out of its range");
    }
    return parameter;
  }

  int64_t Declare(const ParameterInfo& parameter) {
    const size_t index = description_.parameters.size();
    description_.parameters.push_back(parameter);
    return configuration_ != nullptr && index < configuration_->values.size()
               ? configuration_->values[index]
               : parameter.check_default;
  }

  bool Grants(const cq_assumption& given) {
    static_assert(static_cast<Evidence>(CQ_STATED) == Evidence::kStated &&
                  static_cast<Evidence>(CQ_INFERRED) == Evidence::kInferred &&
                  static_cast<Evidence>(CQ_UNKNOWN) == Evidence::kUnknown);
    const std::string name = WordAt(AddressOf(given.name), "assumption");
    const auto refuse = [&](const char* fault) {
      throw std::invalid_argument("the assumption '" + name + "' " + fault);
    };
    if (IndexOf(description_.assumptions, name) >= 0) {
      refuse("is declared twice");
    }
    if (given.evidence < CQ_STATED || given.evidence > CQ_UNKNOWN) {
      refuse("needs CQ_STATED, CQ_INFERRED or CQ_UNKNOWN as its evidence");
    }
    if (given.guarantee == nullptr || given.otherwise == nullptr) {
      refuse("must say what it guarantees, and what may happen otherwise");
    }
    description_.assumptions.push_back(
        {name, static_cast<Evidence>(given.evidence), given.guarantee,
         given.otherwise, TextAt(AddressOf(given.source))});
    return configuration_ == nullptr ||
           std::ranges::count(configuration_->settings.without, name) == 0;
  }

  static PropertyInfo PropertyOf(const Frame& frame) {
    const std::string name = WordAt(frame.a, "property");
    if (frame.b != 0) {
      return {name, PropertyKind::kSafety, TextAt(frame.b), TextAt(frame.c)};
    }
    const int rule = IndexOf(kRules, name);
    if (rule < 0 || kRules[rule].kind != PropertyKind::kSafety) {
      throw std::invalid_argument("the contract has no safety property '" +
                                  name + "'");
    }
    return InfoOf(kRules[rule]);
  }

  int List(const PropertyInfo& property) {
    std::vector<PropertyInfo>& properties = description_.properties;
    if (IndexOf(properties, property.name) < 0) {
      properties.push_back(property);
    }
    if (properties.size() > abi::kMaxProperties) {
      throw std::length_error("it has too many properties");
    }
    return IndexOf(properties, property.name);
  }

  void List(Rule rule) {
    const int index = static_cast<int>(rule);
    program_.rules[index] = List(InfoOf(kRules[index]));
  }

  void ListProperties() {
    if (program_.threads() == 0) {
      throw std::logic_error("cq_setup() starts no thread");
    }
    for (size_t rule = 0; rule < kRules.size(); ++rule) {
      if (program_.reporting.Decides(static_cast<Rule>(rule))) {
        List(static_cast<Rule>(rule));
      }
    }
    for (const PropertyInfo& property : own_properties_) {
      program_.harness_properties.push_back(List(property));
    }
    List(Rule::kMemorySafe);
    List(Rule::kNoDeadlock);
    List(Rule::kEventuallyCompletes);
    program_.no_warning =
        List({"no-warning", PropertyKind::kSafety,
              "No WARN fires, nothing uninitialised is used, and locks and "
              "reference counts are used as the kernel allows.",
              "a thread runs"});
    program_.no_crash = List({"no-crash", PropertyKind::kFatal,
                              "No BUG fires, nothing is divided by zero, and "
                              "stray completions do not keep coming.",
                              "a thread runs"});
    for (size_t wait = 0; wait < kWaits.size(); ++wait) {
      if (kWaits[wait].rule == Rule::kEventuallyCompletes) {
        program_.duties[wait] = DutySet{1} << description_.duties.size();
        description_.duties.push_back(
            {program_.property(kWaits[wait].rule), kWaits[wait].clause});
      }
    }
    program_.start_duty = DutySet{1} << description_.duties.size();
    description_.duties.push_back(
        {program_.property(Rule::kEventuallyCompletes), kUnstartedClause});
    static_assert(std::ranges::count(kWaits, Rule::kEventuallyCompletes,
                                     &WaitInfo::rule) +
                      1 + CQ_MAX_THREADS <=
                  8 * sizeof(DutySet));
    program_.first_work_duty = static_cast<int>(description_.duties.size());
    description_.duties.insert(description_.duties.end(), program_.threads(),
                               {program_.property(Rule::kEventuallyCompletes),
                                "a work item never returns"});
    description_.leaves_out.emplace_back("Signals");
  }

  void StateOrdering() {
    if (program_.reorderings == 0) {
      description_.caveats.emplace_back(
          "A search with reorderings=0, or with no switch at each access, "
          "misses missing barriers.");
      return;
    }
    description_.caveats.push_back(absl::StrCat(
        "A run has at most ", program_.reorderings,
        program_.reorderings == 1 ? " delayed store or old load"
                                  : " delayed stores and old loads",
        ". Not explored: a load that is made after a later store, acquire or "
        "lock; a store that threads see at different times; a posted write to "
        "a register; a barrier for CPUs where a device needs more; and the "
        "other kinds in docs/kernel-barriers.md."));
  }

  // A harness that has nothing to do with the contract lists none of them.
  void ListUncheckedRules() {
    if (!program_.reporting.has_consumer &&
        std::ranges::none_of(own_properties_, [](const PropertyInfo& own) {
          return IndexOf(kRules, own.name) >= 0;
        })) {
      return;
    }
    for (const RuleInfo& rule : kRules) {
      PropertyInfo property = InfoOf(rule);
      property.checked = false;
      List(property);
    }
  }

  void ExcuseProperties() {
    std::vector<PropertyInfo>& properties = description_.properties;
    for (const std::string& name : ruled_out_) {
      const int property = IndexOf(properties, name);
      if (property < 0) {
        throw std::invalid_argument("it rules out '" + name +
                                    "', which is no property");
      }
      properties[property].ruled_out = true;
    }
    // Correct code need take no lock, and need touch no memory.
    for (const Rule rule : {Rule::kMemorySafe, Rule::kNoDeadlock}) {
      properties[program_.property(rule)].may_never_arise = true;
    }
    properties[program_.property(Rule::kEventuallyCompletes)].may_never_arise =
        program_.must_end == 0;
  }

  Program& program_;
  Description& description_;
  const Configuration* const configuration_;
  Machine machine_;
  std::vector<Frame> starts_;
  std::vector<PropertyInfo> own_properties_;
  std::vector<std::string> ruled_out_;
};

}  // namespace

uint64_t Program::Watch::Read() const {
  // A copy of a fixed size needs no call, and the fuzzer makes one at each
  // step.
  if (bytes == sizeof(uint32_t)) {
    uint32_t word = 0;
    std::memcpy(&word, At(address), sizeof(word));
    return word;
  }
  uint64_t value = 0;
  std::memcpy(&value, At(address), bytes);
  return value;
}

// A harness declares its parameters by running, so it runs once to learn them
// and again with their values.
absl::StatusOr<std::shared_ptr<Program>> SetUp(
    const std::shared_ptr<const Image>& image, const Settings& settings,
    Purpose purpose) {
  Program defaults{.image = image};
  CQ_RETURN_IF_ERROR(Declarer(defaults, nullptr).Run());
  auto program = std::make_shared<Program>(Program{.image = image});
  CQ_ASSIGN_OR_RETURN(program->configuration,
                      Configure(defaults.description, settings, purpose));
  CQ_RETURN_IF_ERROR(Declarer(*program, &program->configuration).Run());
  if (NamesOf(defaults.description.parameters) !=
      NamesOf(program->description.parameters)) {
    return absl::InternalError(
        "the harness is broken: its parameters differ between configurations");
  }
  if (NamesOf(defaults.description.assumptions) !=
      NamesOf(program->description.assumptions)) {
    return absl::InternalError(
        "the harness is broken: its assumptions differ between configurations; "
        "call each cq_assumption() whatever the settings are");
  }
  return program;
}

}  // namespace cq::kernel
