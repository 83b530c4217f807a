// Rotation, for Reduce(): states that differ only in where a sequence or a ring
// has got to become one state.
//
//   const cq::Rotation psns(state.acked, kPsnMask);
//   psns.Turn(state.acked, state.next_psn);
//   for (Wqe& wqe : state.sq) psns.Turn(wqe.psn);
//
//   cq::RotateRing(state.slots, depth, state.head, state.tail);
//
// This is a claim that the model uses only the distances between these numbers.
// It is false where a mask is missing, a number is compared with a constant, or
// an owner bit flips at the end of the ring: rotate only in the variants that
// have no such code. Steps must name distances too ("the second oldest"), never
// a slot or a sequence number that is in use, or traces do not replay.
//
// Only a model rotates, never the engine. Rotation assumes wrap-around
// arithmetic, and only the model knows in which variants that is right.

#ifndef CQCHECK_CORE_KIT_ROTATION_H_
#define CQCHECK_CORE_KIT_ROTATION_H_

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>

#include "core/kit/context.h"
#include "core/kit/profile.h"
#include "core/kit/seq.h"

namespace cq {
inline namespace CQCHECK_PROFILE {

// A shift of sequence numbers modulo mask + 1. In `prove`, which is there to
// cover every value, it changes nothing.
class Rotation {
 public:
  Rotation(Seq from, Seq to, uint32_t mask)
      : shift_(kSymbolic ? Seq() : to - from), mask_(mask) {}

  // Takes `oldest` to the last number before the wrap, so that what is in
  // flight still crosses it.
  Rotation(Seq oldest, uint32_t mask) : Rotation(oldest, mask, mask) {}

  Seq Of(Seq number) const {
    return kSymbolic ? number : (number + shift_) & mask_;
  }

  // Every number of the sequence that the state holds must be turned, once.
  void Turn(std::same_as<Seq> auto&... numbers) const {
    ((numbers = Of(numbers)), ...);
  }

 private:
  Seq shift_;
  uint32_t mask_;
};

// For a ring that a model lays out itself, in the first `length` of `slots`:
// moves slot `first` to slot 0, and every index with it. A cq::Ring needs none
// of this.
template <typename T, size_t kCapacity, std::integral Index>
void RotateRing(std::array<T, kCapacity>& slots, int length, Index& first,
                std::integral auto&... others) {
  const auto by = static_cast<int>(first);
  Assert(length <= std::ssize(slots) && by >= 0 && by < length &&
             ((static_cast<int>(others) < length) && ...),
         "an index lies outside the ring that is rotated");
  std::rotate(slots.begin(), slots.begin() + by, slots.begin() + length);
  ((others = (static_cast<int>(others) + length - by) % length), ...);
  first = 0;
}

}  // namespace CQCHECK_PROFILE
}  // namespace cq

#endif  // CQCHECK_CORE_KIT_ROTATION_H_
