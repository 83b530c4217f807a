#include "checker/restart.h"

#include <memory>

#include "core/result_wire.h"
#include "core/wire.h"
#include "support/status_macros.h"

namespace cq {
namespace {

void NoteEndOfSearch(Learner& learner, uint64_t states, bool has_loop) {
  if (has_loop) {
    learner.DistrustLoops();
  }
  learner.NoteSize(states);
}

}  // namespace

void EndOutdatedSearch(Search& search, bool has_loop) {
  NoteEndOfSearch(*search.inspector().learner(), search.position().expanded,
                  has_loop);
}

std::string RecordOfRestart(Search& search, bool has_loop,
                            const std::vector<Finding>& findings) {
  const Learner& learner = *search.inspector().learner();
  WireWriter record;
  record
      .Text(search.portable().Encode(
          learner.InformativeStates(0, learner.informative_count())))
      .Number(search.position().expanded)
      .Number(has_loop)
      .Text(search.inspector().coverage().marks);
  for (const Finding& finding : findings) {
    record.Text(Encode(finding));
  }
  return record.bytes();
}

absl::StatusOr<std::vector<Finding>> ReplayRestart(
    std::string_view record, const System& system,
    const CheckOptions& options) {
  CQ_ASSIGN_OR_RETURN(const std::unique_ptr<Expander> expander,
                      system.NewExpander(options.expander));
  CQ_RETURN_IF_ERROR(expander->StateAfter(options.from).status());
  WireReader reader(record);
  std::vector<uint64_t> keys;
  if (!PortableKeys(*expander).Decode(reader.Text(), keys)) {
    return OutOfMemory();
  }
  Expansion expansion;
  CQ_RETURN_IF_ERROR(expander->Expand(keys, expansion));
  const uint64_t states = reader.Number();
  NoteEndOfSearch(*expander->learner(), states, reader.Number() != 0);
  system.AddMarks(reader.Text());
  std::vector<Finding> findings;
  while (!reader.at_end()) {
    findings.push_back(DecodeFinding(reader.Text()));
  }
  return findings;
}

}  // namespace cq
