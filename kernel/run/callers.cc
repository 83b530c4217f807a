#include "kernel/run/callers.h"

#include <algorithm>

#include "kernel/run/memory.h"

namespace cq::kernel {

Callers CallersAt(const Image& image, Site site, size_t most) {
  static const Place nowhere{.function = "unknown"};
  const auto& places = image.places;
  const Place* innermost = nullptr;
  Callers callers;
  for (;;) {
    if (const auto next = places.lower_bound(site.pc); next != places.begin()) {
      for (const Place& place : std::prev(next)->second) {
        innermost = innermost != nullptr ? innermost : &place;
        if (place.shown) {
          callers.push_back(&place);
        }
      }
    }
    if (callers.size() >= most || !Memory::IsOnStack(site.rbp)) {
      break;
    }
    const uint64_t* saved = At<uint64_t>(site.rbp);
    site = {saved[1], saved[0] > site.rbp ? saved[0] : 0};
  }
  if (callers.empty()) {
    callers.push_back(innermost != nullptr ? innermost : &nowhere);
  }
  callers.resize(std::min(callers.size(), most));
  return callers;
}

}  // namespace cq::kernel
