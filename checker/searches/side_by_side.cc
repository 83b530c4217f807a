#include "checker/searches/side_by_side.h"

#include <algorithm>
#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "checker/search/progress_tracker.h"
#include "checker/searches/finding_filter.h"
#include "checker/searches/searches.h"
#include "checker/searches/worker_pool.h"
#include "core/result_wire.h"
#include "core/wire.h"
#include "support/status_macros.h"

namespace cq {
namespace {

class SideBySide {
 public:
  // The arguments must outlive it.
  SideBySide(const Model& model, const SearchPlan& plan,
             const CheckOptions& options)
      : model_(model),
        plan_(plan),
        options_(options),
        filter_(plan, options),
        results_(plan.searches.size()),
        progress_(plan.searches.size()) {}

  absl::StatusOr<std::deque<absl::StatusOr<Result>>> Run() {
    // After an interrupt the workers still say what they have found.
    Limits limits = options_.limits;
    limits.interrupted = nullptr;
    WorkerPool pool(limits);
    for (size_t index = 0; index < results_.size(); ++index) {
      pool.Add(JobFor(index));
    }
    CQ_RETURN_IF_ERROR(pool.Run([&] { return GoesOn(); }));
    CQ_RETURN_IF_ERROR(report_status_);
    std::deque<absl::StatusOr<Result>> made;
    for (size_t i = 0; i < results_.size() && (i == 0 || made.back().ok());
         ++i) {
      made.push_back(*std::move(results_[i]));
    }
    return made;
  }

 private:
  WorkerPool::Job JobFor(size_t index) {
    return {.work = [=, this] { return Work(index); },
            .on_done =
                [=, this](const absl::StatusOr<std::string>& bytes) {
                  results_[index] =
                      bytes.ok() ? absl::StatusOr<Result>(DecodeResult(*bytes))
                                 : bytes.status();
                  progress_[index].queued = progress_[index].memory_bytes = 0;
                },
            .on_news =
                [=, this](std::string_view bytes) {
                  progress_[index] = ItemsOf<Progress>(bytes).at(0);
                },
            .on_question =
                [=, this](std::string_view bytes) {
                  Finding finding = DecodeFinding(bytes);
                  report_status_.Update(filter_.Report(index, finding));
                  return Encode(finding);
                }};
  }

  // This runs in the worker.
  absl::StatusOr<std::string> Work(size_t index) const {
    CheckOptions own = OptionsOfSearch(plan_, index, options_);
    own.limits.thread_share = WorkerPool::thread_share();
    own.limits.interrupted = &*interrupted_;
    own.limits.on_progress = [](const Progress& progress) {
      WorkerPool::SendNews(std::string(BytesOf(std::span(&progress, 1))));
    };
    own.on_finding = [](Finding& finding) {
      finding = DecodeFinding(WorkerPool::Ask(Encode(finding)));
      return absl::OkStatus();
    };
    const SearchPlan::Search& search = plan_.searches[index];
    if (const absl::Status limit = LimitReached(own.limits);
        index > 0 && !limit.ok()) {
      return Encode(Unsearched(model_, search, std::string(limit.message()),
                               options_.properties));
    }
    CQ_ASSIGN_OR_RETURN(const Result result,
                        Check(model_, search.settings, std::move(own)));
    return Encode(result);
  }

  bool GoesOn() {
    const Limits& limits = options_.limits;
    *interrupted_ = limits.interrupted != nullptr && *limits.interrupted;
    Progress sum;
    int done = 0;
    for (size_t i = 0; i < results_.size(); ++i) {
      if (results_[i] && !results_[i]->ok() && std::cmp_equal(done, i)) {
        return false;
      }
      done += results_[i] ? 1 : 0;
      sum.states += progress_[i].states;
      sum.queued += progress_[i].queued;
      sum.transitions += progress_[i].transitions;
      sum.depth = std::max(sum.depth, progress_[i].depth);
      sum.memory_bytes += progress_[i].memory_bytes;
    }
    const std::string phase =
        absl::StrCat(done, " of ", results_.size(), " searches done");
    sum.phase = phase.c_str();
    if (limits.on_progress) {
      limits.on_progress(sum);
    }
    return report_status_.ok();
  }

  const Model& model_;
  const SearchPlan& plan_;
  const CheckOptions& options_;
  FindingFilter filter_;
  absl::Status report_status_;
  Shared<std::atomic<bool>> interrupted_;
  std::vector<std::optional<absl::StatusOr<Result>>> results_;
  std::vector<Progress> progress_;
};

}  // namespace

absl::StatusOr<std::deque<absl::StatusOr<Result>>> MakeSideBySide(
    const Model& model, const Settings& settings, const CheckOptions& options) {
  // Ranks and checkpoints take one at a time, and the first violation is that
  // of the earliest search.
  if (options.limits.threads <= 1 || options.cluster != nullptr ||
      options.stop_at != StopAt::kEnd || !options.checkpoint.folder.empty()) {
    return std::deque<absl::StatusOr<Result>>();
  }
  CQ_ASSIGN_OR_RETURN(
      const std::unique_ptr<System> system,
      model.Instantiate(Profile::kCompact, settings, Purpose::kCheck));
  SearchPlan plan;
  if (system->has_threads()) {
    CQ_ASSIGN_OR_RETURN(plan,
                        PlanFor(model, settings, options, Purpose::kCheck));
  }
  if (plan.searches.size() <= 1) {
    return std::deque<absl::StatusOr<Result>>();
  }
  return SideBySide(model, plan, options).Run();
}

}  // namespace cq
