#include "reports/text/code_text.h"

#include <filesystem>

#include "absl/strings/str_cat.h"

namespace cq {
namespace {

void AddItem(const std::string& label, const std::string& item,
             std::vector<Fact>& facts) {
  if (facts.empty() || facts.back().label != label) {
    facts.push_back({label});
  }
  facts.back().items.push_back(item);
}

void AddFunctions(
    const std::string& label,
    const std::set<std::pair<std::string, std::string>>& functions,
    std::vector<Fact>& facts) {
  for (const auto& [file, function] : functions) {
    AddItem(label + file, function, facts);
  }
}

// "siw_qp.c:12 and siw_qp_tx.c:34, on siw_qp.sq_get", for each.
std::vector<std::string> RaceTexts(const Result& result) {
  std::vector<std::string> texts;
  if (result.code && result.code->races) {
    for (const Race& race : *result.code->races) {
      texts.push_back(absl::StrCat(
          FileNameAndLine(race.first), " and ", FileNameAndLine(race.second),
          race.field.empty() ? "" : ", on ", race.field));
    }
  }
  return texts;
}

}  // namespace

std::string FileNameAndLine(const SourceLocation& place) {
  return absl::StrCat(std::filesystem::path(place.file).filename().native(),
                      ":", place.line);
}

void AddLines(const std::string& label,
              const std::vector<SourceLocation>& lines,
              std::vector<Fact>& facts) {
  for (size_t first = 0, last = 0; first < lines.size(); first = ++last) {
    while (last + 1 < lines.size() &&
           lines[last + 1].file == lines[last].file &&
           lines[last + 1].line <= lines[last].line + 1) {
      ++last;
    }
    std::string range = absl::StrCat(lines[first].line);
    if (lines[last].line > lines[first].line) {
      absl::StrAppend(&range, "-", lines[last].line);
    }
    AddItem(label + lines[first].file, range, facts);
  }
}

std::vector<Fact> CodeSummaryOf(const Result& result) {
  if (!result.code) {
    return {};
  }
  const CodeFacts& code = *result.code;
  std::vector<Fact> facts;
  if (code.changed_lines) {
    facts.push_back(
        {"Changed lines of code that ran",
         {absl::StrCat(code.changed_lines->size() - code.unreached_lines.size(),
                       " of ", code.changed_lines->size())}});
    AddLines(result.incomplete.empty() || result.only_unexercised
                 ? "Never ran in "
                 : "Had not run yet in ",
             code.unreached_lines, facts);
  }
  facts.push_back(
      {"Functions reached",
       {absl::StrCat(code.reached.size(), " of ",
                     code.reached.size() + code.unreached_functions.size())}});
  if (code.races) {
    facts.push_back(
        {"Pairs of lines that race", {absl::StrCat(code.races->size())}});
  }
  return facts;
}

std::vector<Fact> CodeDetailsOf(const Result& result) {
  std::vector<Fact> facts;
  if (result.code) {
    AddFunctions("Reached in ", result.code->reached, facts);
    AddFunctions("Not reached in ", result.code->unreached_functions, facts);
    facts.push_back({"Races", RaceTexts(result)});
  }
  return facts;
}

void WriteRaces(Page& page, const Result& result) {
  page.Gap();
  if (!result.code || !result.code->races) {
    page.Paragraph(
        "Races are looked for only with --kernel, at switch_at=races.");
    return;
  }
  page.Line(result.code->races->empty()
                ? "No lines race."
                : "Races, which break nothing by themselves:");
  for (const std::string& race : RaceTexts(result)) {
    page.Paragraph(race, 2, 4);
  }
}

}  // namespace cq
