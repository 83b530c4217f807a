// Messages between the ranks of a job. Rank 0 leads, and only it prints.
//
// A rank that fails calls Leave(). Any rank that waits for it gets its reason
// as an error, and leaves in turn. So no error needs a protocol of its own, and
// none can be mistaken for silence.

#ifndef CQCHECK_CLUSTER_CLUSTER_H_
#define CQCHECK_CLUSTER_CLUSTER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cluster/transport.h"

namespace cq {

class Cluster {
 public:
  explicit Cluster(std::unique_ptr<RankTransport> transport);

  int rank() const { return transport_->rank(); }
  int size() const { return transport_->size(); }
  int ranks_here() const { return transport_->ranks_here(); }
  bool leads() const { return rank() == 0; }

  // `to` must be another rank. Sending never waits.
  void Send(int to, std::string bytes);
  void SendToOthers(const std::string& bytes);

  // `from` must be another rank. If it has left, the error is Aborted.
  absl::StatusOr<std::string> Receive(int from);
  absl::StatusOr<std::optional<std::string>> ReceiveIfThere(int from);

  // Every rank calls this with a message for each, itself included, and gets
  // the message of each in return.
  absl::StatusOr<std::vector<std::string>> Exchange(
      std::vector<std::string> messages);

  // Every rank calls this last. It returns once all have.
  void Leave(const absl::Status& reason);

  uint64_t sent_bytes() const { return sent_bytes_; }

 private:
  absl::StatusOr<std::optional<std::string>> Take(int from, bool wait);

  const std::unique_ptr<RankTransport> transport_;
  std::vector<absl::Status> departures_;  // OK for a rank that is still here.
  uint64_t sent_bytes_ = 0;
};

}  // namespace cq

#endif  // CQCHECK_CLUSTER_CLUSTER_H_
