// The states of long traces. A long NarratedTrace has none, since whole
// snapshots of each step would take gigabytes at real sizes. So the steps are
// run again here, and only what each one changes is kept.

#ifndef CQCHECK_REPORTS_DOCUMENT_LONG_TRACES_H_
#define CQCHECK_REPORTS_DOCUMENT_LONG_TRACES_H_

#include "core/result.h"
#include "core/system.h"
#include "reports/document/document.h"

namespace cq {

// `run` is what Compose() made of `result`, which is about `model`. Each of its
// diagrams that has no states gets them, unless the model fails on the way.
void AddMissingStates(const Model& model, const Result& result,
                      RunSection& run);

// The same for one diagram of `narrated`.
void AddMissingStates(const Model& model, const Settings& settings,
                      const NarratedTrace& narrated, Diagram& diagram);

}  // namespace cq

#endif  // CQCHECK_REPORTS_DOCUMENT_LONG_TRACES_H_
