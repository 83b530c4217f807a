// JUnit XML: a suite for each run, and a case for each property. A job that
// gave no full answer always has an error, so it never looks like a pass.

#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "reports/formats/formats.h"
#include "reports/formats/markup.h"

namespace cq {
namespace {

using Outcome = PropertySection::Outcome;

struct CaseCounts {
  int tests = 0;
  int failures = 0;
  int errors = 0;
  int skipped = 0;

  void Add(Outcome outcome) {
    ++tests;
    failures += outcome == Outcome::kFailed;
    errors += outcome == Outcome::kUndecided;
    skipped += outcome == Outcome::kSkipped;
  }

  std::string Attributes() const {
    return absl::StrCat(" tests=\"", tests, "\" failures=\"", failures,
                        "\" errors=\"", errors, "\"");
  }
};

std::string MessageOf(const RunSection& run, const PropertySection& section) {
  std::vector<std::string> parts;
  parts.reserve(section.diagrams.size());
  for (const Diagram& diagram : section.diagrams) {
    parts.push_back(diagram.cause + (diagram.known ? " (known)" : "") +
                    BaselineRemark(diagram));
  }
  if (parts.empty()) {
    parts = {section.verdict.text, section.remark,
             section.outcome == Outcome::kUndecided ? run.incomplete : ""};
    std::erase(parts, "");
  }
  return absl::StrJoin(parts, "; ");
}

std::string TracesOf(const PropertySection& section) {
  std::string text;
  for (const Diagram& diagram : section.diagrams) {
    if (diagram.baseline == Diagram::Baseline::kUnchanged ||
        diagram.baseline == Diagram::Baseline::kAbsent) {
      continue;
    }
    text += text.empty() ? "" : "\n";
    for (const std::string& line : diagram.text) {
      absl::StrAppend(&text, Escaped(line), "\n");
    }
  }
  return text;
}

std::string CaseBody(const RunSection& run, const PropertySection& section) {
  const std::string message = Escaped(MessageOf(run, section));
  const std::string traces = TracesOf(section);
  const auto problem = [&](const char* tag, const char* type) {
    return absl::StrCat("<", tag, " type=\"", type, "\" message=\"", message,
                        "\">", traces.empty() ? message : traces, "</", tag,
                        ">");
  };
  std::string output = absl::StrCat(
      "<system-out>", traces.empty() ? message : traces, "</system-out>");
  switch (section.outcome) {
    case Outcome::kFailed:
      return problem("failure", "violated");
    case Outcome::kUndecided:
      return problem("error", "inconclusive");
    case Outcome::kSkipped:
      return absl::StrCat("<skipped message=\"", message, "\"/>", output);
    default:
      return output;
  }
}

class JunitWriter {
 public:
  void AddSuite(const RunSection& run) {
    const std::string suite = Unique(run.label, suite_names_);
    CaseCounts counts;
    std::set<std::string> names;
    std::string body;
    for (const Fact& fact : run.facts) {
      absl::StrAppend(&body, "      <property name=\"", Escaped(fact.label),
                      "\" value=\"", Escaped(absl::StrJoin(fact.items, ", ")),
                      "\"/>\n");
    }
    if (!body.empty()) {
      body = "    <properties>\n" + body + "    </properties>\n";
    }
    for (const PropertySection& section : run.properties) {
      counts.Add(section.outcome);
      total_.Add(section.outcome);
      absl::StrAppend(&body, "    <testcase classname=\"", suite, "\" name=\"",
                      Unique(section.name, names), "\">",
                      CaseBody(run, section), "</testcase>\n");
    }
    absl::StrAppend(&suites_, "  <testsuite name=\"", suite, "\"",
                    counts.Attributes(), " skipped=\"", counts.skipped, "\">\n",
                    body, "  </testsuite>\n");
  }

  std::string Text(const std::string& name) const {
    return absl::StrCat("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n",
                        "<testsuites name=\"", Escaped(name), "\"",
                        total_.Attributes(), ">\n", suites_, "</testsuites>\n");
  }

 private:
  // CI servers merge or drop cases that share a name.
  static std::string Unique(const std::string& name,
                            std::set<std::string>& taken) {
    std::string unique = Escaped(name);
    for (int copy = 2; !taken.insert(unique).second; ++copy) {
      unique = absl::StrCat(Escaped(name), " (", copy, ")");
    }
    return unique;
  }

  CaseCounts total_;
  std::set<std::string> suite_names_;
  std::string suites_;
};

}  // namespace

std::string JunitReport(const Document& document) {
  const std::string name = "cqcheck " + document.command;
  JunitWriter writer;
  for (const RunSection& run : document.runs) {
    writer.AddSuite(run);
  }
  const std::string trouble = Trouble(document);
  if (!trouble.empty() || document.runs.empty()) {
    PropertySection job{.name = "the job", .remark = trouble};
    if (trouble.empty()) {
      job.outcome =
          document.exit_code == 0 ? Outcome::kPassed : Outcome::kFailed;
      job.diagrams = {{.cause = "see the output", .text = document.text}};
    }
    writer.AddSuite({.label = name, .properties = {job}});
  }
  return writer.Text(name);
}

}  // namespace cq
