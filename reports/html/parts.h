// The pieces of the HTML report. Each returns markup, and escapes the text that
// it is given. The page reads in full without its script, which adds stepping.

#ifndef CQCHECK_REPORTS_HTML_PARTS_H_
#define CQCHECK_REPORTS_HTML_PARTS_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "reports/document/document.h"

namespace cq {

// <TAG class="CLASSES">TEXT</TAG>, or nothing if there is no text.
std::string TextElement(const char* tag, const char* classes,
                        std::string_view text);

// `html` as a link to the diagram `id`, if there is one.
std::string Link(const std::string& id, const std::string& html);

std::string Badge(const Cell& cell);

// Preformatted text, folded away under a title.
std::string FoldedText(std::string_view title, const Lines& lines);

// Where in its document a diagram is.
struct DiagramContext {
  const PropertySection* section = nullptr;  // What it breaks, if anything.
  const Attachment* attachment = nullptr;
  std::string run;  // The label, if there are several.
  bool open = false;
};

// A trace as a sequence diagram.
std::string DiagramHtml(const Diagram& diagram, const DiagramContext& context);

// One of `document`'s patches, with how far each changed line was tried.
std::string DiffHtml(const Document& document, const ShownPatch& patch);

// The panel beside a trace. The script pairs a step with the line that has the
// same PlaceAttribute().
std::string SourceHtml(const Diagram& diagram);
std::string PlaceAttribute(const std::string& file, int64_t line);

// Coverage against time, as SVG.
std::string PlotHtml(const std::vector<Document::Point>& points);

}  // namespace cq

#endif  // CQCHECK_REPORTS_HTML_PARTS_H_
