// The pieces of the HTML report. Each returns markup, and escapes the text that
// it is given. The page reads in full without its script, which adds stepping.

#ifndef CQCHECK_REPORTS_HTML_PARTS_H_
#define CQCHECK_REPORTS_HTML_PARTS_H_

#include <string>
#include <string_view>
#include <vector>

#include "reports/document.h"

namespace cq {

// <TAG class="CLASSES">TEXT</TAG>, or nothing if there is no text.
std::string TextElement(const char* tag, const char* classes,
                        std::string_view text);

// Preformatted text, folded away under a title.
std::string FoldedText(const char* title, const Lines& lines);

// A trace as a sequence diagram. `judgement` is what it breaks, or null.
std::string DiagramHtml(const Diagram& diagram, const Judgement* judgement,
                        bool open);

// Coverage against time, as SVG.
std::string PlotHtml(const std::vector<Document::Point>& points);

}  // namespace cq

#endif  // CQCHECK_REPORTS_HTML_PARTS_H_
