// Keeps text from a model or a trace as text in JSON, HTML and XML.

#ifndef CQCHECK_REPORTS_FORMATS_MARKUP_H_
#define CQCHECK_REPORTS_FORMATS_MARKUP_H_

#include <string>
#include <string_view>

namespace cq {

// Valid UTF-8 on one line. Broken sequences, control characters, and those that
// reorder or hide their neighbours are written as \xNN.
std::string Legible(std::string_view text);

// Legible() text for an element's content, or for an attribute in quotes.
std::string Escaped(std::string_view text);

// A path as a URI reference.
std::string PercentEncoded(std::string_view path);

}  // namespace cq

#endif  // CQCHECK_REPORTS_FORMATS_MARKUP_H_
