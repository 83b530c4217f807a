// Follows the renumberings that symmetry makes along one path, so that a step
// of the sorted state can be given the numbers that it has in the real run.

#ifndef CQCHECK_CORE_RUNTIME_ORIGINAL_NUMBERS_H_
#define CQCHECK_CORE_RUNTIME_ORIGINAL_NUMBERS_H_

#include <cstdint>
#include <map>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "core/kit/abi.h"
#include "core/trace.h"

namespace cq {

class OriginalNumbers final : public abi::Renamings {
 public:
  void Renamed(const char* name, std::span<const uint8_t> numbers) override {
    std::vector<int>& real = real_[name];
    if (real.size() != numbers.size()) {
      real.resize(numbers.size());
      std::iota(real.begin(), real.end(), 0);
    }
    const std::vector<int> before = real;
    for (size_t old = 0; old < numbers.size(); ++old) {
      real[numbers[old]] = before[old];
    }
  }

  Step RealStep(Step step) const {
    for (NamedValue& choice : step.choices) {
      const auto real = real_.find(choice.name);
      size_t number = 0;
      if (real != real_.end() && absl::SimpleAtoi(choice.value, &number) &&
          number < real->second.size()) {
        choice.value = absl::StrCat(real->second[number]);
      }
    }
    return step;
  }

 private:
  // For each kind of item, maps an item's current number to its real one.
  std::map<std::string, std::vector<int>> real_;
};

}  // namespace cq

#endif  // CQCHECK_CORE_RUNTIME_ORIGINAL_NUMBERS_H_
