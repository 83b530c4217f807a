// Flattens a model's declared fields into a list of named scalars.

#ifndef CQCHECK_CORE_RUNTIME_FIELD_LIST_H_
#define CQCHECK_CORE_RUNTIME_FIELD_LIST_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/kit/abi.h"
#include "core/runtime/instance.h"

namespace cq {

struct FlatField {
  std::string path;
  size_t offset = 0;  // From the start of the model object.
  uint64_t value = 0;
  abi::Field declared = {};
};

// Every slot, in use or not. Refuses a model that forgets or repeats a field.
absl::StatusOr<std::vector<FlatField>> ListLayout(Instance& instance);

// The fields that hold something now. Refuses one that is out of range.
absl::StatusOr<std::vector<FlatField>> ListContents(Instance& instance);

// The values of ListContents(), as bytes, without the cost of the names.
absl::StatusOr<std::string> ContentBytes(Instance& instance);

// "the field PATH is VALUE, but its range is 0 to MAX".
std::string OutOfRange(const FlatField& field, uint64_t value);

}  // namespace cq

#endif  // CQCHECK_CORE_RUNTIME_FIELD_LIST_H_
