// Where a run keeps its traces under --out:
//
//   mana-v5-1f0c3a9e52/fenced-order-7be2d4.trace
//
// The digits stand for the configuration and for the cause, so the same run
// always writes the same files, and no other run writes them.

#ifndef CQCHECK_CLI_TRACE_PATHS_H_
#define CQCHECK_CLI_TRACE_PATHS_H_

#include <filesystem>
#include <vector>

#include "core/trace.h"

namespace cq {

// `from` is the steps that the run was given to begin with. The default
// searches of a check share a folder, which differs from that of the first
// search run alone.
std::filesystem::path TracePath(const Trace& trace,
                                const std::vector<Step>& from,
                                bool several_searches = false);

}  // namespace cq

#endif  // CQCHECK_CLI_TRACE_PATHS_H_
