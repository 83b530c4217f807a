#include "review/reviewer.h"

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "review/blame.h"
#include "review/deleted_branches.h"
#include "review/harness_jobs.h"
#include "support/status_macros.h"

namespace cq {
namespace {

// The rest of --max-time is for judging what the searches have found.
constexpr double kShareOfSearches = 0.9;

bool IsDocumentation(const std::filesystem::path& file) {
  return file.native().starts_with("Documentation/") || file == "MAINTAINERS" ||
         file == "CREDITS" || file == ".mailmap" || file.extension() == ".rst";
}

class Reviewer {
 public:
  Reviewer(kernel::Change& change, const std::vector<Harness>& harnesses,
           const ReviewOptions& options, const SearchCache& cache)
      : change_(change),
        harnesses_(harnesses),
        options_(options),
        pool_(options.check.limits),
        causes_([this](Effect effect, Finding& finding) {
          has_new_cause_ |= effect == Effect::kIntroduced;
          return options_.on_cause(effect, finding);
        }),
        context_{options.check, cache,         pool_,
                 causes_,       review_.lines, options.on_error} {}

  absl::StatusOr<Review> Run() {
    NoteFiles();
    for (const Harness& harness : harnesses_) {
      CQ_ASSIGN_OR_RETURN(jobs_.emplace_back(),
                          HarnessJobs::Plan(harness, context_));
    }
    CQ_RETURN_IF_ERROR(
        RunStage("", [](HarnessJobs& jobs) { jobs.AddSearches(); }));
    CQ_RETURN_IF_ERROR(
        RunStage("trying other settings on lines that did not run",
                 [](HarnessJobs& jobs) { jobs.AddOtherSettings(); }));
    CQ_RETURN_IF_ERROR(
        RunStage("fuzzing for lines that did not run",
                 [&](HarnessJobs& jobs) { jobs.AddFuzzing(options_.seed); }));
    CQ_RETURN_IF_ERROR(TryDeletedBranches());

    Review review =
        SoFar(IsInterrupted()     ? "the review was interrupted"
              : ShouldStopEarly() ? "the review stopped at the first cause"
                                  : "the time limit was reached");
    for (ReviewedCause& cause : review.introduced) {
      if (!IsInterrupted()) {
        Blame(change_, harnesses_[IndexOf(harnesses_, cause.harness)], cause);
      }
    }
    QuoteSource(change_, review);
    review.finished = !IsInterrupted();
    return review;
  }

 private:
  bool IsInterrupted() const {
    const std::atomic<bool>* const flag = options_.check.limits.interrupted;
    return flag != nullptr && *flag;
  }

  bool ShouldStopEarly() const {
    return options_.check.stop_at == StopAt::kFirstViolation && causes_.fails();
  }

  void NoteFiles() {
    review_.kernel_version = change_.kernel_version();
    review_.patches = change_.patches();
    std::set<std::string> compiled;
    for (const Harness& harness : harnesses_) {
      compiled.insert(harness.files.begin(), harness.files.end());
    }
    for (const std::string& file : change_.changed_files()) {
      if (!compiled.contains(file)) {
        (IsDocumentation(file) ? review_.documents : review_.uncompiled)
            .push_back(file);
      }
    }
  }

  absl::Status RunStage(const std::string& stage,
                        absl::FunctionRef<void(HarnessJobs&)> add) {
    if (IsInterrupted() || ShouldStopEarly()) {
      return absl::OkStatus();
    }
    for (const std::unique_ptr<HarnessJobs>& jobs : jobs_) {
      add(*jobs);
    }
    return pool_.Run([&] {
      ShowProgress(stage.empty() ? SearchesText() : stage);
      if (std::exchange(has_new_cause_, false)) {
        options_.on_interim(SoFar("the review has not finished"));
      }
      return !ShouldStopEarly();
    });
  }

  absl::Status TryDeletedBranches() {
    DeletedBranches branches;
    for (size_t i = 0;
         i < harnesses_.size() && !IsInterrupted() && !ShouldStopEarly(); ++i) {
      CQ_RETURN_IF_ERROR(branches.AddJobs(
          change_, harnesses_[i],
          jobs_[i]->Summary("it was not made").patched.searches, context_));
    }
    CQ_RETURN_IF_ERROR(pool_.Run([&] {
      ShowProgress("looking for deleted branches in the base");
      return !branches.all_taken();
    }));
    branches.CopyTo(review_.lines);
    return absl::OkStatus();
  }

  void ShowProgress(const std::string& text) const {
    options_.on_progress(absl::StrFormat(
        "%s, %d s", text, absl::ToInt64Seconds(absl::Now() - start_)));
  }

  std::string SearchesText() const {
    int done = 0;
    int all = 0;
    for (const std::unique_ptr<HarnessJobs>& jobs : jobs_) {
      done += jobs->searches_done();
      all += jobs->searches();
    }
    return absl::StrFormat(
        "%s: %d of %d searches",
        harnesses_.size() == 1
            ? harnesses_[0].name
            : absl::StrFormat("%d harnesses", harnesses_.size()),
        done, all);
  }

  Review SoFar(const std::string& reason) const {
    Review review = review_;
    for (const std::unique_ptr<HarnessJobs>& jobs : jobs_) {
      review.harnesses.push_back(jobs->Summary(reason));
    }
    causes_.CopyTo(review);
    review.seconds = absl::ToDoubleSeconds(absl::Now() - start_);
    return review;
  }

  kernel::Change& change_;
  const std::vector<Harness>& harnesses_;
  const ReviewOptions& options_;
  const absl::Time start_ = absl::Now();
  Review review_;
  WorkerPool pool_;
  CauseLists causes_;
  ReviewContext context_;
  std::vector<std::unique_ptr<HarnessJobs>> jobs_;
  bool has_new_cause_ = true;
};

}  // namespace

absl::StatusOr<Review> RunReview(kernel::Change& change,
                                 const std::vector<Harness>& harnesses,
                                 ReviewOptions options) {
  // Only the parent process reports to the user.
  options.check.limits.on_progress = nullptr;
  options.check.on_finding = nullptr;
  absl::Time& deadline = options.check.limits.deadline;
  deadline = absl::Now() + (deadline - absl::Now()) * kShareOfSearches;
  CQ_ASSIGN_OR_RETURN(const SearchCache cache,
                      SearchCache::Open(options.cache));
  return Reviewer(change, harnesses, options, cache).Run();
}

}  // namespace cq
