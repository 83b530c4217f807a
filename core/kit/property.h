// Properties, and the duties that liveness is made of. Both are members of the
// model, outside its state: a violation is an output of a step, and never
// changes what happens next.
//
//   const cq::Property agreed{"agreed", {.rule = "No two sites disagree.",
//                                        .situation = "two sites decide"}};
//   agreed.Check(a == b, "two sites decided differently");
//
// All text must be static. abi.h has the members of a PropertySpec.

#ifndef CQCHECK_CORE_KIT_PROPERTY_H_
#define CQCHECK_CORE_KIT_PROPERTY_H_

#include <cstdint>

#include "core/kit/abi.h"
#include "core/kit/context.h"
#include "core/kit/profile.h"
#include "core/kit/registry.h"
#include "core/kit/settings.h"

namespace cq {
inline namespace CQCHECK_PROFILE {

class Property {
 public:
  // A property that the model does not list. Nothing done with it has effect.
  Property() = default;

  Property(const char* name, const PropertySpec& spec) {
    const int index = internal::Declarations().Property(name, spec);
    index_ = static_cast<uint8_t>(spec.checked ? index : kUnchecked);
  }

  bool checked() const { return index_ != kUnchecked; }

  // Records that the property's situation has arisen.
  void Exercise(Where where = Where::Here()) const {
    if (checked()) {
      Assert(internal::context->phase != abi::Phase::kOther ||
                 internal::context->peeking,
             "a property is checked only in an action's body or in Observe()",
             where);
      internal::context->exercised |= uint64_t{1} << index_;
    }
  }

  // Exercises the property, and reports a violation unless `holds`. The clause
  // says what went wrong; with the calling function and `tag`, it is the cause.
  void Check(bool holds, const char* clause, const char* tag = "",
             Where where = Where::Here()) const {
    Exercise(where);
    if (!holds && checked() && !internal::context->peeking) [[unlikely]] {
      internal::context->host->Violate({index_, clause, tag, where});
    }
  }

  // Makes an index out of bounds in an action's body a violation of this
  // property, which must be fatal, in place of a fault in the model.
  void CatchOverruns() const {
    if (checked()) {
      internal::TheRegistry().overrun_property = index_;
    }
  }

 private:
  friend class Duty;
  static constexpr int kUnchecked = abi::kMaxProperties;

  uint8_t index_ = kUnchecked;
};

// Something that must not stay pending for ever while the fair actions keep
// running. The model's Observe() says whether it is pending in a state.
//
// For an advisory property, a duty marks instead the stretch of a run over
// which violations are counted.
class Duty {
 public:
  Duty() = default;

  // `clause` says what is wrong if it stays pending. Duties that can overlap
  // without end, such as two callers' calls, need a Duty each.
  Duty(const Property& property, const char* clause) : property_(property) {
    if (property.checked()) {
      index_ = static_cast<uint8_t>(
          internal::Declarations().Duty(property.index_, clause));
    }
  }

  void PendingIf(bool pending, Where where = Where::Here()) const {
    Assert(internal::context->phase == abi::Phase::kObserve,
           "PendingIf() belongs in Observe(), and has no effect elsewhere",
           where);
    if (pending && property_.checked()) {
      property_.Exercise();
      internal::context->pending_duties |= uint32_t{1} << index_;
    }
  }

 private:
  Property property_;
  uint8_t index_ = 0;
};

}  // namespace CQCHECK_PROFILE
}  // namespace cq

#endif  // CQCHECK_CORE_KIT_PROPERTY_H_
