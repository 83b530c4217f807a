// For tests: a ring against std::deque, in whichever profile includes this.

#ifndef CQCHECK_CORE_KIT_RING_TESTING_H_
#define CQCHECK_CORE_KIT_RING_TESTING_H_

#include <algorithm>
#include <deque>
#include <random>

#include "core/kit/profile.h"
#include "core/kit/ring.h"

namespace cq {
inline namespace CQCHECK_PROFILE {

// Returns how many of `operations` random ones left the two alike.
template <int kCapacity>
int OperationsLikeADeque(int operations) {
  std::mt19937 random(kCapacity);
  Ring<int, kCapacity> ring;
  std::deque<int> deque;
  for (int done = 0; done < operations; ++done) {
    const int size = static_cast<int>(deque.size());
    const auto draw = random() % 1000;
    bool alike = true;
    if (draw == 0 && size == kCapacity) {
      ring.Clear();
      deque.clear();
    } else if (size == 0 || (size < kCapacity && draw < 600)) {
      ring.PushBack(done);
      deque.push_back(done);
      alike = ring.back() == done && ring.Find(done) == size;
    } else if (draw % 4 != 0) {
      alike = ring.PopFront() == deque.front() && ring.Find(deque.front()) < 0;
      deque.pop_front();
    } else {
      const int index = static_cast<int>(random() % size);
      ring.Erase(index);
      deque.erase(deque.begin() + index);
    }
    std::deque<int> entries;
    for (const int entry : ring) {
      entries.push_back(entry);
    }
    if (!alike || entries != deque) {
      return done;
    }
  }
  return operations;
}

}  // namespace CQCHECK_PROFILE
}  // namespace cq

#endif  // CQCHECK_CORE_KIT_RING_TESTING_H_
