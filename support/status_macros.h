// Early returns for absl::Status, which Abseil does not ship.

#ifndef CQCHECK_SUPPORT_STATUS_MACROS_H_
#define CQCHECK_SUPPORT_STATUS_MACROS_H_

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

#define CQ_RETURN_IF_ERROR(expression)                         \
  if (absl::Status cq_status = (expression); cq_status.ok()) { \
  } else                                                       \
    return cq_status

// CQ_ASSIGN_OR_RETURN(const int count, ParseCount(text));
#define CQ_ASSIGN_OR_RETURN(target, expression) \
  CQ_ASSIGN_OR_RETURN_VIA(CQ_JOIN(cq_result_, __LINE__), target, expression)

// NOLINTBEGIN(bugprone-macro-parentheses): these arguments are declarations.
#define CQ_ASSIGN_OR_RETURN_VIA(result, target, expression) \
  auto result = (expression);                               \
  if (!result.ok()) {                                       \
    return result.status();                                 \
  }                                                         \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define CQ_JOIN(a, b) CQ_JOIN_EXPANDED(a, b)
#define CQ_JOIN_EXPANDED(a, b) a##b

#endif  // CQCHECK_SUPPORT_STATUS_MACROS_H_
