// For tests and benchmarks: the model in planted.cc.

#ifndef CQCHECK_FUZZ_TESTING_PLANTED_H_
#define CQCHECK_FUZZ_TESTING_PLANTED_H_

#include <memory>
#include <string>

#include "core/configuration.h"
#include "core/system.h"
#include "loader/loader.h"

namespace cq {

inline std::unique_ptr<Model> LoadPlanted() {
  return Loader(CQCHECK_BUILD_DIR "/fuzz/models").Load("planted").value();
}

inline Settings WithBug(const std::string& bug) {
  return {.set = {{"bug", bug}}};
}

}  // namespace cq

#endif  // CQCHECK_FUZZ_TESTING_PLANTED_H_
