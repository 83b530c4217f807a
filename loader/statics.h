// Finds what a compiled model file could remember outside its state: its
// variables, for the kit to watch, and library calls with hidden state.

#ifndef CQCHECK_LOADER_STATICS_H_
#define CQCHECK_LOADER_STATICS_H_

#include <filesystem>

#include "absl/status/status.h"

namespace cq {

// `library` is the handle of `object`. A variable that cannot be watched, or a
// source of random numbers or of the time, is a broken model.
absl::Status WatchStatics(const std::filesystem::path& object, void* library);

}  // namespace cq

#endif  // CQCHECK_LOADER_STATICS_H_
