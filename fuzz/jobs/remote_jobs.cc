#include "fuzz/jobs/remote_jobs.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/wire.h"
#include "support/status_macros.h"

namespace cq {
namespace {

// One busy rank must not keep the supervisor from its other work.
constexpr int kMessagesInTurn = 256;

}  // namespace

Message TaskMessage(size_t job, const FuzzTask& task) {
  WireWriter writer;
  writer.Number(static_cast<uint64_t>(task.engine))
      .Number(task.effort)
      .Number(task.seed)
      .Number(task.settings)
      .Number(task.most_time.count());
  for (const auto& [action, until] : task.shunned) {
    writer.Text(action);
  }
  return FuzzMessage(FuzzTopic::kTask, {absl::StrCat(job), writer.bytes()});
}

FuzzTask TaskOf(const Message& message) {
  WireReader reader(message.parts.at(1));
  FuzzTask task{static_cast<Engine>(reader.Number()), reader.Number(),
                reader.Number(), reader.Number(),
                std::chrono::milliseconds(reader.Number())};
  while (!reader.at_end()) {
    task.shunned.emplace(reader.Text(), 0);
  }
  return task;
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
  RemoteJobs remote;
  remote.cluster_ = cluster;
  for (int rank = 1; cluster != nullptr && rank < cluster->size(); ++rank) {
    CQ_ASSIGN_OR_RETURN(const std::string bytes, cluster->Receive(rank));
    const size_t jobs = std::stoul(DecodeMessage(bytes).parts.at(0));
    for (size_t index = 0; index < jobs; ++index) {
      remote.jobs_.push_back({rank, index});
    }
    remote.ranks_.push_back(rank);
  }
  return remote;
}

bool RemoteJobs::AnyBusy() const {
  return std::ranges::any_of(jobs_, &RemoteJob::busy);
}

void RemoteJobs::Start(size_t job, const FuzzTask& task) {
  RemoteJob& remote = jobs_[job];
  remote.busy = true;
  cluster_->Send(remote.rank, EncodeMessage(TaskMessage(remote.index, task)));
}

void RemoteJobs::Broadcast(const Message& message) {
  for (const int rank : ranks_) {
    cluster_->Send(rank, EncodeMessage(message));
  }
}

absl::Status RemoteJobs::Receive(std::vector<Message>& messages) {
  for (const int rank : ranks_) {
    if (absl::Status status = ReceiveFrom(rank, messages); !status.ok()) {
      for (RemoteJob& job : jobs_) {
        job.busy &= job.rank != rank;
      }
      std::erase(ranks_, rank);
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
    if (TopicOf(message) == FuzzTopic::kIdle) {
      const auto first = std::ranges::find(jobs_, rank, &RemoteJob::rank);
      first[std::stol(message.parts.at(0))].busy = false;
    } else {
      messages.push_back(std::move(message));
    }
  }
  return absl::OkStatus();
}

}  // namespace cq
