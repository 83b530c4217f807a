#include "fuzz/jobs/supervisor.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <string_view>
#include <utility>

#include "core/runtime/guard.h"
#include "fuzz/summary.h"

namespace cq {
namespace {

// Tasks start short, so that the engines soon share their runs, and then grow.
constexpr uint64_t kFirstTaskEffort = uint64_t{1} << 21;
constexpr int kTaskDoublings = 6;
constexpr uint64_t kFurtherTaskEffort = uint64_t{1} << 24;
// The time for corpus files that the last campaign did not need.
constexpr double kStartupShare = 0.1;
constexpr absl::Duration kShortestStartup = absl::Seconds(5);
constexpr absl::Duration kLongestStartup = absl::Minutes(10);
constexpr double kMinimizeShare = 0.1;
// The first minute's share is there at once, when most causes turn up.
constexpr double kAdvanceSeconds = 60;
// One search serves many causes, so it waits until no more seem to be coming.
constexpr double kQuietSeconds = 10;
constexpr double kShunFactor = 10;
constexpr double kSaveSeconds = 5;
// A summary replays every finding, and may take a hundredth of the time.
constexpr double kInterimFactor = 100;
constexpr double kUpdateSeconds = 0.1;
constexpr double kGraceSeconds = 1;

constexpr char kWasInterrupted[] =
    "interrupted; the same command resumes the campaign";

constexpr char kEffort[] = "effort";
constexpr char kMinimizeTime[] = "minimize-microseconds";
constexpr char kLostWorkers[] = "lost-workers";
constexpr std::string_view kDeathPrefix = "death ";

// Covers only the settings that TimeShares schedules, which are listed first.
std::vector<bool> WhichHaveLongRuns(std::span<const FuzzTarget> targets) {
  std::vector<bool> answers;
  for (const FuzzTarget& target : targets) {
    if (!target.is_as_checked) {
      answers.push_back(target.player->system().description().has_long_runs);
    }
  }
  return answers;
}

}  // namespace

Supervisor::Supervisor(const Model& model, const CampaignOptions& options,
                       std::span<const FuzzTarget> targets,
                       CampaignFolder& folder, RemoteJobs& remote,
                       std::vector<StartupTrace> startup, CorpusIndex index)
    : model_(model),
      options_(options),
      targets_(targets),
      folder_(folder),
      remote_(remote),
      context_{.model = model,
               .systems = SystemsOf(targets),
               .properties = options.properties,
               .findings = findings_,
               .corpus = corpus_.corpus(),
               .shunned = shunned_,
               .stop = stop_.words()[0]},
      jobs_(options.jobs),
      tasks_(options.jobs + remote.jobs()),
      time_shares_(WhichHaveLongRuns(targets), tasks_.size()),
      small_settings_(
          std::ranges::count(targets, true, &FuzzTarget::is_as_checked),
          progress_.totals[kEffort]),
      startup_(std::move(startup)),
      index_(std::move(index)) {
  campaign_.stats.jobs = static_cast<int>(tasks_.size());
  campaign_.stats.ranks =
      options.cluster != nullptr ? options.cluster->size() : 1;
  campaign_.stats.resumed = earlier_seconds_ > 0;
  for (const Engine engine : options.engines) {
    campaign_.stats.engines.emplace_back(EngineName(engine));
  }
}

double Supervisor::Elapsed() const {
  return std::chrono::duration<double>(Clock::now() - start_).count();
}

std::vector<Child*> Supervisor::Children() const {
  std::vector<Child*> children = {minimizer_.child()};
  for (const Job& job : jobs_) {
    children.push_back(job.child());
  }
  std::erase(children, nullptr);
  return children;
}

bool Supervisor::Busy(size_t job) const {
  return job < jobs_.size() ? jobs_[job].child() != nullptr
                            : remote_.busy(job - jobs_.size());
}

bool Supervisor::AnyBusy() const {
  return std::ranges::any_of(jobs_, &Job::child) || remote_.AnyBusy();
}

CampaignResult Supervisor::Run() {
  while (!aborting_) {
    CheckLimits();
    StartWorkers();
    StartMinimizing();
    if (stopping_ && !AnyBusy() && minimizer_.child() == nullptr) {
      break;
    }
    Listen();
    if (Elapsed() - last_save_ > kSaveSeconds) {
      Save();
      ShowInterim();
    }
  }
  // Workers get a moment to hand in what they are confirming.
  const double deadline = Elapsed() + kGraceSeconds;
  while (AnyBusy() && Elapsed() < deadline) {
    Listen();
  }
  jobs_.clear();
  progress_.finished = !aborting_;
  Save();
  Summarize(model_, targets_, options_, findings_, progress_.totals, campaign_);
  return std::move(campaign_);
}

void Supervisor::CheckLimits() {
  const absl::Duration elapsed = absl::Seconds(Elapsed());
  // Earlier findings are tried again however little time is left.
  if (fuzzing_ && absl::Seconds(earlier_seconds_) + elapsed >= options_.time) {
    Stop();
  }
  if (options_.interrupted != nullptr && *options_.interrupted) {
    Abort(kWasInterrupted);
  } else if (!stopping_ && elapsed >= options_.max_time) {
    Abort("the time limit was reached; the same command resumes the campaign");
  }
}

void Supervisor::Stop() {
  if (!std::exchange(stopping_, true)) {
    remote_.Broadcast(FuzzMessage(FuzzTopic::kStop));
  }
  std::atomic_ref(context_.stop).store(1);
}

void Supervisor::Abort(const std::string& reason) {
  Stop();
  if (!std::exchange(aborting_, true)) {
    campaign_.result.incomplete = reason;
  }
}

void Supervisor::Require(const absl::Status& status) {
  if (!status.ok()) {
    Abort("the campaign could not go on; the same command resumes it");
    if (options_.on_error) {
      options_.on_error(status);
    }
  }
}

void Supervisor::StartWorkers() {
  if (stopping_ || (!fuzzing_ && jobs_[0].child() != nullptr)) {
    return;
  }
  if (next_startup_ < startup_.size()) {
    const absl::Duration allowance = std::clamp(
        options_.time * kStartupShare, kShortestStartup, kLongestStartup);
    Require(jobs_[0].Start(context_, /*settings=*/0, [&](Worker& worker) {
      worker.RunStartup(startup_, next_startup_,
                        start_ + absl::ToChronoMilliseconds(allowance));
    }));
    // A trace that kills its worker is passed over, not tried for ever.
    ++next_startup_;
    return;
  }
  if (!std::exchange(fuzzing_, true)) {
    campaign_.stats.initial_coverage = corpus_.corpus().Coverage();
    // A finding may be retired only if every property and trace was tried.
    if (options_.properties.empty() && !startup_was_partial_) {
      campaign_.retired = findings_.RetireTheRest();
    }
  }
  for (size_t job = 0; job < tasks_.size(); ++job) {
    if (!Busy(job) && progress_.totals[kEffort] < options_.effort) {
      Require(StartTask(job));
    }
  }
  if (!AnyBusy()) {
    Stop();
  }
}

absl::Status Supervisor::StartTask(size_t job) {
  // Further settings have no corpus, and so only walks.
  const TimeShares::Turn turn = time_shares_.Next(job, Elapsed());
  size_t settings = turn.settings;
  const std::chrono::milliseconds most_time(
      std::llround(1000 * turn.most_seconds));
  Engine engine = Engine::kWalks;
  uint64_t effort = kFurtherTaskEffort;
  if (const std::optional<SmallSettings::Turn> small =
          small_settings_.Next(progress_.totals[kEffort])) {
    settings = 1 + small->index;
    effort = small->effort;
  } else if (settings == 0) {
    const size_t engines = options_.engines.size();
    const int task = tasks_[job]++;
    engine = options_.engines[(job + task) % engines];
    effort = kFirstTaskEffort
             << std::min<size_t>(task / engines, kTaskDoublings);
  }
  effort = std::min(effort, options_.effort - progress_.totals[kEffort]);
  progress_.totals[kEffort] += effort;
  context_.seed = Random(options_.seed).Next() + folder_.file().tasks++;
  absl::Status status;
  if (job < jobs_.size()) {
    status = jobs_[job].Start(context_, settings, [&](Worker& worker) {
      worker.Fuzz(engine, effort, most_time);
    });
  } else {
    remote_.Start(job - jobs_.size(), {engine, effort, context_.seed, settings,
                                       most_time, shunned_});
  }
  std::erase_if(shunned_,
                [&](const auto& action) { return action.second < Elapsed(); });
  return status;
}

void Supervisor::StartMinimizing() {
  if (!options_.minimize || aborting_ || !(fuzzing_ || stopping_)) {
    return;
  }
  const double seconds =
      std::min(absl::ToDoubleSeconds(options_.time),
               std::max(earlier_seconds_ + Elapsed(), kAdvanceSeconds));
  const bool may_search =
      stopping_ ? !AnyBusy() : Elapsed() - last_cause_ > kQuietSeconds;
  Require(minimizer_.StartBatch(kMinimizeShare * seconds * options_.jobs,
                                progress_.totals[kMinimizeTime] / 1e6,
                                may_search));
}

void Supervisor::Listen() {
  Child::Await(Children(), /*milliseconds=*/50);
  for (Job& job : jobs_) {
    if (job.child() != nullptr) {
      std::vector<Message> messages;
      Require(job.Receive(context_, messages));
      for (const Message& message : messages) {
        Handle(message);
      }
    }
  }
  std::vector<Message> received;
  Require(remote_.Receive(received));
  for (const Message& message : received) {
    Handle(message);
  }
  if (Child* child = minimizer_.child()) {
    for (const Message& message : child->Receive()) {
      Handle(message);
    }
    if (child->ended()) {
      progress_.totals[kMinimizeTime] += minimizer_.EndBatch() * 1e6;
    }
  }
  if (Elapsed() - last_update_ > kUpdateSeconds) {
    last_update_ = Elapsed();
    for (Child* child : Children()) {
      child->Police(share_bytes_, options_.max_silence,
                    stopping_ ? kShortPatience : kMaxSleep);
    }
    UpdateStats();
    if (options_.on_progress) {
      options_.on_progress(campaign_.stats);
    }
  }
}

void Supervisor::Handle(const Message& message) {
  const std::vector<std::string>& parts = message.parts;
  switch (TopicOf(message)) {
    case FuzzTopic::kCounters:
      HandleCounters(std::stoul(parts.at(1)), parts.at(0));
      break;
    case FuzzTopic::kRun:
      if (corpus_.Offer(parts.at(0), parts.at(1))) {
        remote_.Broadcast(message);
      }
      break;
    case FuzzTopic::kFinding:
    case FuzzTopic::kFault:
      HandleFinding(message);
      remote_.Broadcast(message);
      break;
    case FuzzTopic::kSlow:
      shunned_[parts.at(0)] = Elapsed() + kShunFactor * std::stod(parts.at(1));
      break;
    case FuzzTopic::kStartup:
      next_startup_ = std::stoul(parts.at(0)) + 1;
      break;
    case FuzzTopic::kDied:
      ++progress_.totals[kLostWorkers];
      ++progress_.totals[std::string(kDeathPrefix) + parts.at(0)];
      break;
    case FuzzTopic::kInterrupted:
      Abort(kWasInterrupted);
      break;
    default:
      break;
  }
  startup_was_partial_ |= !fuzzing_ && (TopicOf(message) == FuzzTopic::kDied ||
                                        TopicOf(message) == FuzzTopic::kSlow);
}

void Supervisor::HandleCounters(size_t settings, const std::string& counts) {
  const Counters& counters = targets_[settings].features->counters();
  Totals own;
  counters.AddTo(own, counts);
  // A short ring that wraps says nothing of the long one.
  if (targets_[settings].is_as_checked) {
    for (const auto& [name, count] : own) {
      progress_.totals[name] += IsGaugeCounter(name) ? 0 : count;
    }
  } else {
    counters.AddTo(progress_.totals, counts);
  }
  if (settings != 0) {
    for (const char* counter : {kRunsCounter, kStepsCounter}) {
      progress_.totals[CounterOfSettings(counter, settings)] += own[counter];
    }
  }
}

void Supervisor::HandleFinding(const Message& message) {
  const FindingStore::Entry* added = nullptr;
  Require(findings_.Enter(message, added));
  if (added == nullptr || !added->fault.empty()) {
    return;
  }
  last_cause_ = Elapsed();
  ++campaign_.stats.causes;
  UpdateStats();
  if (options_.on_cause) {
    options_.on_cause(added->trace, campaign_.stats);
  }
  const std::vector<PropertyInfo> properties = PropertiesOf(targets_);
  const int property = IndexOf(properties, added->trace.expect);
  if (options_.stop_at_first && property >= 0 &&
      properties[property].kind != PropertyKind::kAdvisory &&
      !(options_.is_known && options_.is_known(added->trace))) {
    Stop();
  }
}

void Supervisor::UpdateStats() {
  CampaignStats& stats = campaign_.stats;
  Totals& totals = progress_.totals;
  stats.seconds = progress_.seconds = earlier_seconds_ + Elapsed();
  stats.worker_cpu_seconds = totals[kTimeCounter] / 1e6;
  stats.minimize_cpu_seconds = totals[kMinimizeTime] / 1e6;
  stats.runs = totals[kRunsCounter];
  stats.steps = totals[kStepsCounter];
  stats.lost_workers = totals[kLostWorkers];
  stats.deaths.clear();
  for (const auto& [name, count] : totals) {
    if (name.starts_with(kDeathPrefix)) {
      stats.deaths.push_back(name.substr(kDeathPrefix.size()));
    }
  }
  stats.coverage = corpus_.corpus().Coverage();
  stats.edges = corpus_.corpus().Coverage(kStateFeatures);
  stats.corpus_runs = corpus_.corpus().entries().size();
  // A point for each doubling of the time, and one for now.
  std::vector<CoveragePoint>& history = progress_.history;
  const CoveragePoint now{stats.seconds, stats.coverage};
  if (fuzzing_ &&
      now.seconds >= (history.empty() ? 1 : 2 * history.back().seconds)) {
    history.push_back(now);
  }
  stats.history = history;
  stats.history.push_back(now);
}

void Supervisor::ShowInterim() {
  const double start = Elapsed();
  if (!options_.on_interim || start < next_interim_) {
    return;
  }
  CampaignResult interim = campaign_;
  interim.result.incomplete = "the campaign has not finished";
  Summarize(model_, targets_, options_, findings_, progress_.totals, interim);
  options_.on_interim(interim);
  next_interim_ = start + kInterimFactor * (Elapsed() - start);
}

void Supervisor::Save() {
  UpdateStats();
  absl::Status status = corpus_.Save(folder_);
  // A startup that was cut short has not learnt which files are needed.
  if (status.ok() && fuzzing_) {
    corpus_.Update(index_);
    status = index_.Save(folder_);
  }
  progress_.finished &= status.ok();
  status.Update(folder_.SaveFile());
  Require(status);
  last_save_ = Elapsed();
}

}  // namespace cq
