#include "review/other_parameters.h"

#include <set>
#include <string>
#include <utility>

#include "support/status_macros.h"

namespace cq {
namespace {

class IgnoringModel final : public Model {
 public:
  IgnoringModel(std::unique_ptr<Model> model, std::set<std::string> ignored)
      : model_(std::move(model)), ignored_(std::move(ignored)) {}

  const std::string& name() const override { return model_->name(); }
  std::string digest() const override { return model_->digest(); }
  absl::StatusOr<std::unique_ptr<System>> Instantiate(
      Profile profile, const Settings& settings,
      Purpose purpose) const override {
    Settings known = settings;
    std::erase_if(known.set, [&](const NamedValue& one) {
      return ignored_.contains(one.name);
    });
    return model_->Instantiate(profile, known, purpose);
  }

 private:
  const std::unique_ptr<Model> model_;
  const std::set<std::string> ignored_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Model>> IgnoringParametersOf(
    const Model& other, std::unique_ptr<Model> model) {
  CQ_ASSIGN_OR_RETURN(const std::unique_ptr<System> theirs,
                      other.Instantiate(Profile::kWide, {}, Purpose::kCheck));
  CQ_ASSIGN_OR_RETURN(const std::unique_ptr<System> own,
                      model->Instantiate(Profile::kWide, {}, Purpose::kCheck));
  std::set<std::string> ignored;
  for (const ParameterInfo& parameter : theirs->description().parameters) {
    if (IndexOf(own->description().parameters, parameter.name) < 0) {
      ignored.insert(parameter.name);
    }
  }
  return std::make_unique<IgnoringModel>(std::move(model), std::move(ignored));
}

}  // namespace cq
