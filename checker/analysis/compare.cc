#include "checker/analysis/compare.h"

#include <algorithm>
#include <utility>

#include "checker/analysis/labelled_check.h"
#include "support/status_macros.h"

namespace cq {
namespace {

using Presence = Comparison::Presence;

Presence PresenceIn(const Result& result, const Cause& cause) {
  const PropertyResult* property = FindProperty(result, cause.property);
  if (property == nullptr || property->verdict == Verdict::kNotChecked) {
    return Presence::kNotChecked;
  }
  if (std::ranges::count(property->findings, cause, &Finding::cause) > 0) {
    return Presence::kPresent;
  }
  return property->verdict == Verdict::kHolds || IsExhaustive(result)
             ? Presence::kAbsent
             : Presence::kUndecided;
}

void AddCause(const Cause& cause, Comparison& comparison) {
  if (std::ranges::count(comparison.causes, cause,
                         &Comparison::CauseRow::cause) > 0) {
    return;
  }
  const int index = static_cast<int>(comparison.causes.size());
  Comparison::CauseRow row{cause};
  Presence before = Presence::kNotChecked;
  for (Comparison::Column& column : comparison.columns) {
    const Presence now = PresenceIn(column.result, cause);
    if (before == Presence::kPresent && now == Presence::kAbsent) {
      column.fixed.push_back(index);
    } else if (before == Presence::kAbsent && now == Presence::kPresent) {
      column.introduced.push_back(index);
    }
    row.cells.push_back(now);
    before = now;
  }
  comparison.causes.push_back(std::move(row));
}

void AddProperty(const std::string& name, Comparison& comparison) {
  if (std::ranges::count(comparison.properties, name) > 0) {
    return;
  }
  comparison.properties.push_back(name);
  for (const Comparison::Column& column : comparison.columns) {
    if (const PropertyResult* property = FindProperty(column.result, name)) {
      for (const Finding& finding : property->findings) {
        AddCause(finding.cause, comparison);
      }
    }
  }
}

}  // namespace

absl::StatusOr<Comparison> Compare(const std::vector<Revision>& revisions,
                                   const CheckOptions& options) {
  for (const Revision& revision : revisions) {
    CQ_RETURN_IF_ERROR(
        revision.model
            ->Instantiate(Profile::kCompact, revision.settings, Purpose::kCheck)
            .status());
  }
  Comparison comparison;
  for (const Revision& revision : revisions) {
    CQ_ASSIGN_OR_RETURN(Result result,
                        LabelledCheck(revision.label, *revision.model,
                                      revision.settings, options));
    comparison.columns.push_back({revision.label, std::move(result)});
  }
  for (const Comparison::Column& column : comparison.columns) {
    for (const PropertyResult& property : column.result.properties) {
      AddProperty(property.info.name, comparison);
    }
  }
  return comparison;
}

}  // namespace cq
