// The causes that a user has already seen, so that only a new one fails a run.
// A trace excuses a cause only while it still shows it.

#ifndef CQCHECK_CHECKER_ANALYSIS_KNOWN_H_
#define CQCHECK_CHECKER_ANALYSIS_KNOWN_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "core/system.h"
#include "core/trace.h"

namespace cq {

class KnownCauses {
 public:
  // Adds the traces under `paths` that expect `model` to break something. A
  // missing path or a damaged trace is an error. `model` must outlive this.
  absl::Status Read(const Model& model, const std::vector<std::string>& paths);
  void Add(const Model& model, const Trace& trace);

  // Whether a trace shows `cause`, which a run of `model` found with
  // `settings`. It is replayed at its own bounds, but with that run's variant,
  // switches and assumptions. One that has a reordering counts only if that run
  // `reorders` too, or a rare bug would hide a new one that needs none.
  bool Contains(const std::string& model, const Settings& settings,
                const Cause& cause, bool reorders = false);

  // The same for the cause in a trace's header. A hang that has not been
  // minimised names no action, and is taken for any known hang of its clause.
  bool Contains(const Trace& found);

 private:
  struct ReplayedCauses {
    std::vector<Cause> causes;
    Description description;
  };

  struct Known {
    const Model* model;
    Trace trace;
    std::vector<std::pair<Settings, ReplayedCauses>> replays;
  };

  static const ReplayedCauses& ShownUnder(Known& known,
                                          const Settings& settings);

  std::vector<Known> known_;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_ANALYSIS_KNOWN_H_
