// One run of the program as its user sees it: stdout, stderr, the folder --out
// and the exit code. A write that fails never stops the work, and never leaves
// exit code 0.

#ifndef CQCHECK_CLI_SESSION_H_
#define CQCHECK_CLI_SESSION_H_

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/arguments.h"
#include "cli/console.h"
#include "cluster/cluster.h"
#include "core/result.h"
#include "core/system.h"
#include "kernel/kernel_model.h"
#include "loader/loader.h"
#include "reports/document.h"
#include "reports/page.h"

namespace cq {

inline constexpr char kResultFile[] = "result.json";
inline constexpr char kReportFile[] = "report.json";

enum class ExitCode : uint8_t {
  kSuccess = 0,
  kViolated = 1,
  kError = 2,
  kInconclusive = 3,
};

ExitCode ExitCodeOf(const Result& result);

struct Report {
  std::string text;
  std::string json;
  ExitCode exit_code = ExitCode::kSuccess;
  Document document;  // For `cqcheck report`, from Compose().
};

struct OutputOptions {
  std::string out;  // Empty if --out was not given.
  bool json = false;
  bool quiet = false;

  void Declare(Arguments& arguments);
};

class Session {
 public:
  // `cluster` is null for a process on its own.
  Session(std::string command, OutputOptions options, Cluster* cluster);

  Cluster* cluster() const { return cluster_; }
  // False on every rank but the first. Those show no progress and keep no
  // result.
  bool leads() const { return cluster_ == nullptr || cluster_->leads(); }

  const OutputOptions& options() const { return options_; }
  std::filesystem::path out() const;
  Console& console() { return console_; }

  // A page for stdout, in colour if that suits.
  Page NewPage() const;

  // `settings` are a trace's, if that is where the name comes from.
  absl::StatusOr<std::unique_ptr<Model>> Load(const std::string& name,
                                              const kernel::Source& source = {},
                                              const Settings& settings = {});

  // From now on the outcome goes to result.json and report.json too. So does an
  // error, since an earlier run's pass must not be taken for this one's.
  void KeepResult();

  // After KeepResult(), saves what is known so far, which `page` has as text.
  void SaveInterim(Document document, const Page& page);

  // Writes the finding's trace under --out, and sets its path. If it cannot,
  // the trace goes to stderr. `from` is as for TracePath().
  void Save(Finding& finding, const std::vector<Step>& from = {});

  // Reports an error that the command carries on from. The exit code will be 2.
  void Fail(const absl::Status& status);

  // Prints and saves the outcome.
  ExitCode Finish(const absl::StatusOr<Report>& outcome);

 private:
  CompileOptions ForCompiling();
  absl::Status SaveDocument(Document document, const std::string& text) const;

  const std::string command_;
  const OutputOptions options_;
  Cluster* const cluster_;
  Console console_;
  Loader loader_;
  kernel::HarnessLoader harnesses_;
  bool keep_result_ = false;
  absl::Status failure_;  // The first.
};

}  // namespace cq

#endif  // CQCHECK_CLI_SESSION_H_
