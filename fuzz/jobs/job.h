// One of a campaign's --jobs. It runs one worker process at a time, and finds
// out why one has died. The run that the worker was playing is in shared
// memory. If that run kills two more workers, the second of them in Replay(),
// the model is at fault. If not, something else killed the worker.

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
  // Null while the job is idle.
  Child* child() const { return child_.get(); }

  // `settings` is an index into the context's systems.
  absl::Status Start(const WorkerContext& context, size_t settings,
                     absl::FunctionRef<void(Worker&)> work);

  // The worker's messages. If it has died, they include kDied, and perhaps
  // kFault and kSlow.
  absl::Status Receive(const WorkerContext& context,
                       std::vector<Message>& messages);

 private:
  enum class Stage : uint8_t { kWorking, kRetracing, kRechecking };

  void NoteStep(const std::vector<std::string>& parts);
  absl::Status AfterDeath(const WorkerContext& context,
                          const std::string& death,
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
