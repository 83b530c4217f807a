// Rank 0's requests to every rank, itself included, and their replies.

#ifndef CQCHECK_CHECKER_RANKS_RANK_REQUESTS_H_
#define CQCHECK_CHECKER_RANKS_RANK_REQUESTS_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "checker/search/record.h"
#include "core/system.h"

namespace cq {

// Each comment gives the request's `numbers` and `bytes` and, after a
// semicolon, those of the reply.
enum class RankOperation : uint8_t {
  kResume,       // Every rank's mark, and the folder.
  kSave,         // Nothing; the mark.
  kSlice,        // Nothing; any faulty state, and the detections.
  kLocate,       // A key; the range of its parent, from its owner.
  kFindParent,   // That range and the key; perhaps a numbered key.
  kStartFilter,  // The duties.
  kFlood,        // The level.
  kPeel,
  kStepFilter,      // One more step of either.
  kGatherFiltered,  // A range of states; numbered keys.
  kGatherPending,   // The same, and a duty; keys.
  kGatherAll,       // As kGatherFiltered.
  kEndFilter,
  kEnd,  // Whether it restarts, and whether it has a loop. It has no reply.
};

struct RankRequest {
  RankOperation operation = RankOperation::kSlice;
  std::vector<uint64_t> numbers;
  std::string bytes;
};

struct RankReply {
  absl::Status status;
  std::vector<uint64_t> numbers;
  std::string bytes;
  bool busy = false;  // The CycleFilter needs another step.

  // The rank's state after the operation.
  absl::Status limit;  // An interrupt or a deadline of its own.
  Coverage coverage;
  uint64_t states = 0;
  uint64_t transitions = 0;
  uint64_t memory_bytes = 0;
  uint64_t peak_rss_bytes = 0;
  uint64_t sent_bytes = 0;
};

std::string EncodeRequest(const RankRequest& request);
RankRequest DecodeRequest(std::string_view bytes);
std::string EncodeReply(const RankReply& reply);
RankReply DecodeReply(std::string_view bytes);

}  // namespace cq

#endif  // CQCHECK_CHECKER_RANKS_RANK_REQUESTS_H_
