// The boundary between a compiled model and the program that runs it. Models do
// not use this file directly; core/kit.h wraps it.
//
// The model's side is kept thin so that it compiles in seconds: it owns the
// state and runs action bodies in place, and includes no Abseil, Z3 or JSON.
// Packing, choices, causes and traces are the host's work. Any change here
// needs a new CQCHECK_ENTRY_POINT.

#ifndef CQCHECK_CORE_KIT_ABI_H_
#define CQCHECK_CORE_KIT_ABI_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#define CQCHECK_ENTRY_POINT cqcheck_model_v5
#define CQCHECK_STATICS_ENTRY_POINT cqcheck_statics_v5
#define CQCHECK_QUOTE(name) CQCHECK_QUOTE_EXPANDED(name)
#define CQCHECK_QUOTE_EXPANDED(name) #name

namespace cq {

// A place in a model's source. As a default argument, Here() is the caller's.
struct Where {
  const char* function = "";
  const char* file = "";
  int line = 0;

  static constexpr Where Here(const char* function = __builtin_FUNCTION(),
                              const char* file = __builtin_FILE(),
                              int line = __builtin_LINE()) {
    return {function, file, line};
  }
};

// The names of an enum's values, in order. They must be static.
using Names = std::span<const char* const>;

// How well a hardware assumption is backed.
enum class Evidence : uint8_t { kStated, kInferred, kUnknown };

enum class PropertyKind : uint8_t {
  kSafety,    // Broken by a step, or in a state.
  kFatal,     // Safety, and nothing after a violation has a meaning.
  kLiveness,  // Broken by a duty that stays pending for ever.
  kAdvisory,  // Reported with a count; leaves the exit code alone.
};

enum class ParameterKind : uint8_t {
  kBound,    // A size or an option that every trace records.
  kFeature,  // As kBound, but a verdict says so when it is off.
  kSwitch,   // Behaviour that the variant sets.
};

enum class ValueType : uint8_t { kInteger, kBool, kEnum, kSeq };

struct PropertySpec {
  // The rule in one sentence.
  const char* rule = "";
  // What has to happen for a pass to mean anything. A check in which it never
  // does is inconclusive, unless one of the flags below explains why.
  const char* situation = "";
  PropertyKind kind = PropertyKind::kSafety;
  // False if this configuration cannot decide it: it is then `not-checked`.
  bool checked = true;
  // These settings keep a correct program from the situation. The property is
  // `not-checked` unless the situation arises even so.
  bool ruled_out = false;
  // A correct program need never reach the situation, as with a deadlock.
  bool may_never_arise = false;
};

// The values first, first + stride, ... that an exhaustive search tries.
struct Sample {
  int64_t first = 0;
  int64_t count = 0;
  int64_t stride = 1;
  // If given, it tries these `count` values instead.
  const int64_t* values = nullptr;
};

// How an endless run must schedule an action that stays enabled.
enum class Fairness : uint8_t {
  kNone,
  kEachChoice,  // It runs with each of its choices.
  // Its first choice is a budget, from 0. It runs with some one budget above 0,
  // and with each of its other choices.
  kAnyBudget,
};

namespace abi {

inline constexpr int kMaxProperties = 64;
inline constexpr int kMaxDuties = 32;
// A model object is aligned and padded to this, for vector comparisons.
inline constexpr size_t kBlockBytes = 64;

struct Parameter {
  const char* name;
  const char* help;
  ParameterKind kind;
  ValueType type;
  int64_t min;
  int64_t max;
  int64_t check_default;
  int64_t fuzz_default;
  int64_t prove_default;
  Names names;
  // Its value in a trace that was saved before it existed.
  std::optional<int64_t> before;
};

// Receives a model's declarations while it is being constructed.
class Declarations {
 public:
  virtual ~Declarations() = default;
  virtual void Summary(const char* text) = 0;
  virtual void LeavesOut(const char* text) = 0;
  virtual void Variant(const char* name, const char* base, const char* switches,
                       const char* help) = 0;
  virtual void DefaultVariant(const char* name) = 0;
  virtual void DefaultSearch(const char* settings) = 0;
  // A reduction that a supplied part makes of its own fields.
  virtual void Reduction(const char* name) = 0;
  // These return the value in this configuration.
  virtual int64_t Value(const Parameter& parameter) = 0;
  virtual bool Granted(const char* name, Evidence evidence,
                       const char* guarantee, const char* otherwise) = 0;
  // These return an index.
  virtual int Property(const char* name, const PropertySpec& spec) = 0;
  virtual int Duty(int property, const char* clause) = 0;
  // The parameters are each in range, but do not go together.
  virtual void Reject(const char* reason) = 0;
  // Actions between EnterIndex and LeaveIndex belong to one of `count`
  // instances. `on` is false for those that the configuration turns off.
  virtual void Action(const char* name, const char* actor, Fairness fairness,
                      bool on, Where where) = 0;
  virtual void EnterIndex(const char* name, int index, int count) = 0;
  virtual void LeaveIndex() = 0;
};

struct Field {
  const void* address;
  size_t bytes;
  ValueType type;
  uint64_t max;
  Names names;
  // False in a slot beyond its container's length, which must never change.
  bool in_use;
};

// Visits a state's fields, depth first.
class FieldVisitor {
 public:
  virtual ~FieldVisitor() = default;
  // A layout covers every slot; otherwise only those that hold something.
  virtual bool WantsLayout() const = 0;
  // If not, the next three are never called.
  virtual bool WantsPaths() const { return true; }
  virtual void EnterField(const char* /*name*/) {}
  virtual void EnterElement(int /*index*/) {}
  virtual void Leave() {}
  virtual void Visit(const Field& field) = 0;
  // The field just visited is a ring's size, and its entries follow. `head`
  // counts, modulo `capacity`, the entries that left the front of a wide ring.
  virtual void VisitRing(const void* /*head*/, int /*capacity*/) {}
  // The struct just entered has `members` members, and declared `declared`.
  virtual void Miscounted(int members, int declared) = 0;
};

struct Choice {
  const char* name;
  ValueType type;
  // Any of these values is legal; a search tries `sample`.
  int64_t low;
  int64_t high;
  Sample sample;
  // For an enum these bit sets stand in place of the above.
  Names names;
  uint32_t legal;
  uint32_t sampled;
};

struct Violation {
  int property;
  const char* clause;
  const char* tag;
  Where where;
};

// What a model calls while an action or Observe() runs.
class Host {
 public:
  virtual ~Host() = default;
  virtual int64_t Choose(const Choice& choice) = 0;
  virtual void Violate(const Violation& violation) = 0;
  virtual void Note(std::string_view text) = 0;
  // Called after each run of a body in Mode::kAll. The host takes the result
  // and puts the state back; true runs the body again, with other choices.
  virtual bool FinishStep() = 0;
};

// A Seq in the symbolic profile. Up to UINT32_MAX it is that constant, so a
// constant needs no host; above, it names a term that the host keeps.
using SeqHandle = uint64_t;

// The comparisons give 0 or 1.
enum class SeqOperation : uint8_t {
  kAdd,
  kSubtract,
  kMask,
  kDivide,
  kMax,
  kLess,
  kEqual,
};

// What a model calls for operations on terms, in the symbolic profile.
class SeqHost {
 public:
  virtual ~SeqHost() = default;
  // One operand at least is a term; for kMask and kDivide, only `a` is.
  virtual SeqHandle Apply(SeqOperation operation, SeqHandle a, SeqHandle b) = 0;
  virtual SeqHandle ChooseSeq(const char* name, SeqHandle low,
                              SeqHandle high) = 0;
};

// Receives each renumbering by SortAlike(): item i becomes `numbers[i]`.
class Renamings {
 public:
  virtual ~Renamings() = default;
  virtual void Renamed(const char* name, std::span<const uint8_t> numbers) = 0;
};

enum class Mode : uint8_t {
  kDeclare,  // Report every action; run none.
  kAll,      // Run every enabled action with every sampled choice.
  kList,     // Fill Context::enabled.
  kOne,      // Run Context::action if it is enabled.
};

// Which of a model's code is running.
enum class Phase : uint8_t { kOther, kBody, kObserve };

// A variable of a model file that lives for the whole program.
struct StaticVariable {
  const char* name;
  const std::byte* address;
  size_t bytes;
  // For one in a function that is initialised on first use; otherwise null.
  const std::byte* guard;
};

// A ring of the wide profile that has too many slots to copy them all.
struct LongRing {
  const uint16_t* size;
  const uint16_t* head;
  const std::byte* slots;  // These come after the two above.
  size_t slot_bytes;
  size_t capacity;
};

// What host and model share. Hot flags live here to spare a virtual call.
struct Context {
  Declarations* declarations = nullptr;
  Host* host = nullptr;
  std::span<std::byte> state;
  // The long rings within `state`, sorted by address.
  std::span<const LongRing> long_rings;
  // The index of the running action, among those that are on.
  int action = -1;
  // Where kList writes, with room for every action.
  std::span<int> enabled;
  // How many actions kList found enabled, or kOne ran.
  int enabled_count = 0;
  // The compiler's counter for each edge of the model's code, if it made any.
  std::span<uint8_t> edges;
  uint64_t exercised = 0;
  uint32_t pending_duties = 0;
  Phase phase = Phase::kOther;
  bool narrating = false;
  bool peeking = false;
  // For the symbolic profile. The model sets the flag if its source has a
  // ChooseSeq().
  bool chooses_seq = false;
  SeqHost* seq_host = nullptr;
  // Whether Reduce() may apply symmetry, and where it reports renumberings.
  bool symmetric = false;
  Renamings* renamings = nullptr;
  // The kit's own record of this instance: see registry.h.
  void* registry = nullptr;
};

// One instance of a model, with one state, for one thread at a time.
class Program {
 public:
  virtual ~Program() = default;
  // The whole model object. Context::state is the part that steps may change.
  virtual std::span<std::byte> Object() = 0;
  virtual void VisitFields(FieldVisitor& visitor) = 0;
  // Sets Context::long_rings. Call it once, before any state is saved.
  virtual void FindLongRings() = 0;
  // Returns the number of actions offered, enabled or not; 0 for kOne.
  virtual int OfferActions(Mode mode) = 0;
  virtual bool CanObserve() const = 0;
  virtual void Observe() = 0;
  // Whether the model has reductions of its own, which are only claims.
  virtual bool HasOwnReductions() = 0;
  // Runs the model's reductions, if `own`, and then the supplied parts'.
  virtual void Reduce(bool own) = 0;
};

// Constructs a model. The caller owns it, and keeps `context` alive.
using Factory = Program* (*)(Context* context);

// Gives a model file the list of its variables. The list must outlive it.
using StaticsEntry = void (*)(const StaticVariable* variables, size_t count);

}  // namespace abi
}  // namespace cq

#endif  // CQCHECK_CORE_KIT_ABI_H_
