#include "reports/text/trace_text.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace cq {
namespace {

constexpr int kWidestLane = 16;
// The width that is kept for the steps of the last actor.
constexpr int kLastLaneColumns = 30;

class Lanes {
 public:
  Lanes(Page& page, std::vector<std::string> actors, size_t steps)
      : page_(page),
        actors_(std::move(actors)),
        margin_(static_cast<int>(std::to_string(steps).size()) + 3),
        room_(kPageColumns - kLastLaneColumns - margin_),
        width_(
            std::clamp<int>(room_ / std::max<int>(std::ssize(actors_) - 1, 1),
                            2, kWidestLane)) {}

  // The actors' names on one line or, if they are too long, on a line each.
  void WriteHeading() {
    std::string heading;
    bool fits = true;
    for (int lane = 0; lane < std::ssize(actors_); ++lane) {
      fits &= std::ssize(heading) < Start(lane);
      heading.resize(Start(lane), ' ');
      heading += Printable(actors_[lane]);
    }
    if (fits && heading.size() <= kPageColumns) {
      page_.Line(heading);
    } else {
      for (int lane = 0; lane < std::ssize(actors_); ++lane) {
        Write(lane, "", "", actors_[lane], /*lifelines=*/lane);
      }
    }
    Write(0, "", "", "|");
  }

  void WriteStep(uint64_t number, const NarratedStep& step) {
    const int lane = LaneOf(step);
    Write(lane, std::to_string(number), "",
          step.title.empty() ? StepText(step.step) : step.title);
    for (const std::string& note : step.notes) {
      Write(lane, "", "  - ", note);
    }
  }

  void WriteMark(const NarratedStep& step, const std::string& text) {
    Write(LaneOf(step), "", "  ! ", text);
  }

  // A line across all the lanes.
  void WriteBanner(const std::string& text) {
    page_.Paragraph("== " + text + " ==", margin_, margin_ + 3);
  }

 private:
  int Start(int lane) const { return margin_ + std::min(lane * width_, room_); }

  int LaneOf(const NarratedStep& step) const {
    return std::ranges::find(actors_, step.actor) - actors_.begin();
  }

  void Write(int lane, std::string number, std::string bullet,
             const std::string& text, size_t lifelines = SIZE_MAX) {
    const int room = kPageColumns - Start(lane);
    for (const std::string& part : Wrap(text, room - std::ssize(bullet),
                                        room - 4, kPageColumns - margin_ - 4)) {
      // A word that is too long for its lane starts further left.
      const int start = std::min<int>(
          Start(lane), kPageColumns - std::ssize(bullet) - std::ssize(part));
      std::string line(margin_ - 2 - number.size(), ' ');
      line += std::exchange(number, "");
      line.resize(kPageColumns, ' ');
      // Lifelines to the right of notes would read as part of their text.
      const int end = bullet.empty() ? start + std::ssize(part) : kPageColumns;
      const std::string words = std::exchange(bullet, "    ") + part;
      for (int other = 0;
           std::cmp_less(other, std::min(lifelines, actors_.size())); ++other) {
        if (Start(other) + 1 < start || Start(other) > end) {
          line[Start(other)] = '|';
        }
      }
      page_.Line(line.replace(start, words.size(), words));
    }
  }

  Page& page_;
  const std::vector<std::string> actors_;
  const int margin_;
  const int room_;
  const int width_;
};

std::string SubjectOf(const std::string& model, const Settings& settings) {
  return settings.variant.empty() ? model : model + " " + settings.variant;
}

}  // namespace

std::vector<std::string> ActorsOf(const NarratedTrace& narrated) {
  std::vector<std::string> actors;
  for (const NarratedStep& step : narrated.steps) {
    if (std::ranges::find(actors, step.actor) == actors.end()) {
      actors.push_back(step.actor);
    }
  }
  std::ranges::sort(actors, {}, [&](const std::string& actor) {
    return std::pair(std::ranges::find(narrated.actors, actor), actor);
  });
  return actors;
}

std::vector<Step> StepsOf(const NarratedTrace& narrated) {
  std::vector<Step> steps;
  steps.reserve(narrated.steps.size());
  for (const NarratedStep& one : narrated.steps) {
    steps.push_back(one.step);
  }
  return steps;
}

void WriteNarratedTrace(Page& page, const NarratedTrace& narrated,
                        std::optional<int> loop_start,
                        const std::vector<const Finding*>& findings) {
  const int count = static_cast<int>(narrated.steps.size());
  Lanes lanes(page, ActorsOf(narrated), count);
  if (count == 0) {
    lanes.WriteBanner("in the initial state");
  } else {
    lanes.WriteHeading();
  }
  for (int i = 0; i < count; ++i) {
    if (loop_start == i) {
      lanes.WriteBanner("the loop starts here");
    }
    lanes.WriteStep(i + 1, narrated.steps[i]);
    for (const Finding* finding : findings) {
      if (!finding->trace.loop_start &&
          std::ssize(finding->trace.steps) == i + 1) {
        lanes.WriteMark(narrated.steps[i], "breaks " + finding->cause.property);
      }
    }
  }
  if (loop_start == count) {
    lanes.WriteBanner("stuck: nothing that must happen changes anything");
  } else if (loop_start && loop_start < count) {
    lanes.WriteBanner(
        absl::StrCat("back to step ", *loop_start + 1, ", for ever"));
  }
}

void WriteExcerpt(Page& page, const NarratedTrace& narrated,
                  const std::vector<uint64_t>& lines,
                  const std::string& property) {
  Lanes lanes(page, ActorsOf(narrated), lines.back());
  lanes.WriteHeading();
  for (size_t i = 0; i < lines.size(); ++i) {
    lanes.WriteStep(lines[i], narrated.steps[i]);
  }
  lanes.WriteMark(narrated.steps.back(), "breaks " + property);
}

void WriteBrokenRule(Page& page, const Result& result, const Finding& finding) {
  std::string cause = "Cause: " + CauseText(finding.cause);
  if (!finding.location.file.empty()) {
    absl::StrAppend(&cause, ", at ", finding.location.file, ":",
                    finding.location.line);
  }
  page.Paragraph(cause);
  const PropertyResult* property = FindProperty(result, finding.cause.property);
  page.Paragraph(absl::StrCat("Broken rule (", finding.cause.property, "): ",
                              property != nullptr ? property->info.rule : ""));
  if (finding.needs_dropped) {
    page.Paragraph("The cause " + NeededDropsText(finding) + ".");
  }
}

std::string NeededDropsText(const Finding& finding) {
  if (!finding.needs_dropped) {
    return "";
  }
  return (finding.needs_are_proved ? "needs " : "shows with just ") +
         (finding.needs_dropped->empty()
              ? "no assumption"
              : absl::StrJoin(*finding.needs_dropped, " and ")) +
         " dropped";
}

void WriteReproduction(Page& page, const Result& result, const Trace& trace,
                       Attach attach) {
  const std::vector<std::string>& without = trace.settings.without;
  page.Paragraph("Assumptions dropped: " +
                 (without.empty() ? "none" : absl::StrJoin(without, ", ")));
  WriteReproducer(page, trace, result.description.load_options, attach);
}

void WriteTitle(Page& page, const Finding& finding) {
  const Trace& trace = finding.trace;
  page.Gap();
  page.Paragraph(absl::StrCat(SubjectOf(trace.model, trace.settings),
                              " breaks ", finding.cause.property, " in ",
                              Counted(trace.steps.size(), "step"), ":"));
  page.Gap();
}

void WriteFinding(Page& page, const Result& result, const Finding& finding) {
  WriteTitle(page, finding);
  WriteNarratedTrace(page, finding.narrated, finding.trace.loop_start,
                     {&finding});
  page.Gap();
  WriteBrokenRule(page, result, finding);
  WriteReproduction(page, result, finding.trace);
}

std::string Subject(const Result& result) {
  return SubjectOf(result.model, result.configuration.settings);
}

}  // namespace cq
