// A campaign's findings: the shortest trace of each cause, and of each fault in
// the model itself. Each is on the disk from the moment it is entered.

#ifndef CQCHECK_FUZZ_STORE_FINDING_STORE_H_
#define CQCHECK_FUZZ_STORE_FINDING_STORE_H_

#include <filesystem>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/result.h"
#include "core/trace.h"
#include "fuzz/messages.h"
#include "fuzz/store/campaign_folder.h"

namespace cq {

// The messages that Enter() takes.
Message FindingMessage(const Trace& trace, Minimality minimality);
Message FaultMessage(const Trace& trace, const std::string& key,
                     const std::string& message, bool shrinkable);

class FindingStore {
 public:
  struct Entry {
    Trace trace;
    std::filesystem::path path;  // Empty if it could not be saved.
    Minimality minimality = Minimality::kUnfinished;
    std::string fault;  // The message, for a fault in the model.
    // What remains to be done: edits, and then a search that gets more CPU time
    // than the last one that was cut short.
    bool to_shrink = true;
    bool to_search = true;
    double searched_seconds = 0;
  };
  // A property and CauseText(); or nothing and FaultKey(). The first hang of a
  // clause has no action in its key, since a long run names none.
  using Key = std::pair<std::string, std::string>;

  // With no folder it is the copy of a rank other than 0, which only Enter()
  // may change.
  explicit FindingStore(const CampaignFolder* folder) : folder_(folder) {}

  // Keeps a kFinding or a kFault that is new, or better than the one before. If
  // it cannot be saved, the error holds the trace. Sets `added` if it is new.
  absl::Status Enter(const Message& message, const Entry*& added);

  std::map<Key, Entry>& entries() { return entries_; }
  const std::map<Key, Entry>& entries() const { return entries_; }

  // Moves the files of earlier findings that have not been entered again out of
  // the way, and returns where they went.
  std::vector<std::string> RetireTheRest() const;

 private:
  Key KeyOf(const Trace& finding) const;
  std::filesystem::path PathOf(const Key& key) const;

  const CampaignFolder* const folder_;
  std::map<Key, Entry> entries_;
};

}  // namespace cq

#endif  // CQCHECK_FUZZ_STORE_FINDING_STORE_H_
