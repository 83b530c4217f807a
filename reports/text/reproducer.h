// The command that ends a printed trace. It holds the trace itself, so it gives
// the same steps in any folder and on any machine:
//
//   Reproduce with:
//     cqcheck replay - <<'END-OF-TRACE'
//     cqcheck-trace: 1
//     ...
//   END-OF-TRACE
//
// If it needs the user's own files, they can be attached: the command then
// begins by writing them to a new folder.

#ifndef CQCHECK_REPORTS_TEXT_REPRODUCER_H_
#define CQCHECK_REPORTS_TEXT_REPRODUCER_H_

#include <cstdint>
#include <string>
#include <vector>

#include "core/model_sources.h"
#include "core/trace.h"
#include "reports/document/document.h"
#include "reports/text/page.h"

namespace cq {

// report.js looks for this line too.
inline constexpr char kReproduceLabel[] = "Reproduce with:";

// Whether the command carries the user's files, as with `replay --attach`.
enum class Attach : uint8_t { kNothing, kFiles };

// A command that takes `trace` on its standard input.
void WriteCommandWithTrace(Page& page, const std::vector<std::string>& words,
                           const Trace& trace);

// What the command needs, and the command. `load_options` are as in
// Description.
void WriteReproducer(Page& page, const Trace& trace,
                     const std::vector<std::string>& load_options,
                     Attach attach);

// The two halves of a command with files attached. A Document keeps them apart,
// since all of a model's traces share the first.
Lines UnpackCommand(const ModelSources& sources);
Lines ReplayUnpackedCommand(Trace trace, const ModelSources& sources);

// `text` with `command` in place of each that WriteReproducer() wrote.
Lines WithCommand(const Lines& text, const Lines& command);
// `text` less those commands and their labels.
Lines WithoutCommands(const Lines& text);

}  // namespace cq

#endif  // CQCHECK_REPORTS_TEXT_REPRODUCER_H_
