// A trace as a list of steps, each on its actor's lifeline. The style sheet
// places them by --lane, and the script reads the states from JSON.

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "reports/document/document_file.h"
#include "reports/formats/markup.h"
#include "reports/html/parts.h"
#include "reports/text/reproducer.h"

namespace cq {
namespace {

using Ending = Diagram::Ending;

std::string PlaceText(const SourceLink& place) {
  return place.file.empty() ? "" : absl::StrCat(place.file, ":", place.line);
}

std::string StepHtml(const Diagram& diagram, int index) {
  const DiagramStep& step = diagram.steps[index];
  const int number = diagram.omitted + index + 1;
  const bool loops =
      diagram.ending == Ending::kLoops && number > diagram.loop_start;
  const bool excerpt = diagram.ending == Ending::kExcerpt;
  const bool breaks = (diagram.ending == Ending::kBreaks || excerpt) &&
                      index + 1 == std::ssize(diagram.steps);
  std::string html;
  if (loops && number == diagram.loop_start + 1) {
    html = TextElement("li", "mark loop", "The loop starts here");
  }
  absl::StrAppend(
      &html, "<li class=\"step", loops ? " loop" : "", breaks ? " breaks" : "",
      step.ends_state ? " fatal" : "", "\" style=\"--lane:", step.lane, "\"",
      diagram.source.empty() ? ""
                             : PlaceAttribute(step.place.file, step.place.line),
      "><span class=\"number\">", excerpt ? step.place.line : number,
      "</span><div class=\"card\"><p class=\"call\">",
      TextElement("b", "", step.action));
  for (const std::string& choice : step.choices) {
    absl::StrAppend(&html, " ", TextElement("span", "", choice));
  }
  html += "</p>";
  for (const std::string& note : step.notes) {
    html += TextElement("p", "note", note);
  }
  absl::StrAppend(&html, "<p class=\"place\">",
                  TextElement("span", "actor", diagram.actors[step.lane]), " ",
                  Escaped(PlaceText(step.place)), "</p></div></li>\n");
  return html;
}

std::string BeginningText(const Diagram& diagram) {
  if (diagram.ending == Ending::kExcerpt) {
    return "Only the lines involved, by their numbers in the log";
  }
  return diagram.omitted == 0 ? "The initial state"
                              : "After " + Counted(diagram.omitted, "step") +
                                    " that are not drawn";
}

std::string EndingText(const Diagram& diagram, const std::string& property) {
  const std::string breaks =
      absl::StrCat("Breaks ", property, ": ", diagram.cause);
  switch (diagram.ending) {
    case Ending::kBreaks:
    case Ending::kExcerpt:
      return absl::StrCat(breaks, diagram.place.file.empty() ? "" : ", at ",
                          PlaceText(diagram.place));
    case Ending::kStuck:
      return "Stuck: nothing that must happen changes anything. " + breaks;
    case Ending::kLoops:
      return absl::StrCat("Back to step ", diagram.loop_start + 1,
                          ", for ever. ", breaks);
    default:
      return "";
  }
}

std::string LanesHtml(const Diagram& diagram, const std::string& property) {
  std::string html = absl::StrCat(
      R"(<div class="diagram" style="--lanes:)", diagram.actors.size(),
      R"("><div class="lanes" aria-hidden="true">)");
  for (size_t lane = 0; lane < diagram.actors.size(); ++lane) {
    absl::StrAppend(&html, "<div style=\"--lane:", lane, "\">",
                    TextElement("span", "", diagram.actors[lane]), "</div>");
  }
  absl::StrAppend(&html, "</div>\n<ol>",
                  TextElement("li", "mark start", BeginningText(diagram)));
  for (int i = 0; i < std::ssize(diagram.steps); ++i) {
    html += StepHtml(diagram, i);
  }
  return absl::StrCat(
      html, TextElement("li", "mark end", EndingText(diagram, property)),
      "</ol></div>\n");
}

std::string RemarksHtml(const Diagram& diagram) {
  std::string html = TextElement(
      "p", "rule",
      diagram.patch.empty() ? "" : "Introduced by " + diagram.patch + ".");
  for (const std::string& remark : diagram.remarks) {
    html += TextElement("p", "rule", remark);
  }
  return html;
}

Lines MailText(const Diagram& diagram, const Attachment* attachment) {
  if (attachment == nullptr || diagram.replay.empty()) {
    return diagram.text;
  }
  Lines command = attachment->unpack;
  command.insert(command.end(), diagram.replay.begin(), diagram.replay.end());
  return WithCommand(diagram.text, command);
}

}  // namespace

std::string DiagramHtml(const Diagram& diagram, const DiagramContext& context) {
  const PropertySection* section = context.section;
  const std::string property = section != nullptr ? section->name : "";
  return absl::StrCat(
      R"(<details class="trace" id=")", Escaped(diagram.id), "\"",
      context.open ? " open" : "", "><summary>",
      TextElement("span", "badge plain", context.run), " ",
      TextElement("b", "", property), " ", Escaped(diagram.cause), " ",
      TextElement("span", "dim", diagram.remark), "</summary>\n",
      TextElement("p", "rule", section != nullptr ? section->rule : ""),
      RemarksHtml(diagram), "<div class=\"player\"><div class=\"steps\">",
      LanesHtml(diagram, property), "</div>", SourceHtml(diagram), "</div>\n",
      TextElement("p", "file", diagram.path),
      FoldedText("As text, for a mail or a commit message",
                 MailText(diagram, context.attachment)),
      // With no "<" in it, nothing can end the element early.
      "<script type=\"application/json\">",
      absl::StrReplaceAll(StatesJson(diagram), {{"<", "\\u003c"}}),
      "</script></details>\n");
}

}  // namespace cq
