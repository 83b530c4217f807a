// What rank 0 asks of every rank, itself included, and what each answers.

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

// Each has the `numbers` and `bytes` of the order; then those of the answer.
enum class Task : uint8_t {
  kResume,      // Every rank's mark, and the folder.
  kSave,        // Nothing; the mark.
  kSlice,       // Nothing; the state that shows a fault, and the sightings.
  kLocate,      // A key; the range of its parent, from its owner.
  kFindParent,  // That range and the key; a numbered key, from some ranks.
  kStartSieve,  // The duties.
  kFlood,       // The level.
  kPeel,
  kSift,           // One more step of either.
  kGatherSifted,   // A range of states; numbered keys.
  kGatherPending,  // The same, and a duty; keys.
  kGatherAll,      // As kGatherSifted.
  kEndSieve,
  kEnd,  // Whether it restarts, and whether it has a loop. It has no answer.
};

struct RankRequest {
  Task task = Task::kSlice;
  std::vector<uint64_t> numbers;
  std::string bytes;
};

struct RankReply {
  absl::Status status;
  std::vector<uint64_t> numbers;
  std::string bytes;
  bool busy = false;  // Sifting has further to go.

  // How the rank stands afterwards.
  absl::Status limit;  // An interrupt or a deadline of its own.
  Coverage coverage;
  uint64_t states = 0;
  uint64_t transitions = 0;
  uint64_t memory_bytes = 0;
  uint64_t peak_rss_bytes = 0;
  uint64_t sent_bytes = 0;
};

std::string EncodeOrder(const RankRequest& order);
RankRequest DecodeOrder(std::string_view bytes);
std::string EncodeAnswer(const RankReply& answer);
RankReply DecodeAnswer(std::string_view bytes);

}  // namespace cq

#endif  // CQCHECK_CHECKER_RANKS_RANK_REQUESTS_H_
