// Where kernel code is, in the terms of its source.

#ifndef CQCHECK_KERNEL_RUN_CALLERS_H_
#define CQCHECK_KERNEL_RUN_CALLERS_H_

#include <cstddef>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "kernel/image.h"
#include "kernel/run/cpu.h"

namespace cq::kernel {

// The places that a reader is shown, innermost first. Never empty.
using Callers = absl::InlinedVector<const Place*, 8>;

// Follows the frames of the state in memory.
Callers CallersAt(const Image& image, Site site, size_t most);

// The driver's field that the code at `site` uses, or an empty string.
std::string FieldAt(const Image& image, Site site);

// The innermost call that a C file other than the primitives' makes, if the
// file is the tree's; or 0.
uint64_t CallFromTree(const Image& image, Site site);

// Equal for equal chains of calls.
uint64_t HashOfCallers(Site site);

inline const Place& PlaceAt(const Image& image, Site site) {
  return *CallersAt(image, site, 1)[0];
}

// The first of CallersAt(), for a caller that asks at every step.
class InnermostCallers {
 public:
  explicit InnermostCallers(const Image& image) : image_(image) {}

  const Place& At(Site site);

 private:
  const Image& image_;
  // By address. An entry may be null.
  absl::flat_hash_map<uint64_t, const Place*> shown_;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_RUN_CALLERS_H_
