#include "checker/checkpoint/provenance.h"

#include <algorithm>
#include <filesystem>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "support/digest.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace cq {
namespace {

constexpr char kThisProgram[] = "/proc/self/exe";

absl::StatusOr<std::string> ChecksumOfFile(const std::string& path) {
  CQ_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path));
  return ShortDigestOf(bytes);
}

std::string ValueIn(const Provenance& provenance, const std::string& name) {
  const int index = IndexOf(provenance, name);
  return index < 0 || provenance[index].value.empty() ? "not given"
                                                      : provenance[index].value;
}

}  // namespace

absl::StatusOr<Provenance> ProvenanceOf(const Model& model,
                                        const System& system,
                                        std::vector<std::string> properties) {
  std::string code = model.digest();
  if (code.empty() && system.code_file().empty()) {
    return absl::InvalidArgumentError(
        model.name() +
        " cannot use --checkpoint or several ranks: its compiled code cannot "
        "be identified");
  }
  const Settings& settings = system.configuration().settings;
  Provenance provenance = {
      {"the model", std::filesystem::path(model.name()).filename()},
      {"--variant", settings.variant}};
  for (const NamedValue& setting : settings.set) {
    provenance.push_back({"--set " + setting.name, setting.value});
  }
  std::ranges::sort(properties);
  properties.erase(std::unique(properties.begin(), properties.end()),
                   properties.end());
  provenance.push_back({"--without", absl::StrJoin(settings.without, ", ")});
  provenance.push_back({"--property", absl::StrJoin(properties, ", ")});

  // The program packs the keys, so another build may pack them otherwise.
  static const auto& program =
      *new absl::StatusOr<std::string>(ChecksumOfFile(kThisProgram));
  CQ_RETURN_IF_ERROR(program.status());
  if (code.empty()) {
    std::error_code ignored;
    const bool linked_in =
        std::filesystem::equivalent(system.code_file(), kThisProgram, ignored);
    CQ_ASSIGN_OR_RETURN(
        code, linked_in ? program : ChecksumOfFile(system.code_file()));
  }
  provenance.push_back({"the build of cqcheck", *program});
  provenance.push_back({"the model's code", code});
  return provenance;
}

std::string Difference(const Provenance& there, const Provenance& here) {
  for (const Provenance* side : {&here, &there}) {
    for (const NamedValue& fact : *side) {
      const std::string theirs = ValueIn(there, fact.name);
      const std::string ours = ValueIn(here, fact.name);
      if (theirs != ours) {
        return absl::StrCat(fact.name, " is ", theirs, " there and ", ours,
                            " here");
      }
    }
  }
  return "";
}

}  // namespace cq
