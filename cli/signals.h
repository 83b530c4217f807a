// Signals ask a run to stop and report what it knows; they do not kill it.

#ifndef CQCHECK_CLI_SIGNALS_H_
#define CQCHECK_CLI_SIGNALS_H_

#include <atomic>

namespace cq {

// SIGINT, SIGTERM and SIGHUP set Interrupted(). Another, over a second later,
// kills the process. A closed pipe or a file size limit becomes a failed write.
void CatchSignals();

const std::atomic<bool>& Interrupted();

}  // namespace cq

#endif  // CQCHECK_CLI_SIGNALS_H_
