// Presents a model that was written with the kit through the engines'
// interface.

#ifndef CQCHECK_CORE_RUNTIME_KIT_MODEL_H_
#define CQCHECK_CORE_RUNTIME_KIT_MODEL_H_

#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "core/kit/abi.h"
#include "core/kit/export.h"
#include "core/runtime/instance.h"
#include "core/system.h"

namespace cq {

// Finds a profile's factory, which must stay valid until the program ends.
using FactoryFinder = std::function<absl::StatusOr<abi::Factory>(Profile)>;

// `tested` is as System::reductions_are_tested().
std::unique_ptr<Model> NewKitModel(std::string name, FactoryFinder find,
                                   bool tested = false);

// A copy of the model's own code, for an expander that is defined above this
// folder, as the symbolic one is.
absl::StatusOr<std::unique_ptr<Instance>> NewKitInstance(const System& system);

// For a model class that is compiled into this program, as in a test. Its one
// profile stands in for all.
template <typename Class>
std::unique_ptr<Model> NewKitModel(std::string name) {
  return NewKitModel(std::move(name),
                     [](Profile /*profile*/) { return &NewProgram<Class>; });
}

}  // namespace cq

#endif  // CQCHECK_CORE_RUNTIME_KIT_MODEL_H_
