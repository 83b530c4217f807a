#include "reports/text/comparison_text.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "reports/text/cause_text.h"
#include "reports/text/result_text.h"

namespace cq {
namespace {

using Presence = Comparison::Presence;

// A cell in words, and as one character for a table with many columns.
struct GridCell {
  Cell word;
  char sign = ' ';
};

GridCell GridCellOf(const PropertyResult* property) {
  if (property == nullptr || property->verdict == Verdict::kNotChecked) {
    return {{"not-checked"}, '-'};
  }
  const Cell cell = VerdictCell(*property);
  if (property->verdict == Verdict::kHolds) {
    return CountsAsExercised(*property)
               ? GridCell{cell, '.'}
               : GridCell{{"unexercised", cell.tone}, 'o'};
  }
  if (property->verdict != Verdict::kViolated) {
    return {cell, '?'};
  }
  if (property->info.kind == PropertyKind::kAdvisory) {
    return {cell, 'a'};
  }
  return cell.tone == Tone::kBad ? GridCell{cell, 'X'}
                                 : GridCell{{"known", cell.tone}, 'k'};
}

GridCell GridCellOf(Presence presence) {
  switch (presence) {
    case Presence::kPresent:
      return {{"found"}, 'x'};
    case Presence::kUndecided:
      return {{"inconclusive", Tone::kDoubtful}, '?'};
    default:
      return {};
  }
}

std::string CauseLabel(size_t index) {
  return absl::StrCat("[", index + 1, "]");
}

// From the plainest layout to the tightest.
enum class GridLayout : uint8_t { kWords, kSigns, kNumbered };

class Grid {
 public:
  Grid(const Comparison& comparison, GridLayout layout)
      : comparison_(comparison), layout_(layout), rows_{{{}}} {
    for (size_t i = 0; i < comparison.columns.size(); ++i) {
      rows_[0].push_back({layout == GridLayout::kNumbered
                              ? std::to_string(i + 1)
                              : comparison.columns[i].label});
    }
    for (const std::string& name : comparison.properties) {
      AddProperty(name);
    }
  }

  bool Fits() const {
    size_t width = 0;
    for (size_t column = 0; column < rows_[0].size(); ++column) {
      size_t widest = 0;
      for (const Row& row : rows_) {
        widest = std::max(widest, Printable(row[column].text).size());
      }
      width += widest + (column == 0 ? 0 : gap());
    }
    return width <= kPageColumns;
  }

  void Write(Page& page) const {
    page.Table(rows_, 0, gap());
    page.Gap();
    std::vector<std::string> key;
    key.reserve(key_.size());
    for (const auto& [sign, word] : key_) {
      key.push_back(absl::StrCat(std::string(1, sign), "=", word));
    }
    page.List("Key", key);
    std::vector<std::string> columns;
    for (size_t i = 1; layout_ == GridLayout::kNumbered && i < rows_[0].size();
         ++i) {
      columns.push_back(absl::StrCat(i, "=", comparison_.columns[i - 1].label));
    }
    page.List("Columns", columns);
  }

 private:
  int gap() const { return layout_ == GridLayout::kWords ? 2 : 1; }

  void AddProperty(const std::string& name) {
    rows_.push_back({{name}});
    for (const Comparison::Column& column : comparison_.columns) {
      AddCell(GridCellOf(FindProperty(column.result, name)));
    }
    // Neighbours that are found in the same columns share a row.
    const std::vector<Comparison::CauseRow>& causes = comparison_.causes;
    std::vector<std::pair<size_t, size_t>> ranges;
    for (size_t i = 0; i < causes.size(); ++i) {
      if (causes[i].cause.property != name) {
        continue;
      }
      if (ranges.empty() || causes[i].cells != causes[i - 1].cells) {
        ranges.emplace_back(i, i);
      }
      ranges.back().second = i;
    }
    // A single row would repeat the property's.
    if (ranges.size() < 2) {
      return;
    }
    for (const auto& [first, last] : ranges) {
      rows_.push_back(
          {{first == last ? "  cause " + CauseLabel(first)
                          : absl::StrCat("  causes ", CauseLabel(first), "-",
                                         CauseLabel(last))}});
      for (const Presence presence : causes[first].cells) {
        AddCell(GridCellOf(presence));
      }
    }
  }

  void AddCell(GridCell cell) {
    if (layout_ != GridLayout::kWords && cell.sign != ' ') {
      key_[cell.sign] = cell.word.text;
      cell.word.text = cell.sign;
    }
    rows_.back().push_back(cell.word);
  }

  const Comparison& comparison_;
  const GridLayout layout_;
  std::vector<Row> rows_;
  std::map<char, std::string> key_;
};

// "fenced-order [1], reset-is-clean [2] [3]".
std::string CauseList(const Comparison& comparison,
                      const std::vector<int>& indices) {
  std::string text;
  std::string last;
  for (const int index : indices) {
    const std::string& property = comparison.causes[index].cause.property;
    if (property != last) {
      absl::StrAppend(&text, text.empty() ? "" : ", ", property);
    }
    absl::StrAppend(&text, " ", CauseLabel(index));
    last = property;
  }
  return text;
}

void WriteChanges(Page& page, const Comparison& comparison) {
  std::vector<Row> rows;
  for (size_t i = 1; i < comparison.columns.size(); ++i) {
    const Comparison::Column& column = comparison.columns[i];
    const size_t first = rows.size();
    if (!column.fixed.empty()) {
      rows.push_back(
          {{}, {"fixes", Tone::kGood}, {CauseList(comparison, column.fixed)}});
    }
    if (!column.introduced.empty()) {
      rows.push_back({{},
                      {"breaks", Tone::kBad},
                      {CauseList(comparison, column.introduced)}});
    }
    if (!Comparable(comparison.columns[i - 1].result, column.result)) {
      rows.push_back({{}, {"?", Tone::kDoubtful}, {"not fully compared"}});
    } else if (rows.size() == first) {
      rows.push_back({{}, {"same"}, {}});
    }
    rows[first][0].text = column.label;
  }
  if (!rows.empty()) {
    page.Gap();
    page.Line("Each against the one before:");
    page.Table(rows, 2);
  }
}

// Each cause, with its trace in the last revision that has it.
void WriteCauseKey(Page& page, const Comparison& comparison) {
  for (size_t i = 0; i < comparison.causes.size(); ++i) {
    if (i == 0) {
      page.Gap();
      page.Line("Causes:");
    }
    const Finding* last = nullptr;
    for (const Comparison::Column& column : comparison.columns) {
      for (const Finding* finding : FindingsOf(column.result)) {
        last = finding->cause == comparison.causes[i].cause ? finding : last;
      }
    }
    if (last != nullptr) {
      WriteCauseEntry(page, CauseLabel(i), *last);
    }
  }
}

void WriteCounts(Page& page, const Comparison& comparison) {
  for (const std::string& name : comparison.properties) {
    std::vector<std::string> counts;
    for (const Comparison::Column& column : comparison.columns) {
      const PropertyResult* property = FindProperty(column.result, name);
      if (property != nullptr && property->worst_count) {
        counts.push_back(column.label + "=" +
                         CountText(*property->worst_count));
      }
    }
    page.List("Worst count of " + name, counts);
  }
}

// The bounds once if they are the same throughout, and otherwise for each.
void WriteScopes(Page& page, const Comparison& comparison) {
  const auto write = [](Page& target, const Result& result) {
    WriteBounds(target, result);
    WriteUnconfirmed(target, result);
  };
  std::set<std::string> scopes;
  for (const Comparison::Column& column : comparison.columns) {
    Page scope;
    write(scope, column.result);
    scopes.insert(scope.text());
  }
  for (const Comparison::Column& column : comparison.columns) {
    page.Gap();
    if (scopes.size() == 1) {
      write(page, column.result);
      return;
    }
    page.Paragraph("For " + column.label + ":");
    write(page, column.result);
  }
}

}  // namespace

Cell ComparedCell(const PropertyResult* property) {
  return GridCellOf(property).word;
}

bool Comparable(const Result& before, const Result& after) {
  const auto checked = [](const Result& result) {
    std::set<std::string> names;
    for (const PropertyResult& property : result.properties) {
      if (property.verdict != Verdict::kNotChecked) {
        names.insert(property.info.name);
      }
    }
    return names;
  };
  return before.incomplete.empty() && after.incomplete.empty() &&
         checked(before) == checked(after);
}

void WriteComparison(Page& page, const Comparison& comparison) {
  for (const GridLayout layout :
       {GridLayout::kWords, GridLayout::kSigns, GridLayout::kNumbered}) {
    const Grid grid(comparison, layout);
    if (grid.Fits() || layout == GridLayout::kNumbered) {
      grid.Write(page);
      break;
    }
  }
  WriteCounts(page, comparison);
  for (const Comparison::Column& column : comparison.columns) {
    if (!column.result.incomplete.empty()) {
      page.Paragraph(
          column.label + " is incomplete: " + column.result.incomplete, 0, 2,
          Tone::kDoubtful);
    }
  }
  WriteChanges(page, comparison);
  WriteCauseKey(page, comparison);
  WriteScopes(page, comparison);
}

}  // namespace cq
