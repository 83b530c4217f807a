// A campaign on several ranks, from rank 0's side. The supervisor there keeps
// the folder and plans every shift; the other ranks are outposts, which lend it
// their slots. They hear of every run and finding that it keeps.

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
#include "support/child.h"

namespace cq {

struct Shift {
  Engine engine = Engine::kWalks;
  uint64_t effort = 0;
  uint64_t seed = 0;
  size_t settings = 0;  // An index into a Briefing's systems.
  std::chrono::milliseconds most_time = std::chrono::years(1);
  std::map<std::string, double> shunned;  // As in a Briefing.
};

// A kShift, for one of an outpost's slots.
Message ShiftMessage(size_t slot, const Shift& shift);
Shift ShiftOf(const Message& message);

std::string EncodeMessage(const Message& message);
Message DecodeMessage(std::string_view bytes);

class RemoteJobs {
 public:
  // Waits for each outpost to say how many slots it has. With no cluster, the
  // relay has none.
  static absl::StatusOr<RemoteJobs> Connect(Cluster* cluster);

  size_t slots() const { return slots_.size(); }
  bool busy(size_t slot) const { return slots_[slot].busy; }
  bool AnyBusy() const;

  void Start(size_t slot, const Shift& shift);
  void Broadcast(const Message& message);

  // Appends what has arrived. It fails once for each outpost that has left.
  absl::Status Receive(std::vector<Message>& messages);

 private:
  struct RemoteJob {
    int rank = 0;
    size_t index = 0;  // Among that rank's.
    bool busy = false;
  };

  absl::Status ReceiveFrom(int rank, std::vector<Message>& messages);

  Cluster* cluster_ = nullptr;
  std::vector<int> outposts_;  // The ranks that are still there.
  std::vector<RemoteJob> slots_;
};

}  // namespace cq

#endif  // CQCHECK_FUZZ_JOBS_REMOTE_JOBS_H_
