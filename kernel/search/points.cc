#include "kernel/search/points.h"

#include <algorithm>

#include "kernel/run/machine.h"

namespace cq::kernel {

// Two chains of calls with one hash would only share what is learnt about them.
uint32_t Points::Of(int thread, bool commits) {
  const Frame& frame = *Machine::memory().frame(thread);
  const uint64_t callers = HashOfCallers({frame.pc, frame.rbp}) + commits;
  if (const auto known = by_callers_.find(callers);
      known != by_callers_.end()) {
    return known->second;
  }
  gate_.NoteChange();
  return by_callers_[callers] =
             Add(frame, Machine::SiteOfThread(thread), commits);
}

uint32_t Points::Add(const Frame& frame, Site site, bool commits) {
  const Place* place = &PlaceAt(*program_.image, site);
  const auto [entry, added] =
      by_place_.try_emplace({2 * frame.pc + commits, place}, points_.size());
  if (added) {
    const bool spins = frame.trap == CQ_TRAP_POINT && frame.c != 0;
    const ConflictLevel level =
        spins || (!merges_primitives_ && !IsAccess(frame))
            ? std::max(of_new_points, ConflictLevel::kRacing)
            : of_new_points;
    points_.push_back({.level = level,
                       .learnt = level,
                       .place = place,
                       .field = FieldAt(*program_.image, site)});
  }
  return entry->second;
}

void Points::Raise(uint32_t number, ConflictLevel level) {
  Point& point = points_[number];
  if (level <= point.learnt) {
    return;
  }
  gate_.NoteChange();
  point.learnt = level;
  if (level == ConflictLevel::kShared && !point.has_run_as_local) {
    point.level = level;
  } else {
    ++lesson_count_;
  }
}

void Points::Adopt() {
  for (Point& point : points_) {
    point.level = point.learnt;
    point.has_run_as_local = false;
  }
  lesson_count_ = 0;
}

void Points::Forget() {
  by_callers_.clear();
  by_place_.clear();
  points_.clear();
  lesson_count_ = 0;
}

}  // namespace cq::kernel
