#include "reports/document/document_file.h"

#include <algorithm>
#include <array>
#include <climits>
#include <concepts>
#include <stdexcept>
#include <type_traits>

#include "absl/strings/str_cat.h"
#include "nlohmann/json.hpp"
#include "reports/formats/markup.h"

namespace cq {
namespace {

using Json = nlohmann::ordered_json;

constexpr char kVersionKey[] = "cqcheck-report";

// Each struct's keys are listed once, for writing and for reading. They are the
// members' names, so renaming a member would change the format.
#define CQ_KEY(member) visit(#member, object.member);
#define CQ_KEYS(Type, ...)                                         \
  template <typename T, typename Visit>                            \
    requires std::same_as<std::remove_const_t<T>, Type>            \
  void ForEachKey(T& object, Visit visit) {                        \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(CQ_KEY, __VA_ARGS__)) \
  }

CQ_KEYS(Cell, text, tone)
CQ_KEYS(Fact, label, items)
CQ_KEYS(StatePart, name, queue, values)
CQ_KEYS(StateChange::Write, index, value)
CQ_KEYS(StateChange, part, drop, size, writes)
CQ_KEYS(SourceLink, file, uri, line)
CQ_KEYS(DiagramStep, lane, action, choices, notes, place, changes, ends_state)
CQ_KEYS(SourceExcerpt, file, first, text, changed)
CQ_KEYS(Diagram, id, cause, remark, known, leading, place, path, actors,
        omitted, state, steps, ending, loop_start, text, replay, baseline,
        advisory, remarks, patch, suspects, source)
CQ_KEYS(PropertySection, name, rule, outcome, verdict, remark, diagrams)
CQ_KEYS(AssumptionRow, name, standing, meaning)
CQ_KEYS(Attachment::File, name, text)
CQ_KEYS(Attachment, model, files, unpack)
CQ_KEYS(DocumentTable::Entry, cell, link)
CQ_KEYS(DocumentTable::Line, minor, entries)
CQ_KEYS(DocumentTable, title, heading, lines)
CQ_KEYS(DiffRow, text, line, coverage, traces)
CQ_KEYS(ShownHunk, file, heading, rows)
CQ_KEYS(ShownPatch, subject, author, date, hunks)
CQ_KEYS(Document::Point, seconds, coverage)
CQ_KEYS(Document, command, title, summary, conclusion, finished, exit_code,
        error, runs, tables, attachments, coverage, text, patches, unreached,
        uncompiled)

// Two of these members are stored under other names.
template <typename T, typename Visit>
  requires std::same_as<std::remove_const_t<T>, RunSection>
void ForEachKey(T& object, Visit visit) {
  visit("label", object.label);
  visit("model", object.model);
  visit("incomplete", object.incomplete);
  visit("judgements", object.properties);
  visit("facts", object.facts);
  visit("premises", object.assumptions);
  visit("other_diagrams", object.other_diagrams);
}

// The first files of version 1 lack these keys. List any new key here too, so
// that stored reports stay readable.
constexpr std::array kOptionalKeys = std::to_array<std::string_view>(
    {"ends_state", "replay", "attachments", "baseline", "advisory", "remarks",
     "patch", "suspects", "source", "patches", "unreached", "uncompiled"});

constexpr std::array<const char*, 4> Spellings(Tone /*kind*/) {
  return {"plain", "good", "bad", "doubtful"};
}
constexpr std::array<const char*, 5> Spellings(Diagram::Ending /*kind*/) {
  return {"none", "breaks", "stuck", "loops", "excerpt"};
}
constexpr std::array<const char*, 4> Spellings(Diagram::Baseline /*kind*/) {
  return {"none", "new", "unchanged", "absent"};
}
constexpr std::array<const char*, 7> Spellings(DiffRow::Coverage /*kind*/) {
  return {"none",    "searched", "sampled",     "never-ran",
          "pending", "not-code", "not-compiled"};
}
constexpr std::array<const char*, 5> Spellings(
    PropertySection::Outcome /*kind*/) {
  return {"passed", "advisory", "skipped", "failed", "undecided"};
}

template <typename T>
Json Encode(const T& value) {
  if constexpr (std::same_as<T, std::string>) {
    return Legible(value);
  } else if constexpr (std::is_enum_v<T>) {
    return Spellings(value)[static_cast<int>(value)];
  } else if constexpr (std::is_arithmetic_v<T>) {
    return value;
  } else if constexpr (std::ranges::range<T>) {
    Json list = Json::array();
    for (const auto& item : value) {
      list.push_back(Encode(item));
    }
    return list;
  } else {
    Json object = Json::object();
    ForEachKey(value, [&](const char* key, const auto& member) {
      object[key] = Encode(member);
    });
    return object;
  }
}

void Require(bool sound, const std::string& path, const char* complaint) {
  if (!sound) {
    throw std::invalid_argument(absl::StrCat(path, " ", complaint));
  }
}

// Checks what the formats rely on, and the types alone do not ensure.
template <typename T>
void Validate(const T& /*value*/, const std::string& /*path*/) {}

void Validate(const SourceLink& place, const std::string& path) {
  Require(
      !place.uri.starts_with('/') && place.uri.find(':') == std::string::npos,
      path, "has a uri that is not relative");
}

void Validate(const Diagram& diagram, const std::string& path) {
  std::vector<int64_t> sizes;
  sizes.reserve(diagram.state.size());
  for (const StatePart& part : diagram.state) {
    sizes.push_back(std::ssize(part.values));
  }
  for (const DiagramStep& step : diagram.steps) {
    Require(step.lane < std::ssize(diagram.actors), path,
            "has a step with no actor");
    for (const StateChange& change : step.changes) {
      Require(change.part < std::ssize(sizes), path, "changes an unknown part");
      const int64_t kept = sizes[change.part] - change.drop;
      Require(kept >= 0 && change.size <= kept + std::ssize(change.writes) &&
                  std::ranges::all_of(change.writes,
                                      [&](const StateChange::Write& write) {
                                        return write.index < change.size;
                                      }),
              path, "has a change that does not fit its state");
      sizes[change.part] = change.size;
    }
  }
  Require(diagram.ending != Diagram::Ending::kLoops ||
              diagram.loop_start < diagram.omitted + std::ssize(diagram.steps),
          path, "has a loop that starts after its last step");
}

template <typename T>
void Decode(const Json& json, const std::string& path, T& value) {
  if constexpr (std::same_as<T, std::string>) {
    Require(json.is_string(), path, "is not a string");
    value = Legible(json.get_ref<const std::string&>());
  } else if constexpr (std::is_enum_v<T>) {
    const auto names = Spellings(value);
    const auto name = std::ranges::find_if(
        names, [&](const char* spelling) { return json == spelling; });
    Require(name != names.end(), path, "has an unknown value");
    value = static_cast<T>(name - names.begin());
  } else if constexpr (std::same_as<T, bool>) {
    Require(json.is_boolean(), path, "is not true or false");
    value = json.get<bool>();
  } else if constexpr (std::is_arithmetic_v<T>) {
    const double number = json.is_number() ? json.get<double>() : -1;
    Require(number >= 0 && number < INT_MAX && static_cast<T>(number) == number,
            path, "is not a number in its range");
    value = static_cast<T>(number);
  } else if constexpr (std::ranges::range<T>) {
    Require(json.is_array(), path, "is not a list");
    for (const Json& item : json) {
      const std::string where = absl::StrCat(path, "[", value.size(), "]");
      Decode(item, where, value.emplace_back());
    }
  } else {
    Require(json.is_object(), path, "is not an object");
    ForEachKey(value, [&](const char* key, auto& member) {
      const std::string where = absl::StrCat(path, ".", key);
      if (json.contains(key)) {
        Decode(json[key], where, member);
      } else {
        Require(std::ranges::count(kOptionalKeys, key) > 0, where,
                "is missing");
      }
    });
    Validate(value, path);
  }
}

// Deeper than any document. Copying a JSON value recurses, so an endless nest
// would overflow the stack.
constexpr int kDeepest = 32;

}  // namespace

std::string FormatDocument(const Document& document) {
  Json object = {{kVersionKey, kDocumentVersion}};
  ForEachKey(document, [&](const char* key, const auto& member) {
    object[key] = Encode(member);
  });
  return object.dump(-1, ' ', /*ensure_ascii=*/true) + "\n";
}

absl::StatusOr<Document> ParseDocument(std::string_view text) {
  try {
    const Json json = Json::parse(text, [](int depth, auto, const Json&) {
      Require(depth < kDeepest, "it", "is nested too deeply");
      return true;
    });
    Require(json.contains(kVersionKey), kVersionKey, "is missing");
    int version = 0;
    Decode(json[kVersionKey], kVersionKey, version);
    if (version != kDocumentVersion) {
      return absl::InvalidArgumentError(absl::StrCat(
          "has format version ", version, ", but this cqcheck reads only ",
          kDocumentVersion, "; use the cqcheck that wrote it"));
    }
    Document document;
    Decode(json, "", document);
    return document;
  } catch (const std::exception& error) {
    // The library's messages begin with a code in brackets.
    std::string_view reason = error.what();
    if (reason.starts_with("[json.")) {
      reason.remove_prefix(reason.find(' ') + 1);
    }
    return absl::InvalidArgumentError("is damaged: " +
                                      Legible(reason.substr(0, 200)));
  }
}

std::string StatesJson(const Diagram& diagram) {
  Json object = {{"state", Encode(diagram.state)}, {"changes", Json::array()}};
  for (const DiagramStep& step : diagram.steps) {
    object["changes"].push_back(Encode(step.changes));
  }
  return object.dump(-1, ' ', /*ensure_ascii=*/true);
}

}  // namespace cq
