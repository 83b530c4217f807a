// cqcheck list, and cqcheck describe MODEL: what there is to check.

#include "cli/command.h"
#include "cli/options.h"
#include "loader/loader.h"

namespace cq {
namespace {

absl::StatusOr<ModelCard> CardOf(Session& session, const std::string& name,
                                 const SettingsOptions& options,
                                 const KernelOptions& kernel = {}) {
  CQ_ASSIGN_OR_RETURN(const std::unique_ptr<Model> model,
                      session.Load(name, kernel));
  CQ_ASSIGN_OR_RETURN(const Settings settings, options.Resolve(*model));
  CQ_ASSIGN_OR_RETURN(
      const std::unique_ptr<System> compact,
      model->Instantiate(Profile::kCompact, {}, Purpose::kCheck));
  CQ_ASSIGN_OR_RETURN(
      const std::unique_ptr<System> wide,
      model->Instantiate(Profile::kWide, settings, Purpose::kCheck));
  ModelCard card{model->name(), wide->description(), wide->configuration(),
                 compact->description().parameters};
  if (NamesOf(card.compact_parameters) !=
      NamesOf(card.description.parameters)) {
    return absl::InternalError(name +
                               " declares other parameters in each profile");
  }
  return card;
}

// Looking at models leaves no folder behind, unless one was asked for.
void KeepResultIfAsked(Session& session) {
  if (!session.options().out.empty()) {
    session.KeepResult();
  }
}

class ListCommand final : public Command {
 public:
  void Declare(Arguments& /*arguments*/) override {}

  absl::StatusOr<Report> Run(Session& session) override {
    KeepResultIfAsked(session);
    std::vector<ModelCard> cards;
    for (const std::string& name : Loader().Names()) {
      absl::StatusOr<ModelCard> card = CardOf(session, name, {});
      session.Fail(card.status());
      if (card.ok()) {
        cards.push_back(*std::move(card));
      }
    }
    if (cards.empty()) {
      return absl::InvalidArgumentError("no built-in model was found");
    }
    return ReportOf(session.NewPage(), cards);
  }
};

class DescribeCommand final : public Command {
 public:
  void Declare(Arguments& arguments) override {
    arguments.Operand("MODEL", "The model to describe", model_);
    settings_.Declare(arguments);
    kernel_.Declare(arguments);
  }

  absl::StatusOr<Report> Run(Session& session) override {
    KeepResultIfAsked(session);
    CQ_ASSIGN_OR_RETURN(const ModelCard card,
                        CardOf(session, model_, settings_, kernel_));
    return ReportOf(session.NewPage(), card);
  }

 private:
  std::string model_;
  SettingsOptions settings_;
  KernelOptions kernel_;
};

}  // namespace

std::unique_ptr<Command> NewListCommand() {
  return std::make_unique<ListCommand>();
}

std::unique_ptr<Command> NewDescribeCommand() {
  return std::make_unique<DescribeCommand>();
}

}  // namespace cq
