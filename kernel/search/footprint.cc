#include "kernel/search/footprint.h"

#include <algorithm>
#include <cstring>

namespace cq::kernel {

void SortEntries(std::vector<FootprintEntry>& entries) {
  const auto compare = [](const FootprintEntry& one,
                          const FootprintEntry& other) {
    return std::memcmp(&one, &other, sizeof(one));
  };
  std::ranges::sort(entries, [&](const auto& one, const auto& other) {
    return one.address != other.address ? one.address < other.address
                                        : compare(one, other) < 0;
  });
  const auto repeats =
      std::ranges::unique(entries, [&](const auto& one, const auto& other) {
        return compare(one, other) == 0;
      });
  entries.erase(repeats.begin(), repeats.end());
}

}  // namespace cq::kernel
