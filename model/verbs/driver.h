// The one header of a driver model. It puts the driver between the supplied
// consumer and the supplied device, and has the completion contract judge it.
//
//   struct State {
//     bool in_error = false;
//     void Fields(cq::Fields& fields, const verbs::Options& options) const {
//       fields.Add("in_error", in_error);
//     }
//   };
//
//   class MyDriver : public verbs::Driver<State> {
//     bool req_notify_cq(int cq) override { ... state.in_error ... }
//   };
//
//   CQCHECK_MODEL(MyDriver)
//
// default_driver.h has the functions to override and those to call, device.h
// the device, and setup.h what the constructor takes.

#ifndef CQCHECK_MODEL_VERBS_DRIVER_H_
#define CQCHECK_MODEL_VERBS_DRIVER_H_

// IWYU pragma: begin_exports
#include "core/kit.h"
#include "model/verbs/default_driver.h"
#include "model/verbs/device.h"
#include "model/verbs/options.h"
#include "model/verbs/provider.h"
#include "model/verbs/setup.h"
#include "properties/contract.h"
// IWYU pragma: end_exports

namespace verbs {

// For a driver that needs no more than the default driver's queues.
struct NoState {
  void Fields(cq::Fields& /*fields*/, const Options& /*options*/) const {}
};

// A base of its own, so that the state exists before the parts that use it.
template <typename State>
struct StateOfModel {
  struct Whole : State {
    SuppliedState supplied;
  } state{};
};

template <typename State = NoState>
class Driver : public StateOfModel<State>, public DefaultDriver {
 public:
  using StateOfModel<State>::state;

  explicit Driver(const Setup& setup = {})
      : DefaultDriver(state.supplied, setup) {}

  // These four are final because a model that hid one would lose the consumer,
  // the device or the contract, and pass.
  virtual void Fields(cq::Fields& fields) const final {
    fields.Add("driver", static_cast<const State&>(state), options);
    fields.Add("verbs", state.supplied, config_);
  }

  virtual void Actions(cq::Actions& actions) final {
    consumer_.Actions(actions);
    DriverActions(actions);
    hw.Actions(actions);
  }

  virtual void Observe() final {
    consumer_.Observe();
    for (int qp = 0; qp < options.qps; ++qp) {
      const bool in_err =
          state.supplied.consumer.qps[qp].state == cq::QpState::kErr;
      stops_in_err_.PendingIf(in_err && hw.HasWork(qp));
    }
    DriverObserve();
  }

  virtual void Reduce() final { DriverReduce(); }

  // Tells the kit whether the model overrides DriverReduce(). Only the default
  // version clears the flag.
  bool OverridesReduce() {
    return cq::Peek([&] {
      bool overrides = true;
      overrides_reduce_ = &overrides;
      DriverReduce();
      return overrides;
    });
  }

 protected:
  ~Driver() = default;

 private:
  // The contract asks for flushes only once a queue has stopped, so a driver
  // that ignored a modify to ERR would otherwise pass.
  const cq::Duty stops_in_err_{
      contract.property(cq::Rule::kEventuallyCompletes),
      "a QP in ERR is never stopped"};
};

}  // namespace verbs

#endif  // CQCHECK_MODEL_VERBS_DRIVER_H_
