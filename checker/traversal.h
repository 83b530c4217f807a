// A breadth-first search as a check drives it, whether its states lie in this
// process or are spread over several.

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

  // This process's part, which knows how far the whole has got.
  Search& search() const { return search_; }

  // As Search::ExpandSlice(). A fault comes with its steps.
  virtual absl::Status Advance(std::vector<SearchDetection>& detections) = 0;

  virtual absl::StatusOr<std::vector<Step>> PathTo(const Key& state) = 0;
  virtual absl::StatusOr<Key> KeyOf(StateNumber state) = 0;

  // Once it has finished: as FindFairCycles(), FindHangEntries() and
  // WorstCount(). A count that cannot be had is left out.
  virtual absl::Status FindCycles(DutySet duties,
                                  std::map<int, Cycle>& cycles) = 0;
  virtual absl::StatusOr<std::vector<HangPath>> FindHangs(DutySet duties,
                                                          HangsBy by) = 0;
  virtual absl::StatusOr<std::optional<int64_t>> CountWorst(
      int duty, const std::string& property) = 0;

  // Before the first Advance(): takes up each rank's journal from its mark.
  virtual absl::Status Resume(const std::filesystem::path& folder,
                              std::span<const JournalMark> marks) = 0;
  // After Resume(), and also after a limit.
  virtual absl::StatusOr<std::vector<JournalMark>> Save() = 0;

  // Lets the other ranks go on, to a new search or to the same again.
  virtual void End(bool /*restarts*/, bool /*has_loop*/) {}

  virtual Coverage coverage() const = 0;
  // All but the time.
  virtual Stats stats() const = 0;

 private:
  Search& search_;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_TRAVERSAL_H_
