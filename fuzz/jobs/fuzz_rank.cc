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
                   std::span<const FuzzTarget> rigs)
    : options_(options),
      archive_(model.name(), rigs.front()),
      briefing_{.model = model,
                .systems = SystemsOf(rigs),
                .properties = options.properties,
                .ledger = ledger_,
                .corpus = archive_.corpus(),
                .shunned = shunned_,
                .stop = stop_.words()[0]},
      slots_(options.jobs) {}

absl::Status FuzzRank::Run() {
  Tell({Topic::kReady, {absl::StrCat(slots_.size())}});
  for (bool told = false;;) {
    if (options_.interrupted != nullptr && *options_.interrupted &&
        !std::exchange(told, true)) {
      Tell({Topic::kInterrupted});
    }
    CQ_RETURN_IF_ERROR(TakeOrders());
    CQ_RETURN_IF_ERROR(Listen());
  }
}

void FuzzRank::Tell(const Message& message) {
  cluster_.Send(0, EncodeMessage(message));
}

absl::Status FuzzRank::TakeOrders() {
  while (true) {
    CQ_ASSIGN_OR_RETURN(const std::optional<std::string> bytes,
                        cluster_.ReceiveIfThere(0));
    if (!bytes) {
      return absl::OkStatus();
    }
    CQ_RETURN_IF_ERROR(Obey(DecodeMessage(*bytes)));
  }
}

absl::Status FuzzRank::Obey(const Message& message) {
  switch (message.topic) {
    case Topic::kShift: {
      Shift shift = ShiftOf(message);
      briefing_.seed = shift.seed;
      shunned_ = std::move(shift.shunned);
      return slots_.at(std::stoul(message.parts.at(0)))
          .Start(briefing_, shift.settings, [&](Worker& worker) {
            worker.Fuzz(shift.engine, shift.effort, shift.most_time);
          });
    }
    case Topic::kRun:
      archive_.Offer(message.parts.at(0), "");
      break;
    case Topic::kFinding:
    case Topic::kFault: {
      const FindingStore::Entry* added = nullptr;
      return ledger_.Enter(message, added);
    }
    case Topic::kStop:
      std::atomic_ref(briefing_.stop).store(1);
      break;
    default:
      break;
  }
  return absl::OkStatus();
}

absl::Status FuzzRank::Listen() {
  std::vector<Child*> children;
  for (const Job& slot : slots_) {
    if (slot.child() != nullptr) {
      children.push_back(slot.child());
    }
  }
  Child::Await(children, /*milliseconds=*/20);
  for (size_t index = 0; index < slots_.size(); ++index) {
    Job& slot = slots_[index];
    if (slot.child() == nullptr) {
      continue;
    }
    std::vector<Message> messages;
    CQ_RETURN_IF_ERROR(slot.Receive(briefing_, messages));
    for (const Message& message : messages) {
      // Rank 0 plays every run that it hears of, so it hears only of new ones.
      if (message.topic != Topic::kRun ||
          archive_.Offer(message.parts.at(0), "")) {
        Tell(message);
      }
    }
    if (slot.child() == nullptr) {
      Tell({Topic::kIdle, {absl::StrCat(index)}});
    } else {
      slot.child()->Police(options_.BytesOfEachProcess(), options_.max_silence,
                           briefing_.stop != 0 ? kShortPatience : kMaxSleep);
    }
  }
  return absl::OkStatus();
}

}  // namespace cq
