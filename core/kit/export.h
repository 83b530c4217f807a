// Turns a model class into something that the engines can run. The class has
//
//   State state;                        everything that steps change
//   void Fields(cq::Fields&) const;     each member of State
//   void Actions(cq::Actions&);         what can happen
//
// and may have
//
//   void Observe();  invariants and pending duties of the current state
//   void Reduce();   clears dead fields, rotates and sorts alike things
//
// Its constructor declares settings and properties, and sets the initial state.
// CQCHECK_MODEL(Class) makes it the model of this file.

#ifndef CQCHECK_CORE_KIT_EXPORT_H_
#define CQCHECK_CORE_KIT_EXPORT_H_

#include <setjmp.h>

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/kit/abi.h"
#include "core/kit/actions.h"
#include "core/kit/context.h"
#include "core/kit/fields.h"
#include "core/kit/profile.h"
#include "core/kit/seq.h"

namespace cq {
inline namespace CQCHECK_PROFILE {
namespace internal {

inline constinit std::span<uint8_t> edge_counters;

template <typename Model>
class ProgramOf final : public abi::Program {
 public:
  explicit ProgramOf(abi::Context& shared) : context_(shared) {
    context_.state = std::as_writable_bytes(std::span(&block_.model.state, 1));
  }

  std::span<std::byte> Object() override {
    return std::as_writable_bytes(std::span(&block_, 1));
  }

  void VisitFields(abi::FieldVisitor& visitor) override {
    Fields fields(visitor);
    fields.AddMembersOf<decltype(Model::state)>(
        [&] { Enter().Fields(fields); });
  }

  int OfferActions(abi::Mode mode) override {
    if (mode == abi::Mode::kOne) {
      jmp_buf done;
      if (_setjmp(done) == 0) {
        OfferIn<abi::Mode::kOne>(&done);
      }
      return 0;
    }
    // A profile's hot modes get their own copies, with the mode a constant.
    if constexpr (kWide) {
      if (mode == abi::Mode::kList) {
        return OfferIn<abi::Mode::kList>();
      }
    } else if (mode == abi::Mode::kAll) {
      return OfferIn<abi::Mode::kAll>();
    }
    Actions actions(context_, mode, turn_ends_);
    Enter().Actions(actions);
    return actions.offered();
  }

  bool CanObserve() const override { return kCanObserve; }
  void Observe() override {
    if constexpr (kCanObserve) {
      Enter().Observe();
    }
  }

  bool CanReduce() const override { return kCanReduce; }
  void Reduce() override {
    if constexpr (kCanReduce) {
      Enter().Reduce();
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

  template <abi::Mode kMode>
  [[gnu::noinline]] int OfferIn(jmp_buf* done = nullptr) {
    Actions actions(context_, kMode, turn_ends_, done);
    CQCHECK_INLINE_CALL Enter().Actions(actions);
    return actions.offered();
  }

  Model& Enter() {
    context = &context_;
    return block_.model;
  }

  Block block_{Model()};
  abi::Context& context_;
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
