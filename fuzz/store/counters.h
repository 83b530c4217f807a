// Named counters. Workers count by index; a campaign's folder keeps the names,
// which outlive edits to the model.

#ifndef CQCHECK_FUZZ_STORE_COUNTERS_H_
#define CQCHECK_FUZZ_STORE_COUNTERS_H_

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace cq {

using Totals = std::map<std::string, uint64_t>;

class Counters {
 public:
  // Equal names share a counter. One named "peak ..." is a maximum, not a sum.
  int Declare(const std::string& name) {
    const auto index = std::ranges::find(names_, name) - names_.begin();
    if (index == std::ssize(names_)) {
      names_.push_back(name);
      counts_.push_back(0);
    }
    return static_cast<int>(index);
  }

  uint64_t& operator[](int index) { return counts_[index]; }

  // The counts since the last call, for AddTo() in another process.
  std::string Take() {
    const std::string bytes(reinterpret_cast<const char*>(counts_.data()),
                            counts_.size() * sizeof(uint64_t));
    std::ranges::fill(counts_, 0);
    return bytes;
  }

  void AddTo(Totals& totals, std::string_view taken) const {
    for (size_t i = 0; i < names_.size() && taken.size() >= 8; ++i) {
      uint64_t count = 0;
      std::memcpy(&count, taken.data(), sizeof(count));
      taken.remove_prefix(sizeof(count));
      uint64_t& total = totals[names_[i]];
      total = names_[i].starts_with("peak ") ? std::max(total, count)
                                             : total + count;
    }
  }

 private:
  std::vector<std::string> names_;
  std::vector<uint64_t> counts_;
};

}  // namespace cq

#endif  // CQCHECK_FUZZ_STORE_COUNTERS_H_
