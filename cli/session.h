// One run of the program as its user sees it: stdout, stderr, the folder --out
// and the exit code. A write that fails never stops the work, and never leaves
// exit code 0.

#ifndef CQCHECK_CLI_SESSION_H_
#define CQCHECK_CLI_SESSION_H_

#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "cli/arguments.h"
#include "cli/console.h"
#include "cli/result_folder.h"
#include "cli/watchdog.h"
#include "cluster/cluster.h"
#include "core/result.h"
#include "core/system.h"
#include "kernel/change.h"
#include "kernel/kernel_model.h"
#include "loader/loader.h"
#include "reports/report.h"

namespace cq {

struct OutputOptions {
  std::string out;  // Empty if --out was not given.
  bool json = false;
  bool quiet = false;

  void Declare(Arguments& arguments);

  // `replay` and `minimize` write result.json only then, since looking at a
  // trace should not replace the result that it came from.
  bool asks_for_result() const { return json || !out.empty(); }
};

// --max-time, --max-memory and --threads, which hold whatever a model does.
struct HardLimits {
  absl::Duration max_time = absl::InfiniteDuration();
  std::optional<uint64_t> max_memory_bytes;
  std::optional<int> threads;
};

class Session {
 public:
  // `cluster` is null for a process on its own.
  Session(std::string command, OutputOptions options, Cluster* cluster,
          HardLimits limits = {});

  Cluster* cluster() const { return cluster_; }
  // False on every rank but the first. The other ranks show no progress and
  // keep no result.
  bool leads() const { return cluster_ == nullptr || cluster_->leads(); }

  const OutputOptions& options() const { return options_; }
  std::filesystem::path out() const;
  Console& console() { return console_; }

  // A page for stdout, in colour if that suits.
  Page NewPage() const;

  // `settings` are a trace's, if that is where the name comes from. From now on
  // a watchdog runs, and what is printed to stdout goes to stderr.
  absl::StatusOr<std::unique_ptr<Model>> Load(const std::string& name,
                                              const kernel::Source& source = {},
                                              const Settings& settings = {});

  // As Load(), for a series. It needs no watchdog, since only worker processes
  // run its code.
  absl::StatusOr<std::unique_ptr<kernel::Change>> ReadChange(
      const kernel::ChangeRequest& request);

  const kernel::HarnessLoader& harnesses() const { return harnesses_; }

  // From now on the outcome goes to result.json and report.json too. So does an
  // error, since an earlier run's pass must not be taken for this one's.
  // If a running campaign has the folder, Load() and Finish() fail instead.
  void KeepResult();

  // As KeepResult(), for a campaign's folder, which no other run may then use.
  // If one does already, the error is Unavailable.
  absl::StatusOr<std::shared_ptr<const FileLock>> KeepCampaignResult(
      const std::filesystem::path& folder);

  // After KeepResult(), saves what is known so far to report.json.
  void SaveInterim(Report so_far);

  // Writes the finding's trace under --out, and sets its path. If it cannot,
  // the trace goes to stderr. `from` is as for TracePath().
  void Save(Finding& finding, const std::vector<Step>& from = {},
            const std::filesystem::path& subfolder = {});

  // Reports an error that the command carries on from. The exit code will be 2.
  void Fail(const absl::Status& status);

  // Prints and saves the outcome.
  ExitCode Finish(const absl::StatusOr<Report>& outcome);

 private:
  CompileOptions ForCompiling();
  void StartWatchdog();
  // Locks --out against campaigns, or sets `folder_in_use_`.
  void LockOutputFolder();
  std::string JsonOf(const Report& report) const;
  Document DocumentOf(const Report& report) const;
  ExitCode Conclude(const absl::StatusOr<Report>& outcome);

  const std::string command_;
  const OutputOptions options_;
  Cluster* const cluster_;
  const HardLimits limits_;
  const absl::Time start_ = absl::Now();
  Console console_;
  Loader loader_;
  kernel::HarnessLoader harnesses_;
  std::shared_ptr<const FileLock> out_lock_;
  absl::Status folder_in_use_;
  std::mutex saving_;  // The watchdog may conclude while a command saves.
  std::vector<ResultFolder> folders_;
  absl::Status failure_;  // The first that Fail() was given.
  std::optional<Watchdog> watchdog_;
};

}  // namespace cq

#endif  // CQCHECK_CLI_SESSION_H_
