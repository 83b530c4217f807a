// The HTML report's frame and tables: the verdict first, then the traces, then
// what the verdict rests on.

#include <algorithm>
#include <array>
#include <set>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "reports/formats/formats.h"
#include "reports/formats/markup.h"
#include "reports/html/assets.h"
#include "reports/html/parts.h"
#include "reports/text/reproducer.h"
#include "reports/text/result_text.h"

namespace cq {
namespace {

const char* ToneClass(Tone tone) {
  constexpr std::array kClasses = {"plain", "good", "bad", "doubtful"};
  return kClasses[static_cast<int>(tone)];
}

std::string SectionHtml(const char* heading, const std::string& title,
                        const std::string& html) {
  return html.empty()
             ? ""
             : absl::StrCat("<section>", TextElement(heading, "", title), "\n",
                            html, "</section>\n");
}

std::string Banner(Cell cell) {
  if (cell.text.empty()) {
    return "";
  }
  cell.text[0] = absl::ascii_toupper(cell.text[0]);
  return TextElement("p", absl::StrCat("banner ", ToneClass(cell.tone)).c_str(),
                     cell.text);
}

// The bounds belong beside the verdict, if every run has the same.
std::string SharedBounds(const std::vector<RunSection>& runs) {
  std::set<std::string> texts;
  for (const RunSection& run : runs) {
    const auto bounds =
        std::ranges::find(run.facts, kBoundsLabel, &Fact::label);
    texts.insert(bounds == run.facts.end()
                     ? ""
                     : "Bounds: " + absl::StrJoin(bounds->items, ", "));
  }
  return texts.size() == 1 ? TextElement("p", "bounds", *texts.begin()) : "";
}

std::string Header(const Document& document) {
  // An inconclusive review's conclusion gives the reasons itself.
  const std::string trouble =
      IsReview(document) && document.error.empty() &&
              document.conclusion.tone == Tone::kDoubtful
          ? ""
          : Trouble(document);
  Cell conclusion = document.conclusion;
  if (!trouble.empty() && conclusion.tone == Tone::kGood) {
    conclusion.tone = Tone::kDoubtful;
  }
  return absl::StrCat(
      "<header>", TextElement("p", "command", "cqcheck " + document.command),
      TextElement("h1", "",
                  document.title.empty() ? document.command : document.title),
      TextElement("p", "dim", document.summary),
      Banner({trouble, document.error.empty() ? Tone::kDoubtful : Tone::kBad}),
      conclusion.text == trouble ? "" : Banner(conclusion),
      SharedBounds(document.runs), "</header>\n");
}

std::string TableHtml(const DocumentTable& table) {
  std::string html = absl::StrCat(
      R"(<div class="scroll" tabindex="0" role="group" aria-label=")",
      Escaped(table.title), R"("><table class="grid"><thead><tr>)");
  for (const std::string& name : table.heading) {
    absl::StrAppend(&html, "<th scope=\"col\">", Escaped(name), "</th>");
  }
  html += "</tr></thead><tbody>\n";
  for (const DocumentTable::Line& line : table.lines) {
    html += line.minor ? "<tr class=\"minor\">" : "<tr>";
    for (const DocumentTable::Entry& entry : line.entries) {
      if (&entry == line.entries.data()) {
        absl::StrAppend(&html, "<th scope=\"row\">", Escaped(entry.cell.text),
                        "</th>");
      } else {
        absl::StrAppend(&html, "<td>", Link(entry.link, Badge(entry.cell)),
                        "</td>");
      }
    }
    html += "</tr>\n";
  }
  return html + "</tbody></table></div>\n";
}

// A table whose rows are a name, a badge and prose.
std::string Listing(const std::vector<const char*>& heading,
                    const std::string& rows) {
  if (rows.empty()) {
    return "";
  }
  std::string html = "<table class=\"listing\"><thead><tr>";
  for (const char* name : heading) {
    absl::StrAppend(&html, "<th scope=\"col\">", name, "</th>");
  }
  return absl::StrCat(html, "</tr></thead><tbody>\n", rows,
                      "</tbody></table>\n");
}

// Each of `cells` is HTML.
std::string ListingRow(const std::string& name,
                       const std::vector<std::string>& cells) {
  return absl::StrCat("<tr><th scope=\"row\">", Escaped(name), "</th><td>",
                      absl::StrJoin(cells, "</td><td>"), "</td></tr>\n");
}

std::string Verdicts(const RunSection& run) {
  std::string rows;
  for (const PropertySection& section : run.properties) {
    std::string html = absl::StrCat(TextElement("b", "", section.remark), " ",
                                    TextElement("span", "dim", section.rule));
    for (const Diagram& diagram : section.diagrams) {
      absl::StrAppend(
          &html, "<p>", Link(diagram.id, Escaped(diagram.cause)), " ",
          TextElement("span", "dim", diagram.remark + BaselineRemark(diagram)),
          "</p>");
    }
    rows += ListingRow(section.name, {Badge(section.verdict), html});
  }
  return Listing({"Name", "Verdict", "Rule and causes"}, rows);
}

std::string Diagrams(const Document& document, const RunSection& run) {
  const bool alone = document.runs.size() == 1;
  const auto attachment =
      std::ranges::find(document.attachments, run.model, &Attachment::model);
  std::string leading;
  std::string rest;
  const auto add = [&](const Diagram& diagram, const PropertySection* section) {
    (diagram.leading ? leading : rest) += DiagramHtml(
        diagram,
        {.section = section,
         .attachment =
             attachment == document.attachments.end() ? nullptr : &*attachment,
         .run = alone ? "" : run.label,
         .open = diagram.leading && alone});
  };
  for (const PropertySection& section : run.properties) {
    for (const Diagram& diagram : section.diagrams) {
      add(diagram, &section);
    }
  }
  for (const Diagram& diagram : run.other_diagrams) {
    add(diagram, nullptr);
  }
  return leading + rest;
}

std::string Facts(const RunSection& run) {
  std::string html;
  for (const Fact& fact : run.facts) {
    absl::StrAppend(&html, TextElement("dt", "", fact.label), "<dd>");
    for (const std::string& item : fact.items) {
      absl::StrAppend(&html, TextElement("span", "chip", item), " ");
    }
    html += "</dd>\n";
  }
  return html.empty() ? "" : "<dl class=\"facts\">" + html + "</dl>\n";
}

std::string Assumptions(const RunSection& run) {
  std::string rows;
  for (const AssumptionRow& row : run.assumptions) {
    rows += ListingRow(row.name, {Badge(row.standing), Escaped(row.meaning)});
  }
  return Listing({"Name", "Evidence", "What the device guarantees"}, rows);
}

// `middle` goes between the verdicts and the traces.
std::string RunHtml(const Document& document, const RunSection& run,
                    const std::string& middle) {
  const char* heading = document.runs.size() == 1 ? "h2" : "h3";
  return absl::StrCat(SectionHtml(heading, "Verdicts", Verdicts(run)), middle,
                      SectionHtml(heading, "Traces", Diagrams(document, run)),
                      SectionHtml(heading, "Scope", Facts(run)),
                      SectionHtml(heading, "Assumptions", Assumptions(run)));
}

std::string ReviewedDiagrams(const Document& document,
                             Diagram::Baseline baseline) {
  std::string leading;
  std::string rest;
  for (const RunSection& run : document.runs) {
    for (const PropertySection& section : run.properties) {
      for (const Diagram& diagram : section.diagrams) {
        if (diagram.baseline == baseline) {
          (diagram.leading ? leading : rest) += DiagramHtml(
              diagram,
              {.section = &section, .run = run.label, .open = diagram.leading});
        }
      }
    }
  }
  return leading + rest;
}

std::string FoldedRun(const RunSection& run, const std::string& html) {
  return absl::StrCat("<details class=\"run\"><summary>",
                      TextElement("b", "", run.label), " ",
                      TextElement("span", "dim", run.incomplete),
                      "</summary>\n", html, "</details>\n");
}

std::string ReviewMain(const Document& document) {
  using enum Diagram::Baseline;
  std::string diff = Facts(document.runs[0]);
  for (const ShownPatch& patch : document.patches) {
    diff += DiffHtml(document, patch);
  }
  std::string harnesses;
  for (const RunSection& run : std::span(document.runs).subspan(1)) {
    harnesses += FoldedRun(
        run, absl::StrCat(SectionHtml("h3", "Verdicts", Verdicts(run)),
                          SectionHtml("h3", "Scope", Facts(run)),
                          SectionHtml("h3", "Assumptions", Assumptions(run))));
  }
  return absl::StrCat(
      SectionHtml("h2", "Introduced", ReviewedDiagrams(document, kNew)),
      SectionHtml("h2", "The diff, and what ran of it", diff),
      SectionHtml("h2", "Fixed", ReviewedDiagrams(document, kAbsent)),
      SectionHtml("h2", "Failing both before and after",
                  ReviewedDiagrams(document, kUnchanged)),
      SectionHtml("h2", "Each harness, with its bounds", harnesses));
}

std::string Main(const Document& document) {
  if (IsReview(document)) {
    return ReviewMain(document);
  }
  std::string overview =
      SectionHtml("h2", "Coverage over time", PlotHtml(document.coverage));
  for (const DocumentTable& table : document.tables) {
    overview += SectionHtml("h2", table.title, TableHtml(table));
  }
  if (document.runs.size() == 1) {
    return RunHtml(document, document.runs[0], overview);
  }
  std::string runs;
  for (const RunSection& run : document.runs) {
    runs += FoldedRun(run, RunHtml(document, run, ""));
  }
  return overview + SectionHtml("h2",
                                document.command == "audit"
                                    ? "Each log"
                                    : "Each revision, with its bounds",
                                runs);
}

std::string AttachedFiles(const Document& document) {
  std::string html;
  for (const Attachment& attachment : document.attachments) {
    for (const Attachment::File& file : attachment.files) {
      html += FoldedText(file.name, file.text);
    }
  }
  return SectionHtml("h2", "Files that the commands carry", html);
}

// A command that lacks its files would not work for the page's reader.
Lines OwnOutput(const Document& document) {
  return document.attachments.empty() ? document.text
                                      : WithoutCommands(document.text);
}

}  // namespace

std::string Link(const std::string& id, const std::string& html) {
  return id.empty()
             ? html
             : absl::StrCat("<a href=\"#", Escaped(id), "\">", html, "</a>");
}

std::string Badge(const Cell& cell) {
  return TextElement(
      "span", absl::StrCat("badge ", ToneClass(cell.tone)).c_str(), cell.text);
}

std::string TextElement(const char* tag, const char* classes,
                        std::string_view text) {
  if (text.empty()) {
    return "";
  }
  return absl::StrCat(
      "<", tag, *classes == 0 ? "" : absl::StrCat(" class=\"", classes, "\""),
      ">", Escaped(text), "</", tag, ">");
}

std::string FoldedText(std::string_view title, const Lines& lines) {
  if (lines.empty()) {
    return "";
  }
  std::string html =
      absl::StrCat("<details class=\"text\"><summary>", Escaped(title),
                   "</summary><pre tabindex=\"0\">");
  for (const std::string& line : lines) {
    absl::StrAppend(&html, Escaped(line), "\n");
  }
  return html + "</pre></details>\n";
}

std::string HtmlReport(const Document& document) {
  constexpr char kHead[] = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
)";
  return absl::StrCat(
      kHead,
      TextElement(
          "title", "",
          absl::StrCat("cqcheck ", document.command, " ", document.title)),
      "\n<style>\n", kReportStyle, "</style>\n</head>\n<body>\n",
      Header(document), "<main>\n", Main(document), AttachedFiles(document),
      FoldedText("The command's own output", OwnOutput(document)),
      "</main>\n<script>\n", kReportScript, "</script>\n</body>\n</html>\n");
}

}  // namespace cq
