#include "checker/ranks/agreement.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "core/wire.h"
#include "support/status_macros.h"

namespace cq {

absl::Status Agree(Cluster& cluster, const Provenance& provenance) {
  if (!cluster.leads()) {
    WireWriter writer;
    for (const NamedValue& fact : provenance) {
      writer.Text(fact.name).Text(fact.value);
    }
    cluster.Send(0, writer.bytes());
    return absl::OkStatus();
  }
  for (int rank = 1; rank < cluster.size(); ++rank) {
    CQ_ASSIGN_OR_RETURN(const std::string bytes, cluster.Receive(rank));
    Provenance theirs;
    for (WireReader reader(bytes); !reader.at_end();) {
      theirs.push_back(
          {std::string(reader.Text()), std::string(reader.Text())});
    }
    if (const std::string difference = Difference(theirs, provenance);
        !difference.empty()) {
      return absl::InvalidArgumentError(absl::StrCat(
          "rank ", rank, " has another job than rank 0: ", difference));
    }
  }
  return absl::OkStatus();
}

absl::Status ShareWithAll(Cluster& cluster, std::vector<std::string>& texts) {
  if (cluster.leads()) {
    WireWriter writer;
    for (const std::string& text : texts) {
      writer.Text(text);
    }
    cluster.SendToOthers(writer.bytes());
    return absl::OkStatus();
  }
  CQ_ASSIGN_OR_RETURN(const std::string bytes, cluster.Receive(0));
  texts.clear();
  for (WireReader reader(bytes); !reader.at_end();) {
    texts.emplace_back(reader.Text());
  }
  return absl::OkStatus();
}

}  // namespace cq
