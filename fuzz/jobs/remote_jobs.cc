#include "fuzz/jobs/remote_jobs.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/wire.h"
#include "support/status_macros.h"

namespace cq {
namespace {

// One busy outpost must not keep the supervisor from its other work.
constexpr int kMessagesInTurn = 256;

}  // namespace

Message ShiftMessage(size_t slot, const Shift& shift) {
  WireWriter writer;
  writer.Number(static_cast<uint64_t>(shift.engine))
      .Number(shift.effort)
      .Number(shift.seed)
      .Number(shift.settings)
      .Number(shift.most_time.count());
  for (const auto& [action, until] : shift.shunned) {
    writer.Text(action);
  }
  return {Topic::kShift, {absl::StrCat(slot), writer.bytes()}};
}

Shift ShiftOf(const Message& message) {
  WireReader reader(message.parts.at(1));
  Shift shift{static_cast<Engine>(reader.Number()), reader.Number(),
              reader.Number(), reader.Number(),
              std::chrono::milliseconds(reader.Number())};
  while (!reader.at_end()) {
    shift.shunned.emplace(reader.Text(), 0);
  }
  return shift;
}

std::string EncodeMessage(const Message& message) {
  WireWriter writer;
  writer.Number(static_cast<uint64_t>(message.topic));
  for (const std::string& part : message.parts) {
    writer.Text(part);
  }
  return writer.bytes();
}

Message DecodeMessage(std::string_view bytes) {
  WireReader reader(bytes);
  Message message{static_cast<Topic>(reader.Number())};
  while (!reader.at_end()) {
    message.parts.emplace_back(reader.Text());
  }
  return message;
}

absl::StatusOr<RemoteJobs> RemoteJobs::Connect(Cluster* cluster) {
  RemoteJobs relay;
  relay.cluster_ = cluster;
  for (int rank = 1; cluster != nullptr && rank < cluster->size(); ++rank) {
    CQ_ASSIGN_OR_RETURN(const std::string bytes, cluster->Receive(rank));
    const size_t slots = std::stoul(DecodeMessage(bytes).parts.at(0));
    for (size_t index = 0; index < slots; ++index) {
      relay.slots_.push_back({rank, index});
    }
    relay.outposts_.push_back(rank);
  }
  return relay;
}

bool RemoteJobs::AnyBusy() const {
  return std::ranges::any_of(slots_, &RemoteJob::busy);
}

void RemoteJobs::Start(size_t slot, const Shift& shift) {
  RemoteJob& remote = slots_[slot];
  remote.busy = true;
  cluster_->Send(remote.rank, EncodeMessage(ShiftMessage(remote.index, shift)));
}

void RemoteJobs::Broadcast(const Message& message) {
  for (const int rank : outposts_) {
    cluster_->Send(rank, EncodeMessage(message));
  }
}

absl::Status RemoteJobs::Receive(std::vector<Message>& messages) {
  for (const int rank : outposts_) {
    if (absl::Status status = ReceiveFrom(rank, messages); !status.ok()) {
      for (RemoteJob& slot : slots_) {
        slot.busy &= slot.rank != rank;
      }
      std::erase(outposts_, rank);
      return status;
    }
  }
  return absl::OkStatus();
}

absl::Status RemoteJobs::ReceiveFrom(int rank, std::vector<Message>& messages) {
  for (int count = 0; count < kMessagesInTurn; ++count) {
    CQ_ASSIGN_OR_RETURN(const std::optional<std::string> bytes,
                        cluster_->ReceiveIfThere(rank));
    if (!bytes) {
      break;
    }
    Message message = DecodeMessage(*bytes);
    if (message.topic == Topic::kIdle) {
      const auto first = std::ranges::find(slots_, rank, &RemoteJob::rank);
      first[std::stol(message.parts.at(0))].busy = false;
    } else {
      messages.push_back(std::move(message));
    }
  }
  return absl::OkStatus();
}

}  // namespace cq
