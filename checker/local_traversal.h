// A Traversal whose states are all in this process.

#ifndef CQCHECK_CHECKER_LOCAL_TRAVERSAL_H_
#define CQCHECK_CHECKER_LOCAL_TRAVERSAL_H_

#include <memory>

#include "checker/search/search.h"
#include "checker/traversal.h"

namespace cq {

class LocalTraversal final : public Traversal {
 public:
  using Traversal::Traversal;

  absl::Status Advance(std::vector<SearchDetection>& detections) override;

  absl::StatusOr<std::vector<Step>> PathTo(const Key& state) override;
  absl::StatusOr<Key> KeyOf(StateNumber state) override {
    return search().store().KeyOf(state);
  }

  absl::Status FindCycles(DutySet duties,
                          std::map<int, Cycle>& cycles) override;
  absl::StatusOr<std::vector<HangPath>> FindHangs(DutySet duties,
                                                  HangsBy by) override {
    return FindHangEntries(search(), duties, by);
  }
  absl::StatusOr<std::optional<int64_t>> CountWorst(
      int duty, const std::string& property) override;

  absl::Status Resume(const std::filesystem::path& folder,
                      std::span<const JournalMark> marks) override;
  absl::StatusOr<std::vector<JournalMark>> Save() override;

  Coverage coverage() const override { return search().coverage(); }
  Stats stats() const override;

 private:
  std::unique_ptr<Journal> journal_;
  uint64_t resumed_states_ = 0;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_LOCAL_TRAVERSAL_H_
