// A job's outcome, put into words and ready to lay out. It is what --out keeps,
// and all that HTML, JUnit and SARIF are made from, so no format needs a model
// or judges a result for itself. compose.h makes one.

#ifndef CQCHECK_REPORTS_DOCUMENT_DOCUMENT_H_
#define CQCHECK_REPORTS_DOCUMENT_DOCUMENT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "reports/text/page.h"

namespace cq {

// Text as Page wrote it, without colour or line ends.
using Lines = std::vector<std::string>;

// A field outside any queue, or a whole queue, in the first state shown.
struct StatePart {
  std::string name;
  bool queue = false;
  // A field's one value; or a queue's entries, such as "psn=3 signaled=true".
  std::vector<std::string> values;
};

// What a step did to one part: drop values from its front, cut or extend it to
// `size`, and then write.
struct StateChange {
  struct Write {
    int index = 0;
    std::string value;
  };

  int part = 0;  // An index into Diagram::state.
  int drop = 0;
  int size = 0;
  std::vector<Write> writes;
};

// A line of source, as a report shows it and links to it.
struct SourceLink {
  std::string file;  // Empty if there is none.
  std::string uri;   // Relative to the folder in which the job ran.
  int line = 0;
};

struct DiagramStep {
  int lane = 0;  // An index into Diagram::actors.
  std::string action;
  std::vector<std::string> choices;  // "opcode=SEND".
  std::vector<std::string> notes;
  SourceLink place;
  std::vector<StateChange> changes;
  bool ends_state = false;  // A fatal fault leaves no state to show.
};

// Neighbouring lines of a source file.
struct SourceExcerpt {
  std::string file;
  int first = 0;  // The first line's number.
  Lines text;
  std::vector<int> changed;  // The numbers of those that the series changes.
};

// One trace.
struct Diagram {
  // kExcerpt is kBreaks for lines of a log, which number the steps.
  enum class Ending : uint8_t { kNone, kBreaks, kStuck, kLoops, kExcerpt };
  // In a review: whether the series introduces, leaves or fixes the cause.
  enum class Baseline : uint8_t { kNone, kNew, kUnchanged, kAbsent };

  std::string id;  // Unique in the document.
  std::string cause;
  std::string remark;  // "6 steps, known".
  bool known = false;
  bool leading = false;  // The one to read first.
  SourceLink place;
  std::string path;
  std::vector<std::string> actors;
  int omitted = 0;               // The first steps of a very long trace.
  std::vector<StatePart> state;  // Empty if no states were recorded.
  std::vector<DiagramStep> steps;
  Ending ending = Ending::kNone;
  int loop_start = 0;  // For kLoops; it counts the omitted steps too.
  Lines text;          // For a mail.
  // If its model has an Attachment: the command that follows the unpacking.
  Lines replay;

  // The rest is for a review.
  Baseline baseline = Baseline::kNone;
  bool advisory = false;
  std::vector<std::string> remarks;  // Why it is new, unchanged or fixed.
  std::string patch;  // The patch that introduces it, in words; or empty.
  std::vector<SourceLink> suspects;   // Changed lines, the likeliest first.
  std::vector<SourceExcerpt> source;  // Around the lines that its steps name.
};

// A property's verdict in one run, or one trace's in a regression run.
struct PropertySection {
  enum class Outcome : uint8_t {
    kPassed,
    kAdvisory,
    kSkipped,  // Not checked, never exercised, or broken only as is known.
    kFailed,
    kUndecided,
  };

  std::string name;
  std::string rule;
  Outcome outcome = Outcome::kUndecided;
  Cell verdict;
  std::string remark;
  std::vector<Diagram> diagrams;
};

// A row of the table of assumptions.
struct AssumptionRow {
  std::string name;
  Cell standing;  // "stated", "dropped".
  std::string meaning;
};

struct RunSection {
  std::string label;  // Unique in the document.
  std::string model;
  std::string incomplete;
  std::vector<PropertySection> properties;
  std::vector<Fact> facts;
  std::vector<AssumptionRow> assumptions;
  std::vector<Diagram> other_diagrams;  // Traces that break nothing.
};

// The user's own files that a model's traces need.
struct Attachment {
  struct File {
    std::string name;
    Lines text;
  };

  std::string model;        // As in RunSection.
  std::vector<File> files;  // For display.
  Lines unpack;             // A command that writes them, byte for byte.
};

struct DocumentTable {
  struct Entry {
    Cell cell;
    std::string link;  // A diagram's id, or empty.
  };
  struct Line {
    bool minor = false;  // A detail of the line above.
    std::vector<Entry> entries;
  };

  std::string title;
  std::vector<std::string> heading;
  std::vector<Line> lines;
};

struct DiffRow {
  enum class Coverage : uint8_t {
    kNone,  // A line of context.
    kSearched,
    kSampled,
    kNeverRan,
    kPending,  // The review has not finished.
    kNotCode,
    kNotCompiled,
  };

  std::string text;  // With its sign.
  int line = 0;      // As in a DiffLine.
  Coverage coverage = Coverage::kNone;
  std::vector<std::string> traces;  // The ids of diagrams that point at it.
};

struct ShownHunk {
  std::string file;
  std::string heading;
  std::vector<DiffRow> rows;
};

struct ShownPatch {
  std::string subject;
  std::string author;
  std::string date;
  std::vector<ShownHunk> hunks;
};

struct Document {
  struct Point {
    double seconds = 0;
    double coverage = 0;
  };

  std::string command;
  std::string title;
  std::string summary;  // Of the model.
  Cell conclusion;
  bool finished = false;
  int exit_code = 0;  // If it has finished.
  std::string error;
  std::vector<RunSection> runs;
  std::vector<DocumentTable> tables;
  std::vector<Attachment> attachments;
  std::vector<Point> coverage;  // Of a campaign, over time.
  Lines text;                   // What the command printed.

  // The rest is for a review. Its first run is about coverage, and no model.
  std::vector<ShownPatch> patches;
  std::vector<SourceLink> unreached;   // Changed lines, in order.
  std::vector<SourceLink> uncompiled;  // Changed files.
};

}  // namespace cq

#endif  // CQCHECK_REPORTS_DOCUMENT_DOCUMENT_H_
