// Turns a model class into something that the engines can run. The class has
//
//   State state;                        everything that steps change
//   void Fields(cq::Fields&) const;     each member of State
//   void Actions(cq::Actions&);         what can happen
//
// and may have
//
//   void Observe();  invariants and pending duties of the current state
//   void Reduce();   clears dead fields, rotates, and applies symmetry; a
//                    search uses it only with --trust-reductions
//
// Its constructor declares settings and properties, and sets the initial state.
// CQCHECK_MODEL(Class) makes it the model of this file.

#ifndef CQCHECK_CORE_KIT_EXPORT_H_
#define CQCHECK_CORE_KIT_EXPORT_H_

#include <setjmp.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "core/kit/abi.h"
#include "core/kit/actions.h"
#include "core/kit/context.h"
#include "core/kit/fields.h"
#include "core/kit/outside_state.h"
#include "core/kit/profile.h"
#include "core/kit/registry.h"
#include "core/kit/runtime_checks.h"
#include "core/kit/seq.h"

namespace cq {
inline namespace CQCHECK_PROFILE {
namespace internal {

inline constinit std::span<uint8_t> edge_counters;

#ifdef CQCHECK_MODEL_FILE
inline constexpr bool kChecksAtRunTime = true;
#else
inline constexpr bool kChecksAtRunTime = false;
#endif

template <typename Model>
class ProgramOf final : public abi::Program {
 public:
  // Poisons the memory, so that a field left unset is out of its range.
  static void* operator new(size_t bytes, std::align_val_t alignment) {
    return std::memset(::operator new(bytes, alignment), 0xaa, bytes);
  }
  static void operator delete(void* program, std::align_val_t alignment) {
    ::operator delete(program, alignment);
  }

  explicit ProgramOf(abi::Context& shared)
      : context_(shared), block_(Construct(shared)) {
    context_.state = std::as_writable_bytes(std::span(&block_.model.state, 1));
    if (registry_.overrun_property >= 0) {
      constructed_.assign(Object().begin(), Object().end());
    }
  }

  ~ProgramOf() override { AllocationScope::Free(registry_.watched); }

  std::span<std::byte> Object() override { return registry_.object; }

  void VisitFields(abi::FieldVisitor& visitor) override {
    Declare(Fields(visitor));
  }

  void FindLongRings() override {
    if constexpr (kWide) {
      IgnoredLayout ignored;
      std::vector<abi::LongRing> declared;
      Declare(Fields(ignored, declared));
      // A wrong Fields() may name a ring twice, or one outside the state.
      const std::byte* next = context_.state.data();
      const std::byte* const end = next + context_.state.size();
      std::ranges::sort(declared, {}, &abi::LongRing::slots);
      for (const abi::LongRing& ring : declared) {
        if (next <= ring.slots && ring.slots < end) {
          long_rings_.push_back(ring);
          next = ring.slots + ring.capacity * ring.slot_bytes;
        }
      }
      context_.long_rings = long_rings_;
    }
  }

  int OfferActions(abi::Mode mode) override {
    Enter();
    context_.phase = abi::Phase::kOther;
    if (registry_.lock_checker != nullptr) {
      registry_.lock_checker->BeforeSteps();
    }
    const int offered = mode == abi::Mode::kOne || kChecksAtRunTime ||
                                registry_.overrun_property >= 0
                            ? OfferCatching(mode)
                            : Offer(mode);
    RequireOnlyStateChanged();
    return offered;
  }

  bool CanObserve() const override { return kCanObserve; }
  void Observe() override {
    if constexpr (kCanObserve) {
      Model& model = Enter();
      jmp_buf escape;
      if constexpr (kChecksAtRunTime) {
        if (_setjmp(escape) != kNoEscape) {
          ThrowFault();
        }
        registry_.escape = &escape;
      }
      context_.phase = abi::Phase::kObserve;
      model.Observe();
      context_.phase = abi::Phase::kOther;
      registry_.escape = nullptr;
      RequireOnlyStateChanged();
    }
  }

  bool HasOwnReductions() override {
    if constexpr (requires(Model& model) { model.OverridesReduce(); }) {
      return Enter().OverridesReduce();
    }
    return kCanReduce;
  }

  void Reduce(bool own) override {
    context = &context_;
    if constexpr (kCanReduce) {
      if (own) {
        // Reduce() may run between two bodies, and belongs to neither.
        const abi::Phase phase =
            std::exchange(context_.phase, abi::Phase::kOther);
        block_.model.Reduce();
        context_.phase = phase;
      }
    }
    // These come last, since the model's own may read what they clear.
    for (int i = 0; i < registry_.reducer_count; ++i) {
      registry_.reducers[i].reduce(registry_.reducers[i].part);
    }
  }

 private:
  // Inheriting from the model and from this makes a name ambiguous exactly when
  // the model has it. A private or mistyped Observe() is then a compile error,
  // not a property that silently goes unchecked.
  struct Hooks {
    void Observe();
    void Reduce();
  };
  template <typename Base>
  struct Probe : Base, Hooks {};
  static constexpr bool kCanObserve = !requires { &Probe<Model>::Observe; };
  static constexpr bool kCanReduce = !requires { &Probe<Model>::Reduce; };

  struct alignas(abi::kBlockBytes) Block {
    Model model;
  };

  struct IgnoredLayout final : abi::FieldVisitor {
    bool WantsLayout() const override { return true; }
    bool WantsPaths() const override { return false; }
    void Visit(const abi::Field& /*field*/) override {}
    void Miscounted(int /*members*/, int /*declared*/) override {}
  };

  void Declare(Fields fields) {
    fields.AddMembersOf<decltype(Model::state)>(
        [&] { Enter().Fields(fields); });
  }

  // Watches what the model's constructor leaves outside the object.
  struct Construction {
    Construction(const Construction&) = delete;
    explicit Construction(Registry& of) : registry(of) {}
    ~Construction() { allocations.WatchForInstance(registry); }

    Registry& registry;
    const AllocationScope allocations;
  };

  Block Construct(abi::Context& shared) {
    shared.registry = &registry_;
    registry_.object = std::as_writable_bytes(std::span(&block_, 1));
    const Construction construction(registry_);
    return Block{Model()};
  }

  // A profile's hot modes get their own copies, with the mode a constant.
  int Offer(abi::Mode mode) {
    if constexpr (kWide) {
      if (mode == abi::Mode::kList) {
        return OfferIn<abi::Mode::kList>();
      }
    } else if (mode == abi::Mode::kAll) {
      return OfferIn<abi::Mode::kAll>();
    }
    return OfferFrom(mode, /*first=*/0);
  }

  template <abi::Mode kMode>
  [[gnu::noinline]] int OfferIn(jmp_buf* done = nullptr) {
    Actions actions(context_, kMode, turn_ends_, done);
    CQCHECK_INLINE_CALL block_.model.Actions(actions);
    return actions.offered();
  }

  [[gnu::noinline]] int OfferFrom(abi::Mode mode, int first) {
    Actions actions(context_, mode, turn_ends_, /*done=*/nullptr, first);
    block_.model.Actions(actions);
    return actions.offered();
  }

  [[gnu::noinline]] int OfferCatching(abi::Mode mode) {
    jmp_buf escape;
    registry_.escape = &escape;
    int offered = 0;
    switch (_setjmp(escape)) {
      case kNoEscape:
        offered = mode == abi::Mode::kOne ? OfferIn<abi::Mode::kOne>(&escape)
                                          : Offer(mode);
        break;
      case kOverrun:
        offered = GoOnAfterOverrun(mode);
        break;
      case kFault:
        ThrowFault();
      default:
        break;
    }
    registry_.escape = nullptr;
    return offered;
  }

  // The body was left halfway, and may have set members outside the state.
  int GoOnAfterOverrun(abi::Mode mode) {
    const std::span<std::byte> object = Object();
    const size_t start = context_.state.data() - object.data();
    const size_t end = start + context_.state.size();
    std::memcpy(object.data(), constructed_.data(), start);
    std::memcpy(object.data() + end, constructed_.data() + end,
                object.size() - end);
    context_.phase = abi::Phase::kOther;
    if (mode == abi::Mode::kOne) {
      context_.enabled_count = 1;
      return 0;
    }
    const int action = context_.action;
    const bool again = context_.host->FinishStep();
    if (registry_.lock_checker != nullptr) {
      registry_.lock_checker->BeforeSteps();
    }
    return OfferFrom(mode, again ? action : action + 1);
  }

  [[noreturn]] void ThrowFault() {
    registry_.escape = nullptr;
    throw std::logic_error(registry_.fault);
  }

  // An exception may have left the last call before it could tidy up.
  Model& Enter() {
    context = &context_;
    registry_.escape = nullptr;
    return block_.model;
  }

  abi::Context& context_;
  Registry registry_;
  Block block_;
  std::vector<std::byte> constructed_;
  std::vector<abi::LongRing> long_rings_;
  TurnEnds turn_ends_{};
};

}  // namespace internal

// The abi::Factory of a model class.
template <typename Model>
abi::Program* NewProgram(abi::Context* context) {
  internal::context = context;
  context->edges = internal::edge_counters;
  context->chooses_seq = internal::chooses_seq;
  return new internal::ProgramOf<Model>(*context);
}

}  // namespace CQCHECK_PROFILE
}  // namespace cq

// Code built with -fsanitize-coverage=inline-8bit-counters calls the first of
// these when it is loaded. Keeping it here lets a model load without libFuzzer.
// NOLINTBEGIN(bugprone-macro-parentheses): this is a definition.
#define CQCHECK_MODEL(Class)                                         \
  extern "C" [[gnu::visibility("hidden")]] void                      \
  __sanitizer_cov_8bit_counters_init(uint8_t* begin, uint8_t* end) { \
    ::cq::internal::edge_counters = {begin, end};                    \
  }                                                                  \
  extern "C" [[gnu::visibility("default")]] ::cq::abi::Program*      \
  CQCHECK_ENTRY_POINT(::cq::abi::Context* context) {                 \
    return ::cq::NewProgram<Class>(context);                         \
  }
// NOLINTEND(bugprone-macro-parentheses)

#endif  // CQCHECK_CORE_KIT_EXPORT_H_
