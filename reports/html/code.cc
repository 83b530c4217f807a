// Code in the HTML report: a series' diff with its coverage, and the source
// beside a trace.

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "reports/formats/markup.h"
#include "reports/html/parts.h"

namespace cq {
namespace {

Cell CoverageCell(DiffRow::Coverage coverage) {
  const std::array<Cell, 7> cells = {{{""},
                                      {"searched", Tone::kGood},
                                      {"sampled", Tone::kDoubtful},
                                      {"never ran", Tone::kBad},
                                      {"not yet", Tone::kDoubtful},
                                      {"not code"},
                                      {"not compiled", Tone::kBad}}};
  return cells[static_cast<int>(coverage)];
}

std::string TraceLink(const Document& document, const std::string& id) {
  for (const RunSection& run : document.runs) {
    for (const PropertySection& section : run.properties) {
      const auto found = std::ranges::find(section.diagrams, id, &Diagram::id);
      if (found != section.diagrams.end()) {
        return Link(
            id, Escaped(absl::StrCat(run.label, " breaks ", section.name, ": ",
                                     found->cause)));
      }
    }
  }
  return "";
}

std::string RowHtml(const Document& document, const DiffRow& row) {
  const bool deleted = row.text.starts_with('-');
  const char* const kind = row.text.starts_with('+') ? "plus" : "context";
  std::string html = absl::StrCat(
      "<tr class=\"", deleted ? "minus" : kind, R"("><td class="dim">)",
      deleted || row.line == 0 ? "" : absl::StrCat(row.line), "</td><td>",
      Badge(CoverageCell(row.coverage)), "</td><td>",
      TextElement("code", "", row.text), "</td></tr>\n");
  for (const std::string& id : row.traces) {
    absl::StrAppend(&html, R"(<tr class="pointer"><td></td><td></td><td>)",
                    TraceLink(document, id), "</td></tr>\n");
  }
  return html;
}

}  // namespace

std::string DiffHtml(const Document& document, const ShownPatch& patch) {
  std::string html = absl::StrCat(
      TextElement("h3", "", patch.subject),
      TextElement(
          "p", "dim",
          absl::StrCat(patch.author,
                       patch.author.empty() || patch.date.empty() ? "" : ", ",
                       patch.date)));
  for (const ShownHunk& hunk : patch.hunks) {
    absl::StrAppend(&html, "<table class=\"diff\"><caption>",
                    TextElement("b", "", hunk.file), " ",
                    TextElement("span", "dim", hunk.heading),
                    "</caption><tbody>\n");
    for (const DiffRow& row : hunk.rows) {
      html += RowHtml(document, row);
    }
    html += "</tbody></table>\n";
  }
  return html;
}

std::string PlaceAttribute(const std::string& file, int64_t line) {
  return absl::StrCat(" data-place=\"", Escaped(file), ":", line, "\"");
}

std::string SourceHtml(const Diagram& diagram) {
  if (diagram.source.empty()) {
    return "";
  }
  const SourceLink suspect =
      diagram.suspects.empty() ? SourceLink() : diagram.suspects[0];
  std::string html = absl::StrCat(
      R"(<div class="panel"><div class="source" tabindex="0" role="group" )"
      R"(aria-label="The patched source at this step")",
      PlaceAttribute(suspect.file, suspect.line), ">");
  for (const SourceExcerpt& excerpt : diagram.source) {
    absl::StrAppend(&html, "<div class=\"excerpt\">",
                    TextElement("p", "title", excerpt.file));
    int64_t number = excerpt.first;
    for (const std::string& line : excerpt.text) {
      const bool changed = std::ranges::count(excerpt.changed, number) > 0;
      absl::StrAppend(&html, "<div class=\"line", changed ? " plus" : "", "\"",
                      PlaceAttribute(excerpt.file, number),
                      "><span class=\"dim\">", number, changed ? "*" : " ",
                      "</span>", Escaped(line), "</div>\n");
      ++number;
    }
    html += "</div>";
  }
  return html + "</div></div>";
}

}  // namespace cq
