#include "kernel/run/program.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "kernel/run/declarations.h"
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

// Runs the set-up, and fills in the program from what it declares.
class SetUpHandler final : public StepHandler {
 public:
  // Without a configuration, each parameter has its default.
  SetUpHandler(KernelProgram& program, const Configuration* configuration)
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
      AddOrderingCaveat();
      ListProperties(program_, own_properties_, ruled_out_);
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

  void Violated(const LocatedCause& violation, bool /*fatal*/) override {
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
        return Declare(ParameterOf(*At<cq_parameter>(frame.a), description_));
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
        program_.reported = {true, frame.a != 0, frame.b};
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
          absl::StrCat("it starts more than ", CQ_MAX_THREADS, " threads"));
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
      return KernelProgram::Watch{
          .address = reinterpret_cast<uintptr_t>(variable.address),
          .bytes = std::min<uint64_t>(variable.bytes, 8)};
    };
    program_.rings.push_back({TextAt(AddressOf(ring.name)),
                              watch(ring.produced), watch(ring.consumed),
                              watch(ring.entries)});
  }

  void ReadFirstValues() {
    for (KernelProgram::Mishap& mishap : program_.mishaps) {
      mishap.at_first = mishap.variable.Read();
    }
    for (KernelProgram::Ring& ring : program_.rings) {
      ring.entries = ring.size.Read();
    }
    std::erase_if(program_.rings,
                  [](const auto& ring) { return ring.entries == 0; });
  }

  int64_t Declare(const ParameterInfo& parameter) {
    const size_t index = description_.parameters.size();
    description_.parameters.push_back(parameter);
    return configuration_ != nullptr && index < configuration_->values.size()
               ? configuration_->values[index]
               : parameter.check_default;
  }

  bool Grants(const cq_assumption& given) {
    description_.assumptions.push_back(AssumptionOf(given, description_));
    const std::string& name = description_.assumptions.back().name;
    return configuration_ == nullptr ||
           std::ranges::count(configuration_->settings.without, name) == 0;
  }

  void AddOrderingCaveat() {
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

  KernelProgram& program_;
  Description& description_;
  const Configuration* const configuration_;
  Machine machine_;
  std::vector<Frame> starts_;
  std::vector<PropertyInfo> own_properties_;
  std::vector<std::string> ruled_out_;
};

}  // namespace

uint64_t KernelProgram::Watch::Read() const {
  // A copy of a fixed size needs no call, and the fuzzer reads at each step.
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
absl::StatusOr<std::shared_ptr<KernelProgram>> SetUp(
    const std::shared_ptr<const Image>& image, const Settings& settings,
    Purpose purpose) {
  KernelProgram defaults{.image = image};
  CQ_RETURN_IF_ERROR(SetUpHandler(defaults, nullptr).Run());
  auto program = std::make_shared<KernelProgram>(KernelProgram{.image = image});
  CQ_ASSIGN_OR_RETURN(program->configuration,
                      Configure(defaults.description, settings, purpose));
  CQ_RETURN_IF_ERROR(SetUpHandler(*program, &program->configuration).Run());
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
