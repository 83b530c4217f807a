#include "kernel/run/callers.h"

#include <algorithm>
#include <array>
#include <span>

#include "kernel/run/memory.h"

namespace cq::kernel {
namespace {

// The site of the call that led to `site`'s function; false at the outermost.
bool GoToCaller(Site& site) {
  if (!Memory::IsOnStack(site.rbp)) {
    return false;
  }
  const uint64_t* saved = At<uint64_t>(site.rbp);
  site = {saved[1], saved[0] > site.rbp ? saved[0] : 0};
  return true;
}

std::span<const Place> PlacesAt(const Image& image, Site site) {
  const auto next = image.places.lower_bound(site.pc);
  return next != image.places.begin() ? std::prev(next)->second
                                      : std::span<const Place>();
}

// The fields that such code uses belong to a lock, a list or an atomic_t.
bool IsGeneric(const Place& place) {
  return std::ranges::any_of(
      std::array{"include/linux/", "include/asm", "arch/", "kernel/guest/"},
      [&](const char* start) { return place.file.starts_with(start); });
}

}  // namespace

Callers CallersAt(const Image& image, Site site, size_t most) {
  static const Place nowhere{.function = "unknown"};
  const Place* innermost = nullptr;
  Callers callers;
  do {
    for (const Place& place : PlacesAt(image, site)) {
      innermost = innermost != nullptr ? innermost : &place;
      if (place.shown) {
        callers.push_back(&place);
      }
    }
  } while (callers.size() < most && GoToCaller(site));
  if (callers.empty()) {
    callers.push_back(innermost != nullptr ? innermost : &nowhere);
  }
  callers.resize(std::min(callers.size(), most));
  return callers;
}

const Place& InnermostCallers::At(Site site) {
  Site caller = site;
  do {
    const auto [entry, is_new] = shown_.try_emplace(caller.pc);
    if (is_new) {
      const std::span<const Place> places = PlacesAt(image_, caller);
      const auto shown = std::ranges::find_if(places, &Place::shown);
      entry->second = shown != places.end() ? &*shown : nullptr;
    }
    if (entry->second != nullptr) {
      return *entry->second;
    }
  } while (GoToCaller(caller));
  return *CallersAt(image_, site, 1).front();
}

std::string FieldAt(const Image& image, Site site) {
  do {
    for (const Place& place : PlacesAt(image, site)) {
      if (place.shown || (!place.field.empty() && !IsGeneric(place))) {
        return place.field;
      }
    }
  } while (GoToCaller(site));
  return "";
}

uint64_t CallFromTree(const Image& image, Site site) {
  do {
    for (const Place& place : PlacesAt(image, site)) {
      // The tree's own headers have relative paths, unlike a harness's.
      const bool is_harness = place.file.starts_with("/") ||
                              place.file.starts_with("kernel/harnesses/");
      if ((place.file.ends_with(".c") || is_harness) &&
          !place.file.starts_with("kernel/guest/primitives/") &&
          !place.file.starts_with("kernel/guest/device/")) {
        const auto is_there = [&](const auto& function) {
          return function.file == place.file;
        };
        return std::ranges::any_of(image.functions, is_there) ? site.pc : 0;
      }
    }
  } while (GoToCaller(site));
  return 0;
}

uint64_t HashOfCallers(Site site) {
  uint64_t hash = 0;
  do {
    hash = (hash ^ hash >> 29 ^ site.pc) * 0x9e3779b97f4a7c15;
  } while (GoToCaller(site));
  return hash;
}

}  // namespace cq::kernel
