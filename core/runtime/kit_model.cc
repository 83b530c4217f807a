#include "core/runtime/kit_model.h"

#include <dlfcn.h>

#include "core/runtime/instance.h"
#include "core/runtime/kit_expander.h"
#include "core/runtime/kit_runner.h"
#include "core/runtime/kit_stepper.h"
#include "support/status_macros.h"

namespace cq {
namespace {

class KitSystem final : public System {
 public:
  KitSystem(abi::Factory factory, Description description,
            Configuration configuration, bool tested)
      : factory_(factory),
        description_(std::move(description)),
        configuration_(std::move(configuration)),
        tested_(tested) {}

  const Description& description() const override { return description_; }
  const Configuration& configuration() const override { return configuration_; }

  absl::StatusOr<std::unique_ptr<Expander>> NewExpander(
      const ExpanderOptions& options) const override {
    CQ_ASSIGN_OR_RETURN(std::unique_ptr<Instance> instance, NewInstance());
    CQ_ASSIGN_OR_RETURN(std::unique_ptr<Runner> runner, NewRunner());
    return NewKitExpander(std::move(instance), std::move(runner), options);
  }

  absl::StatusOr<std::unique_ptr<Runner>> NewRunner() const override {
    CQ_ASSIGN_OR_RETURN(std::unique_ptr<Instance> instance, NewInstance());
    return NewKitRunner(std::move(instance));
  }

  absl::StatusOr<std::unique_ptr<Stepper>> NewStepper() const override {
    CQ_ASSIGN_OR_RETURN(std::unique_ptr<Instance> instance, NewInstance());
    return NewKitStepper(std::move(instance));
  }

  absl::StatusOr<std::unique_ptr<Instance>> NewInstance() const {
    return Instance::Create(factory_, &configuration_);
  }

  bool reductions_are_tested() const override { return tested_; }

  std::string code_file() const override {
    Dl_info info = {};
    return dladdr(reinterpret_cast<void*>(factory_), &info) != 0
               ? info.dli_fname
               : "";
  }

 private:
  abi::Factory factory_;
  Description description_;
  Configuration configuration_;
  bool tested_;
};

class KitModel final : public Model {
 public:
  KitModel(std::string name, FactoryFinder find, bool tested)
      : name_(std::move(name)), find_(std::move(find)), tested_(tested) {}

  const std::string& name() const override { return name_; }

  absl::StatusOr<std::unique_ptr<System>> Instantiate(
      Profile profile, const Settings& settings,
      Purpose purpose) const override {
    CQ_ASSIGN_OR_RETURN(const abi::Factory factory, find_(profile));
    // A model declares its settings by being constructed, so it is constructed
    // once to learn them and again with their values.
    CQ_ASSIGN_OR_RETURN(const std::unique_ptr<Instance> defaults,
                        Instance::Create(factory, nullptr));
    CQ_ASSIGN_OR_RETURN(Configuration configuration,
                        Configure(defaults->description(), settings, purpose));
    CQ_ASSIGN_OR_RETURN(const std::unique_ptr<Instance> configured,
                        Instance::Create(factory, &configuration));
    if (NamesOf(defaults->description().parameters) !=
        NamesOf(configured->description().parameters)) {
      return BrokenModel("its parameters differ between configurations");
    }
    return std::make_unique<KitSystem>(factory, configured->description(),
                                       std::move(configuration), tested_);
  }

 private:
  std::string name_;
  FactoryFinder find_;
  bool tested_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Instance>> NewKitInstance(const System& system) {
  const auto* kit = dynamic_cast<const KitSystem*>(&system);
  if (kit == nullptr) {
    return absl::InvalidArgumentError("the model is not written with the kit");
  }
  return kit->NewInstance();
}

std::unique_ptr<Model> NewKitModel(std::string name, FactoryFinder find,
                                   bool tested) {
  return std::make_unique<KitModel>(std::move(name), std::move(find), tested);
}

}  // namespace cq
