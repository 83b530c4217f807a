// Steps one state in place, by number. This is for engines that take millions
// of steps a second at real sizes: a step makes no string, allocates nothing
// and never copies the state.
//
//   CQ_RETURN_IF_ERROR(stepper.Guard([&] {
//     stepper.Reset(listener);
//     stepper.Take(stepper.Enabled().front());
//   }));

#ifndef CQCHECK_CORE_STEPPER_H_
#define CQCHECK_CORE_STEPPER_H_

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/description.h"
#include "core/kit/abi.h"
#include "core/trace.h"

namespace cq {

// Makes the choices of a stepper's steps, and receives their violations.
class StepListener {
 public:
  virtual ~StepListener() = default;
  // Returns a legal value.
  virtual int64_t Choose(const abi::Choice& choice) = 0;
  // `cause` is an index for Stepper::CauseAt().
  virtual void Violated(int cause, bool fatal) = 0;
};

// An unsigned field of the live state, within its aligned word.
struct FieldReader {
  const std::byte* word = nullptr;
  int shift = 0;
  uint64_t mask = 0;

  uint64_t Read() const {
    uint64_t value = 0;
    std::memcpy(&value, word, sizeof(value));
    return value >> shift & mask;
  }
};

// A field that sums up the state: any that is outside a ring, or a ring's size.
struct Gauge {
  // Its path without indices, such as "qps.sq", which alike fields share.
  std::string name;
  ValueType type = ValueType::kInteger;
  uint64_t max = 0;
  FieldReader value;
  // For a ring: the entries that have left its front, modulo `capacity`.
  FieldReader head;
  int capacity = 0;

  bool is_ring() const { return capacity > 0; }
};

class Stepper {
 public:
  virtual ~Stepper() = default;

  virtual const std::vector<Gauge>& gauges() const = 0;
  // Counters of the model's edges, which all its steppers share; or none.
  virtual std::span<uint8_t> edges() const = 0;
  // Equal causes have equal indices, which count up from 0.
  virtual const Cause& CauseAt(int cause) const = 0;
  // The properties exercised since Reset(), as in Coverage.
  virtual uint64_t exercised() const = 0;

  // While a choice is being made: the set of its picks that a long run may take
  // freely, since they do not bring its end nearer.
  virtual uint32_t routine_picks() const { return 1; }

  // While a choice is being made: 0, unless a run can afford its second value
  // only now and then, and fairness does not ask for that. Then it is about how
  // many such choices a walk should pass over for each that it takes.
  virtual uint32_t rarity() const { return 0; }

  // Call the functions below only from `steps`, starting with Reset(). A fault
  // in the model ends `steps` with an Internal error.
  virtual absl::Status Guard(absl::FunctionRef<void()> steps) = 0;

  // Goes back to the initial state. `listener` is for the run that follows.
  virtual void Reset(StepListener& listener) = 0;
  // Indices into Description::actions, valid until the next call.
  virtual std::span<const int> Enabled() = 0;
  // Returns false, and changes nothing, if the action is not enabled.
  virtual bool Take(int action) = 0;
  // Checks the state's invariants, and returns its pending duties.
  virtual DutySet Observe() = 0;

  // These cost as much as the state is large.
  // A hash of the state, dead fields aside. A field out of range is a fault.
  virtual uint64_t Fingerprint() = 0;
  virtual void Mark() = 0;
  virtual void RewindToMark() = 0;
};

}  // namespace cq

#endif  // CQCHECK_CORE_STEPPER_H_
