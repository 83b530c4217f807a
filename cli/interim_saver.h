// Saves what a search has found so far under --out, so that `report` can show a
// job that is still running, or that was killed.

#ifndef CQCHECK_CLI_INTERIM_SAVER_H_
#define CQCHECK_CLI_INTERIM_SAVER_H_

#include <mutex>
#include <vector>

#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "cli/session.h"
#include "core/result.h"
#include "core/system.h"

namespace cq {

class InterimSaver {
 public:
  explicit InterimSaver(Session& session) : session_(session) {}

  void Add(const Model& model, const Finding& finding);

  // Call this often. It saves at most once a second, and only after a new
  // finding, so a quick job pays nothing.
  void SaveIfDue();

 private:
  Session& session_;
  std::mutex mutex_;
  std::vector<Result> results_;  // One for each configuration.
  bool changed_ = false;
  absl::Time saved_at_ = absl::Now();
};

}  // namespace cq

#endif  // CQCHECK_CLI_INTERIM_SAVER_H_
