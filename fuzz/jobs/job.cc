#include "fuzz/jobs/job.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "support/status_macros.h"

namespace cq {
namespace {

// The estimated cost of replacing a worker.
constexpr std::chrono::duration<double> kRestart{0.5};

}  // namespace

absl::Status Job::Start(const WorkerContext& context, size_t settings,
                        absl::FunctionRef<void(Worker&)> work) {
  stage_ = Stage::kWorking;
  settings_ = settings;
  log_.words()[0] = 0;
  CQ_ASSIGN_OR_RETURN(
      child_, Child::Start([&] {
        Worker worker(
            context, settings,
            FuzzTarget::Create(*context.systems.at(settings), log_.words())
                .value());
        work(worker);
      }));
  return absl::OkStatus();
}

absl::Status Job::Receive(const WorkerContext& context,
                          std::vector<Message>& messages) {
  messages = child_->Receive();
  for (const Message& message : messages) {
    if (TopicOf(message) == FuzzTopic::kStep) {
      NoteStep(message.parts);
    }
  }
  if (child_->ended()) {
    const std::string death = std::exchange(child_, nullptr)->death();
    if (!death.empty()) {
      CQ_RETURN_IF_ERROR(AfterDeath(context, death, messages));
    }
  }
  return absl::OkStatus();
}

void Job::NoteStep(const std::vector<std::string>& parts) {
  trace_.steps.resize(std::stoul(parts.at(0)));
  Step& step = trace_.steps.emplace_back(parts.at(1));
  for (size_t i = 2; i + 1 < parts.size(); i += 2) {
    step.choices.push_back({parts[i], parts[i + 1]});
  }
}

absl::Status Job::AfterDeath(const WorkerContext& context,
                             const std::string& death,
                             std::vector<Message>& messages) {
  if (stage_ == Stage::kWorking) {
    messages.push_back(FuzzMessage(FuzzTopic::kDied, {death}));
    died_ = std::chrono::steady_clock::now();
    moves_ = DecodeMoves(LoggedBytes(log_.words()));
    trace_ = {.model = context.model.name(),
              .settings = context.systems[settings_]->configuration().settings};
    CQ_RETURN_IF_ERROR(Start(context, settings_,
                             [&](Worker& worker) { worker.Retrace(moves_); }));
    stage_ = Stage::kRetracing;
    return absl::OkStatus();
  }
  if (stage_ == Stage::kRetracing) {
    CQ_RETURN_IF_ERROR(Start(context, settings_, [&](Worker& worker) {
      worker.Recheck(trace_).IgnoreError();
    }));
    stage_ = Stage::kRechecking;
    return absl::OkStatus();
  }
  std::string message = "the model is broken: " + death;
  if (!trace_.steps.empty()) {
    const std::string& action = trace_.steps.back().action;
    absl::StrAppend(&message, ", in or after the action ", action);
    const std::chrono::duration<double> cost =
        std::chrono::steady_clock::now() - died_ + kRestart;
    messages.push_back(
        FuzzMessage(FuzzTopic::kSlow, {action, absl::StrCat(cost.count())}));
  }
  messages.push_back(
      FaultMessage(trace_, message, message, /*shrinkable=*/false));
  return absl::OkStatus();
}

}  // namespace cq
