// A model's one source is compiled once for each profile. The profile fixes
// what has to be known at compile time: how much a container can hold, and what
// a Seq is. Parameters set the lengths in use at run time.
//
//   compact    check                    a few requests, packed after each step
//   wide       fuzz, replay, minimize   real ring sizes, stepped in place, with
//                                       coverage counters
//   symbolic   prove                    compact, with each Seq a solver's term
//
// Each profile is a shared object with hidden symbols and one versioned entry
// point, so that profiles never share code. Every trace is replayed in the wide
// profile, which packs and reduces nothing. A fault in an engine, or a model
// that is not deterministic, then gives exit code 2 and not a wrong trace.

#ifndef CQCHECK_CORE_KIT_PROFILE_H_
#define CQCHECK_CORE_KIT_PROFILE_H_

#include <cstdint>

// Each profile has its own namespace, so that the linker can never keep one
// profile's copy of a function for another.
#if defined(CQCHECK_WIDE)
#define CQCHECK_PROFILE wide
#elif defined(CQCHECK_SYMBOLIC)
#define CQCHECK_PROFILE symbolic
#else
#define CQCHECK_PROFILE compact
#endif

namespace cq {
inline namespace CQCHECK_PROFILE {

#if defined(CQCHECK_WIDE)
inline constexpr bool kWide = true;
#else
inline constexpr bool kWide = false;
#endif

// The symbolic profile is the compact one, with a Seq that may be a term.
#if defined(CQCHECK_SYMBOLIC)
inline constexpr bool kSymbolic = true;
#else
inline constexpr bool kSymbolic = false;
#endif

// Picks a size by profile: `std::array<Qp, cq::Capacity(2, 4)>`.
constexpr int Capacity(int compact, int wide) { return kWide ? wide : compact; }

// What a Ring holds unless it says otherwise.
inline constexpr int kRingCapacity = Capacity(8, 512);

// A counter that grows with the length of a run, such as the posts left. A key
// keeps only the bits of its range. It is this wide in every profile so that a
// value beyond the range is seen, and does not wrap back into it.
using Count = uint32_t;

}  // namespace CQCHECK_PROFILE
}  // namespace cq

#endif  // CQCHECK_CORE_KIT_PROFILE_H_
