// The benchmark models against the rows of counts.tsv, which other checkers
// have confirmed. The larger rows are left to bench/run.

#include <gtest/gtest.h>

#include <fstream>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "checker/check.h"
#include "loader/loader.h"

namespace cq {
namespace {

#ifdef CQCHECK_SANITIZED
constexpr uint64_t kMostStates = 60'000;
#else
constexpr uint64_t kMostStates = 2'000'000;
#endif

enum Column : uint8_t {
  kModel,
  kParameters,
  kVerdict,
  kStates,
  kTransitions,
  kDepth,
  kTraceSteps,
};

using Row = std::vector<std::string>;

std::vector<Row> RowsWithVerdict(const std::string& verdict) {
  std::vector<Row> rows;
  std::ifstream table(CQCHECK_SOURCE_DIR "/bench/counts.tsv");
  for (std::string line; std::getline(table, line);) {
    Row row = absl::StrSplit(line, '\t');
    if (row.at(kVerdict) == verdict) {
      rows.push_back(std::move(row));
    }
  }
  return rows;
}

Result CheckRow(const Row& row, const CheckOptions& options) {
  Settings settings;
  const std::string parameters = absl::AsciiStrToLower(row[kParameters]);
  for (const absl::string_view setting : absl::StrSplit(parameters, ' ')) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(setting, '=');
    settings.set.push_back({parts.first, parts.second});
  }
  const Loader loader(CQCHECK_BUILD_DIR "/models");
  return Check(*loader.Load(row[kModel]).value(), settings, options).value();
}

TEST(Counts, EqualThoseOfOtherCheckers) {
  int checked = 0;
  for (const Row& row : RowsWithVerdict("ok")) {
    const uint64_t states = std::stoull(row[kStates]);
    for (const int threads : {1, 3}) {
      if (states > kMostStates) {
        continue;
      }
      SCOPED_TRACE(row[kModel] + " " + row[kParameters]);
      const bool portable = threads > 1 && states < kMostStates / 10;
      const Result result = CheckRow(row, {.limits = {.threads = threads},
                                           .expander = {.portable = portable}});
      EXPECT_EQ(OverallVerdict(result), Verdict::kHolds);
      EXPECT_EQ(result.stats.states, states);
      EXPECT_EQ(result.stats.transitions, std::stoull(row[kTransitions]));
      EXPECT_EQ(result.stats.depth, std::stoi(row[kDepth]));
      ++checked;
    }
  }
  EXPECT_GE(checked, 10);
}

TEST(Counts, PlantedBugHasTheShortestTrace) {
  const std::vector<Row> rows = RowsWithVerdict("violation");
  ASSERT_FALSE(rows.empty());
  for (const Row& row : rows) {
    const Result result = CheckRow(row, {.stop_at = StopAt::kFirstViolation});
    const PropertyResult& flush = result.properties.at(
        IndexOf(result.description.properties, "no-flush-before-stop"));
    EXPECT_EQ(flush.findings.at(0).trace.steps.size(),
              std::stoul(row[kTraceSteps]));
  }
}

}  // namespace
}  // namespace cq
