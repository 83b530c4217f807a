#include "reports/text/cause_text.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "reports/text/result_text.h"

namespace cq {
namespace {

constexpr int kHangingIndent = 6;

using SameTraceGroup = std::vector<const Finding*>;

void WriteEntry(Page& page, const std::string& text, int indent,
                const std::string& path) {
  page.Paragraph(path.empty() ? text + "; not saved" : text, indent,
                 kHangingIndent);
  if (!path.empty()) {
    page.Path(path, kHangingIndent);
  }
}

std::string NameOf(const Finding& finding) {
  return absl::StrCat(finding.cause.property, ": ", CauseText(finding.cause),
                      finding.known ? "; known" : "");
}

// Such causes are often one bug, which shows in several ways.
bool IsAlike(const Finding& one, const Finding& other) {
  return (!other.cause.after.empty() || !other.cause.tag.empty()) &&
         one.known == other.known &&
         one.cause.function == other.cause.function &&
         ClauseOf(one.cause) == ClauseOf(other.cause);
}

// What sets `cause` apart from the first of its bullet.
std::string Difference(const Cause& cause, const Cause& first) {
  if (cause.tag == first.tag) {
    return "also after " + cause.after;
  }
  return CauseText({.clause = "also", .tag = cause.tag, .after = cause.after});
}

// `first` is the group that began the bullet, which may be this one.
void WriteGroup(Page& page, const SameTraceGroup& group,
                const SameTraceGroup& first) {
  for (const Finding* finding : group) {
    const bool opens = finding == first.front();
    std::string text = opens ? "* " + NameOf(*finding) : NameOf(*finding);
    if (&group != &first && group.size() == 1 && first.size() == 1) {
      text = Difference(finding->cause, first.front()->cause);
    }
    if (finding != group.back()) {
      page.Paragraph(text, opens ? 2 : 4, kHangingIndent);
      continue;
    }
    absl::StrAppend(&text, "; ", LengthRemark(*finding),
                    group.size() > 1 ? ", one trace for all" : "");
    WriteEntry(page, text, opens ? 2 : 4, finding->path);
  }
}

}  // namespace

void WriteCauses(Page& page, const Result& result) {
  std::vector<std::vector<SameTraceGroup>> bullets;
  for (SameTraceGroup& group : GroupFindings(result)) {
    const auto bullet = std::ranges::find_if(bullets, [&](const auto& groups) {
      return std::ranges::all_of(group, [&](const Finding* finding) {
        return std::ranges::any_of(groups.front(), [&](const Finding* first) {
          return IsAlike(*first, *finding);
        });
      });
    });
    (bullet == bullets.end() ? bullets.emplace_back() : *bullet)
        .push_back(std::move(group));
  }
  if (!bullets.empty()) {
    page.Gap();
    page.Line("Causes:");
  }
  for (const std::vector<SameTraceGroup>& groups : bullets) {
    for (const SameTraceGroup& group : groups) {
      WriteGroup(page, group, groups.front());
    }
  }
}

void WriteCauseEntry(Page& page, const std::string& label,
                     const Finding& finding) {
  WriteTraceEntry(
      page,
      absl::StrCat(label, " ", NameOf(finding), "; ", LengthRemark(finding)),
      finding.path);
}

void WriteTraceEntry(Page& page, const std::string& text,
                     const std::string& path) {
  WriteEntry(page, text, 2, path);
}

}  // namespace cq
