// The search's fast path through a kit model: keys only, and each cause just
// once. For each parent it loads the state and runs every enabled body in
// place; after each, a key builder packs the successor and restores the parent.

#ifndef CQCHECK_CORE_RUNTIME_BATCH_HOST_H_
#define CQCHECK_CORE_RUNTIME_BATCH_HOST_H_

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "core/runtime/packed_instance.h"
#include "core/system.h"

namespace cq {

class BatchHost {
 public:
  // `model` must outlive it.
  static std::unique_ptr<BatchHost> For(PackedInstance& model,
                                        const ExpanderOptions& options);
  virtual ~BatchHost() = default;

  // As in Expander and Coverage.
  virtual absl::Status Expand(std::span<const uint64_t> parents,
                              Expansion& out) = 0;
  virtual std::vector<uint8_t> action_ran() const = 0;
  virtual std::map<std::string, bool> sampled() const = 0;
};

}  // namespace cq

#endif  // CQCHECK_CORE_RUNTIME_BATCH_HOST_H_
