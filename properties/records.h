// Finding, adding and forgetting the records of one work queue.
//
// Records lie in posting order. Most are numbered by their place, so a closed
// one stays as a blank while an older one is open. One lost request could hold
// blanks for ever, so a long stretch is compacted. Its open records become
// stragglers, whose numbers are stored explicitly.

#ifndef CQCHECK_PROPERTIES_RECORDS_H_
#define CQCHECK_PROPERTIES_RECORDS_H_

#include <cstdint>

#include "properties/events.h"
#include "properties/ledger.h"

namespace cq::records {

template <typename Storage>
uint64_t NextNumber(const QueueRecord<Storage>& queue) {
  return uint64_t{queue.first} + queue.requests.size() -
         queue.stragglers.size();
}

template <typename Storage>
uint64_t NumberAt(const QueueRecord<Storage>& queue, int place) {
  const int stragglers = queue.stragglers.size();
  return place < stragglers ? uint64_t{queue.stragglers[place]}
                            : uint64_t{queue.first} + (place - stragglers);
}

// The place of an open request's record, or -1.
template <typename Storage>
int PlaceOf(const QueueRecord<Storage>& queue, uint64_t number) {
  const int stragglers = queue.stragglers.size();
  const uint64_t offset = number - queue.first;
  int place = 0;
  if (offset < static_cast<uint64_t>(queue.requests.size() - stragglers)) {
    place = stragglers + static_cast<int>(offset);
  } else {
    while (place < stragglers && queue.stragglers[place] != number) {
      ++place;
    }
    if (place == stragglers) {
      return -1;
    }
  }
  return queue.requests[place].open ? place : -1;
}

// Drops the blanks at the front.
template <typename Storage>
void Trim(QueueRecord<Storage>& queue) {
  while (!queue.requests.empty() && !queue.requests.front().open) {
    queue.requests.PopFront();
    if (queue.stragglers.empty()) {
      ++queue.first;
    } else {
      queue.stragglers.PopFront();
    }
  }
}

// Drops the blanks among the first `count` records.
template <typename Storage>
[[gnu::noinline]] void Squeeze(QueueRecord<Storage>& queue, int count) {
  int open = 0;
  for (int place = 0; place < count; ++place) {
    open += queue.requests[place].open ? 1 : 0;
  }
  if (open > Storage::kMaxStragglers) {
    return;
  }
  const int stragglers = queue.stragglers.size();
  for (int place = 0; place < count; ++place) {
    auto number = queue.first;
    if (place < stragglers) {
      number = queue.stragglers.front();
      queue.stragglers.PopFront();
    } else {
      ++queue.first;
    }
    if (queue.requests[place].open) {
      queue.stragglers.PushBack(number);
    }
  }
  int blanks = count;
  for (int place = count - 1; place >= 0; --place) {
    if (queue.requests[place].open) {
      queue.requests[--blanks] = queue.requests[place];
    }
  }
  for (; blanks > 0; --blanks) {
    queue.requests.PopFront();
  }
}

// Forgets a request. Places change.
template <typename Storage>
void Close(QueueRecord<Storage>& queue, int place) {
  queue.requests[place] = {};
  if (place - queue.stragglers.size() >= kLongestStretch) [[unlikely]] {
    Squeeze(queue, place + 1);
  }
  Trim(queue);
}

// Whether the request is fenced behind one that the driver still has and, if
// `unfinished`, that the device is still running.
template <typename Storage>
bool WaitsForEarlier(const QueueRecord<Storage>& queue, int place,
                     bool unfinished = false) {
  const Lanes lanes = queue.requests[place].fenced_behind;
  for (int i = lanes == 0 ? -1 : place - 1; i >= 0; --i) {
    const RequestRecord& earlier = queue.requests[i];
    if (earlier.open && !earlier.handed_back() && !earlier.released &&
        (lanes >> earlier.lane & 1) != 0 &&
        (!unfinished || earlier.fate == Fate::kRunning)) {
      return true;
    }
  }
  return false;
}

}  // namespace cq::records

#endif  // CQCHECK_PROPERTIES_RECORDS_H_
