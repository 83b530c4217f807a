// The interface through which a check drives a breadth-first search. Behind it
// is one Search in this process, or one on each rank.

#ifndef CQCHECK_CHECKER_TRAVERSAL_H_
#define CQCHECK_CHECKER_TRAVERSAL_H_

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "checker/checkpoint/journal.h"
#include "checker/liveness/hang_entries.h"
#include "checker/search/record.h"
#include "checker/search/search.h"
#include "core/result.h"
#include "core/system.h"

namespace cq {

class Traversal {
 public:
  struct Cycle {
    Key entry;
    std::vector<Step> loop;
  };

  explicit Traversal(Search& search) : search_(search) {}
  virtual ~Traversal() = default;

  // This process's part. Its position() is that of the whole search.
  Search& search() const { return search_; }

  // As Search::ExpandSlice(). A fault comes with its steps.
  virtual absl::Status Advance(std::vector<SearchDetection>& detections) = 0;

  virtual absl::StatusOr<std::vector<Step>> PathTo(const Key& state) = 0;
  virtual absl::StatusOr<Key> KeyOf(StateNumber state) = 0;

  // These need a finished search. See FindFairCycles(), FindHangEntries() and
  // WorstCount(). CountWorst() returns nothing if rank 0 lacks the memory.
  virtual absl::Status FindCycles(DutySet duties,
                                  std::map<int, Cycle>& cycles) = 0;
  virtual absl::StatusOr<std::vector<HangPath>> FindHangs(DutySet duties,
                                                          HangsBy by) = 0;
  virtual absl::StatusOr<std::optional<int64_t>> CountWorst(
      int duty, const std::string& property) = 0;

  // Loads each rank's journal up to its mark. Call it before Advance().
  virtual absl::Status Resume(const std::filesystem::path& folder,
                              std::span<const JournalMark> marks) = 0;
  // Needs Resume() first. It also works after a limit has been reached.
  virtual absl::StatusOr<std::vector<JournalMark>> Save() = 0;

  // Tells the other ranks that the search has ended, and whether it restarts.
  virtual void End(bool /*restarts*/, bool /*has_loop*/) {}

  virtual Coverage coverage() const = 0;
  // Leaves `seconds` unset.
  virtual Stats stats() const = 0;

 private:
  Search& search_;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_TRAVERSAL_H_
