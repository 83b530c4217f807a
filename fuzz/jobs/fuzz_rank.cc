#include "fuzz/jobs/fuzz_rank.h"

#include <atomic>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/runtime/guard.h"
#include "fuzz/jobs/remote_jobs.h"
#include "support/status_macros.h"

namespace cq {

FuzzRank::FuzzRank(const Model& model, const CampaignOptions& options,
                   std::span<const FuzzTarget> targets)
    : options_(options),
      corpus_(model.name(), targets.front()),
      context_{.model = model,
               .systems = SystemsOf(targets),
               .properties = options.properties,
               .findings = findings_,
               .corpus = corpus_.corpus(),
               .shunned = shunned_,
               .stop = stop_.words()[0]},
      jobs_(options.jobs) {}

absl::Status FuzzRank::Run() {
  SendToRankZero(FuzzMessage(FuzzTopic::kReady, {absl::StrCat(jobs_.size())}));
  for (bool told = false;;) {
    if (options_.interrupted != nullptr && *options_.interrupted &&
        !std::exchange(told, true)) {
      SendToRankZero(FuzzMessage(FuzzTopic::kInterrupted));
    }
    CQ_RETURN_IF_ERROR(ReceiveFromRankZero());
    CQ_RETURN_IF_ERROR(Listen());
  }
}

void FuzzRank::SendToRankZero(const Message& message) {
  cluster_.Send(0, EncodeMessage(message));
}

absl::Status FuzzRank::ReceiveFromRankZero() {
  while (true) {
    CQ_ASSIGN_OR_RETURN(const std::optional<std::string> bytes,
                        cluster_.ReceiveIfThere(0));
    if (!bytes) {
      return absl::OkStatus();
    }
    CQ_RETURN_IF_ERROR(Handle(DecodeMessage(*bytes)));
  }
}

absl::Status FuzzRank::Handle(const Message& message) {
  switch (TopicOf(message)) {
    case FuzzTopic::kTask: {
      FuzzTask task = TaskOf(message);
      context_.seed = task.seed;
      shunned_ = std::move(task.shunned);
      return jobs_.at(std::stoul(message.parts.at(0)))
          .Start(context_, task.settings, [&](Worker& worker) {
            worker.Fuzz(task.engine, task.effort, task.most_time);
          });
    }
    case FuzzTopic::kRun:
      corpus_.Offer(message.parts.at(0), "");
      break;
    case FuzzTopic::kFinding:
    case FuzzTopic::kFault: {
      const FindingStore::Entry* added = nullptr;
      return findings_.Enter(message, added);
    }
    case FuzzTopic::kStop:
      std::atomic_ref(context_.stop).store(1);
      break;
    default:
      break;
  }
  return absl::OkStatus();
}

absl::Status FuzzRank::Listen() {
  std::vector<Child*> children;
  for (const Job& job : jobs_) {
    if (job.child() != nullptr) {
      children.push_back(job.child());
    }
  }
  Child::Await(children, /*milliseconds=*/20);
  for (size_t index = 0; index < jobs_.size(); ++index) {
    Job& job = jobs_[index];
    if (job.child() == nullptr) {
      continue;
    }
    std::vector<Message> messages;
    CQ_RETURN_IF_ERROR(job.Receive(context_, messages));
    for (const Message& message : messages) {
      // Rank 0 replays every run that it receives, so send it only new ones.
      if (TopicOf(message) != FuzzTopic::kRun ||
          corpus_.Offer(message.parts.at(0), "")) {
        SendToRankZero(message);
      }
    }
    if (job.child() == nullptr) {
      SendToRankZero(FuzzMessage(FuzzTopic::kIdle, {absl::StrCat(index)}));
    } else {
      job.child()->Police(options_.BytesOfEachProcess(), options_.max_silence,
                          context_.stop != 0 ? kShortPatience : kMaxSleep);
    }
  }
  return absl::OkStatus();
}

}  // namespace cq
