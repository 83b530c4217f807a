// Runs a model's code so that nothing it does wrong can pass for success. An
// exception, a crash or an endless loop becomes an Internal error, and a call
// to exit() becomes exit code 2.
//
//   CQ_RETURN_IF_ERROR(Guarded([&] { program.Observe(); }));
//
// After an error the model's state is garbage, and objects on the abandoned
// stack may have leaked.

#ifndef CQCHECK_CORE_RUNTIME_GUARD_H_
#define CQCHECK_CORE_RUNTIME_GUARD_H_

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/time/time.h"

namespace cq {

absl::Status Guarded(absl::FunctionRef<void()> call);

// While one exists, its thread is not in the model, though the model called it:
// long work is no hang, and a crash is not the model's.
class OutsideModel {
 public:
  OutsideModel();
  OutsideModel(const OutsideModel&) = delete;
  OutsideModel& operator=(const OutsideModel&) = delete;
  ~OutsideModel();

 private:
  void* escape_;
};

// Tells the watchdog that a long guarded call is getting somewhere.
void Heartbeat();

// How much CPU time without a heartbeat counts as an endless loop; 5 seconds
// unless set. Returns the previous limit.
absl::Duration SetHangLimit(absl::Duration limit);

}  // namespace cq

#endif  // CQCHECK_CORE_RUNTIME_GUARD_H_
