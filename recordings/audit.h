// Judges one recording by the contract, as a stream. A log that cannot be read
// to its end is judged as far as it goes, and its Audit says why it stopped.

#ifndef CQCHECK_RECORDINGS_AUDIT_H_
#define CQCHECK_RECORDINGS_AUDIT_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>

#include "core/audit.h"
#include "recordings/log/log_reader.h"

namespace cq::recordings {

struct AuditOptions {
  const std::atomic<bool>* interrupted = nullptr;
  // Called now and then with the events read so far.
  std::function<void(uint64_t)> on_progress;
};

// "-" is stdin.
Audit AuditFile(const std::string& path, const AuditOptions& options = {});

// The source gives Cancelled to stop early, and Unavailable if it fails.
Audit AuditBytes(const std::string& name, ByteSource source,
                 const AuditOptions& options = {});

}  // namespace cq::recordings

#endif  // CQCHECK_RECORDINGS_AUDIT_H_
