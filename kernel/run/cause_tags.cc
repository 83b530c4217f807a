#include "kernel/run/cause_tags.h"

#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "kernel/guest/traps.h"
#include "properties/records.h"

namespace cq::kernel {
namespace {

using Phrases = std::vector<std::string>;

int TraitsOf(const FlatLedger& ledger, uint64_t queue, uint64_t number) {
  const uint16_t* const traits = ledger.TraitsOf(queue, number);
  return traits != nullptr ? *traits : 0;
}

// Names only the rarest trait, or one bug would have dozens of causes.
std::string RequestText(int traits) {
  constexpr std::array kKinds = {"RECV",   "WRITE",           "READ",    "SEND",
                                 "atomic", "local operation", "datagram"};
  const char* const kind = kKinds.at(traits % CQ_TRAIT_UNSIGNALED);
  for (const auto& [trait, word] :
       {std::pair(CQ_TRAIT_FLAWED, "flawed "),
        std::pair(CQ_TRAIT_FENCED, "fenced "),
        std::pair(CQ_TRAIT_UNSIGNALED, "unsignaled "),
        std::pair(CQ_TRAIT_LONG, "long ")}) {
    if ((traits & trait) != 0) {
      return absl::StrCat(word, kind);
    }
  }
  return kind;
}

// `queue` is as in an event.
std::optional<int> OldestOwed(const FlatLedger& ledger, uint64_t queue) {
  const auto& records = ledger.qps[queue / 2].queues[queue % 2];
  for (int place = 0; place < records.requests.size(); ++place) {
    const RequestRecord& record = records.requests[place];
    if (record.open && !record.released &&
        (record.signaled || record.fate != Fate::kFinished)) {
      return TraitsOf(ledger, queue, records::NumberAt(records, place));
    }
  }
  return std::nullopt;
}

std::string WithHistory(const QpRecord<FlatStorage>& qp, Phrases phrases) {
  if (qp.destroying) {
    phrases.emplace_back("in a destroy");
  } else if (qp.life != 0) {
    phrases.emplace_back("after a RESET");
  } else if (qp.faulted) {
    phrases.emplace_back("after a fault");
  } else if (qp.err_requested) {
    phrases.emplace_back("after a modify to ERR");
  }
  return absl::StrJoin(phrases, ", ");
}

std::string TagOfQueue(const FlatLedger& ledger, uint64_t queue) {
  const std::optional<int> traits = OldestOwed(ledger, queue);
  if (!traits) {
    return "";
  }
  // Losing a request that a dead device had begun is a different bug from
  // losing a later post.
  const auto& qp = ledger.qps[queue / 2];
  const bool is_begun = qp.dead && (*traits & FlatLedger::kStarted) != 0;
  return WithHistory(
      qp, {(is_begun ? "oldest: begun " : "oldest: ") + RequestText(*traits)});
}

}  // namespace

void NoteTraits(FlatLedger& ledger, const Frame& frame, int64_t number) {
  if (frame.a == CQ_EVENT_POSTED) {
    *ledger.TraitsOf(frame.b, number) = frame.d;
  } else if (uint16_t* const traits = ledger.TraitsOf(frame.b, frame.c);
             traits != nullptr && frame.a == CQ_EVENT_POLLED &&
             static_cast<WcStatus>(frame.d & 0xff) != WcStatus::kSuccess) {
    *traits |= FlatLedger::kHadBadStatus;
  }
}

std::string TagOfEvent(const FlatLedger& ledger, const Frame& frame) {
  const auto& qp = ledger.qps[frame.b / 2];
  const int traits = TraitsOf(ledger, frame.b, frame.c);
  switch (frame.a) {
    case CQ_EVENT_POLLED:
      return absl::StrCat(RequestText(traits), ", ", At(frame.d >> 32));
    case CQ_EVENT_USED:
    case CQ_EVENT_FINISHED:
    case CQ_EVENT_FAILED:
      if (frame.c >= ledger.capacity) {
        return "refused";
      }
      return (traits & FlatLedger::kHadBadStatus) != 0
                 ? RequestText(traits) + ", after its bad status"
                 : WithHistory(qp, {RequestText(traits)});
    case CQ_EVENT_DRAIN_RETURNED:
      return TagOfQueue(ledger, frame.b);
    default:
      return "";
  }
}

std::string TagOfHang(const FlatLedger& ledger) {
  // A receive may wait for ever, so the send queues come first.
  for (const Side side : {Side::kSend, Side::kRecv}) {
    for (int qp = 0; qp < kLedgerQps; ++qp) {
      if (std::string tag = TagOfQueue(ledger, 2 * qp + static_cast<int>(side));
          !tag.empty()) {
        return ledger.has_been_in_sqd ? tag + ", after SQD" : tag;
      }
    }
  }
  return WithHistory(ledger.qps[0], {});
}

}  // namespace cq::kernel
