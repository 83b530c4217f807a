// One of a campaign's jobs, as its supervisor sees it: a worker at a time, and
// an inquest when one dies. The run that the worker was playing is in shared
// memory. If that kills two more workers, the second of them in Replay(), it is
// a fault in the model. If not, something else killed the worker.

#ifndef CQCHECK_FUZZ_JOBS_JOB_H_
#define CQCHECK_FUZZ_JOBS_JOB_H_

#include <chrono>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/trace.h"
#include "fuzz/jobs/worker.h"
#include "support/child.h"

namespace cq {

class Job {
 public:
  // Null while the slot is free.
  Child* child() const { return child_.get(); }

  // `settings` is an index into the briefing's systems.
  absl::Status Start(const Briefing& briefing, size_t settings,
                     absl::FunctionRef<void(Worker&)> job);

  // The worker's messages. An inquest adds kDied, and perhaps kFault and kSlow.
  absl::Status Receive(const Briefing& briefing,
                       std::vector<Message>& messages);

 private:
  enum class Stage : uint8_t { kWorking, kRetracing, kRechecking };

  void NoteStep(const std::vector<std::string>& parts);
  absl::Status AfterDeath(const Briefing& briefing, const std::string& death,
                          std::vector<Message>& messages);

  SharedWords log_{kLongLogWords};
  size_t settings_ = 0;
  std::unique_ptr<Child> child_;
  Stage stage_ = Stage::kWorking;
  Moves moves_;
  Trace trace_;
  std::chrono::steady_clock::time_point died_;
};

}  // namespace cq

#endif  // CQCHECK_FUZZ_JOBS_JOB_H_
