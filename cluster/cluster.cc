#include "cluster/cluster.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "support/status_macros.h"

namespace cq {

Cluster::Cluster(std::unique_ptr<RankTransport> transport)
    : transport_(std::move(transport)), departures_(transport_->size()) {}

void Cluster::Send(int to, std::string bytes) {
  sent_bytes_ += bytes.size();
  transport_->Send(to, {std::move(bytes)});
}

void Cluster::SendToOthers(const std::string& bytes) {
  for (int to = 0; to < size(); ++to) {
    if (to != rank()) {
      Send(to, bytes);
    }
  }
}

absl::StatusOr<std::optional<std::string>> Cluster::Take(int from, bool wait) {
  CQ_RETURN_IF_ERROR(departures_[from]);
  std::optional<RankPacket> packet = transport_->Receive(from, wait);
  if (!packet) {
    return std::nullopt;
  }
  if (packet->farewell) {
    return departures_[from] = absl::AbortedError(packet->bytes);
  }
  return std::move(packet->bytes);
}

absl::StatusOr<std::string> Cluster::Receive(int from) {
  CQ_ASSIGN_OR_RETURN(std::optional<std::string> bytes,
                      Take(from, /*wait=*/true));
  return *std::move(bytes);
}

absl::StatusOr<std::optional<std::string>> Cluster::ReceiveIfThere(int from) {
  return Take(from, /*wait=*/false);
}

absl::StatusOr<std::vector<std::string>> Cluster::Exchange(
    std::vector<std::string> messages) {
  // Each starts with its neighbour, so that not all send to one rank at once.
  for (int step = 1; step < size(); ++step) {
    const int to = (rank() + step) % size();
    Send(to, std::move(messages[to]));
  }
  for (int step = 1; step < size(); ++step) {
    const int from = (rank() + size() - step) % size();
    CQ_ASSIGN_OR_RETURN(messages[from], Receive(from));
  }
  return messages;
}

void Cluster::Leave(const absl::Status& reason) {
  // Another rank's reason is passed on as it is.
  const std::string words =
      absl::IsAborted(reason)
          ? std::string(reason.message())
          : absl::StrCat("rank ", rank(), ": ",
                         reason.ok() ? "it has ended" : reason.message());
  for (int other = 0; other < size(); ++other) {
    if (other != rank()) {
      transport_->Send(other, {words, /*farewell=*/true});
    }
  }
  for (int other = 0; other < size(); ++other) {
    while (other != rank() && Receive(other).ok()) {
    }
  }
}

}  // namespace cq
