// A Document as the file report.json. Every string is made Legible() on the way
// out and on the way in.

#ifndef CQCHECK_REPORTS_DOCUMENT_DOCUMENT_FILE_H_
#define CQCHECK_REPORTS_DOCUMENT_DOCUMENT_FILE_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "reports/document/document.h"

namespace cq {

inline constexpr int kDocumentVersion = 1;

std::string FormatDocument(const Document& document);

// Damaged or newer text is InvalidArgument, which says where the fault is.
absl::StatusOr<Document> ParseDocument(std::string_view text);

// {"state": ..., "changes": [those of each step]} in ASCII, spelt as in the
// file.
std::string StatesJson(const Diagram& diagram);

}  // namespace cq

#endif  // CQCHECK_REPORTS_DOCUMENT_DOCUMENT_FILE_H_
