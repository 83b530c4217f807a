// A campaign on several ranks, from rank 0's side. The supervisor there keeps
// the folder and plans every task. The other ranks lend it their jobs, and are
// sent every run and finding that it keeps.

#ifndef CQCHECK_FUZZ_JOBS_REMOTE_JOBS_H_
#define CQCHECK_FUZZ_JOBS_REMOTE_JOBS_H_

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "cluster/cluster.h"
#include "fuzz/campaign.h"
#include "fuzz/messages.h"

namespace cq {

// What one worker process is to fuzz, and for how long.
struct FuzzTask {
  Engine engine = Engine::kWalks;
  uint64_t effort = 0;
  uint64_t seed = 0;
  size_t settings = 0;  // An index into a WorkerContext's systems.
  std::chrono::milliseconds most_time = std::chrono::years(1);
  std::map<std::string, double> shunned;  // As in a WorkerContext.
};

// A kTask, for one of another rank's jobs.
Message TaskMessage(size_t job, const FuzzTask& task);
FuzzTask TaskOf(const Message& message);

std::string EncodeMessage(const Message& message);
Message DecodeMessage(std::string_view bytes);

class RemoteJobs {
 public:
  // Waits for each other rank to say how many jobs it has. With no cluster,
  // there are none.
  static absl::StatusOr<RemoteJobs> Connect(Cluster* cluster);

  size_t jobs() const { return jobs_.size(); }
  bool busy(size_t job) const { return jobs_[job].busy; }
  bool AnyBusy() const;

  void Start(size_t job, const FuzzTask& task);
  void Broadcast(const Message& message);

  // Appends what has arrived. It fails once for each rank that has left.
  absl::Status Receive(std::vector<Message>& messages);

 private:
  struct RemoteJob {
    int rank = 0;
    size_t index = 0;  // Among that rank's.
    bool busy = false;
  };

  absl::Status ReceiveFrom(int rank, std::vector<Message>& messages);

  Cluster* cluster_ = nullptr;
  std::vector<int> ranks_;  // The ranks that are still there.
  std::vector<RemoteJob> jobs_;
};

}  // namespace cq

#endif  // CQCHECK_FUZZ_JOBS_REMOTE_JOBS_H_
