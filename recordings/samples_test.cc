// The auditor against logs of real drivers, and the labels beside them.

#include <filesystem>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "gtest/gtest.h"
#include "recordings/testing/audit_text.h"
#include "support/files.h"

namespace cq::recordings {
namespace {

constexpr char kLogs[] = CQCHECK_BUILD_DIR "/recordings/samples/";

// The log, its properties, and "L20 in-order: ...; L25 ...".
std::vector<std::vector<std::string>> Labels() {
  const std::string text =
      ReadFile(CQCHECK_SOURCE_DIR "/recordings/samples/expected.tsv").value();
  std::vector<std::vector<std::string>> rows;
  for (const auto line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    rows.push_back(absl::StrSplit(line, '\t'));
  }
  rows.erase(rows.begin());
  return rows;
}

bool IsFound(const Audit& audit, const std::string& property, uint64_t line) {
  return std::ranges::any_of(audit.findings, [&](const LogFinding& finding) {
    return finding.cause.property == property &&
           (finding.lines.back() == line ||
            std::ranges::count(finding.repeats, line) > 0);
  });
}

TEST(Samples, EachBreaksWhatItsLabelSaysAtThoseLines) {
  const auto rows = Labels();
  ASSERT_EQ(rows.size(), 218U);
  for (const std::vector<std::string>& row : rows) {
    const Audit audit = AuditFile(kLogs + row[0]);
    Names expected = absl::StrSplit(row[1], ',');
    expected.erase("-");
    EXPECT_EQ(Outcome(audit), expected) << row[0];
    for (const auto label : absl::StrSplit(row[2], "; ")) {
      const std::vector<std::string> words =
          absl::StrSplit(label, absl::ByAnyChar(" :"));
      if (uint64_t line = 0; absl::SimpleAtoi(words[0].substr(1), &line)) {
        EXPECT_TRUE(IsFound(audit, words[1], line)) << row[0] << " " << label;
      }
    }
  }
}

TEST(Samples, ACleanLogHasNoFalseAlarmWhereverItIsCut) {
  for (const std::vector<std::string>& row : Labels()) {
    if (row[1] != "-" || row[0].find("random") != std::string::npos) {
      continue;
    }
    const std::string text = ReadFile(kLogs + row[0]).value();
    for (size_t size = text.size() / 2; size < text.size(); size += 331) {
      const Audit audit = AuditText(text.substr(0, size));
      EXPECT_EQ(audit.error, "") << row[0] << " " << size;
      EXPECT_TRUE(audit.findings.empty()) << row[0] << " " << size;
    }
  }
}

}  // namespace
}  // namespace cq::recordings
