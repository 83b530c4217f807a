#include "fuzz/store/stored_corpus.h"

#include <filesystem>
#include <system_error>
#include <vector>

#include "core/trace_file.h"
#include "support/digest.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace cq {

bool StoredCorpus::Offer(const std::string& moves, const std::string& file) {
  Player& player = *target_.player;
  const Moves decoded = DecodeMoves(moves);
  return target_.features->Play([&] { player.TakeAll(decoded); }).ok() &&
         corpus_.Offer(player.LogBytes(), player.steps(),
                       target_.features->reached(), file);
}

absl::Status StoredCorpus::Save(const CampaignFolder& folder) {
  std::vector<std::string>& dropped = corpus_.dropped_files();
  for (Corpus::Entry& entry : corpus_.entries()) {
    if (entry.file.empty()) {
      const std::string text =
          FormatTraceAt(target_.TraceOf(model_, DecodeMoves(entry.moves)),
                        folder.corpus() / "");
      const std::string name = ShortDigestOf(text) + kTraceExtension;
      if (std::error_code error;
          !std::filesystem::exists(folder.corpus() / name, error) && !error) {
        own_files_.insert(name);
      }
      CQ_RETURN_IF_ERROR(
          WriteFileAtomically(folder.corpus() / name, text, Sync::kLater));
      entry.file = name;
      // A file may have been dropped for the very same run from elsewhere.
      std::erase(dropped, name);
    }
  }
  if (!dropped.empty()) {
    folder.Sync();
  }
  for (const std::string& name : std::exchange(dropped, {})) {
    if (own_files_.erase(name) > 0) {
      std::error_code ignored;
      std::filesystem::remove(folder.corpus() / name, ignored);
    } else {
      spare_files_.insert(name);
    }
  }
  return absl::OkStatus();
}

void StoredCorpus::Update(CorpusIndex& index) const {
  index.needed.clear();
  index.spare.insert(spare_files_.begin(), spare_files_.end());
  for (const Corpus::Entry& entry : corpus_.entries()) {
    index.needed.insert(entry.file);
    index.spare.erase(entry.file);
  }
}

}  // namespace cq
