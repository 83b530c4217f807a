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

// Shifts start short, so that the engines soon hear from each other, and grow.
constexpr uint64_t kFirstShiftEffort = uint64_t{1} << 21;
constexpr int kShiftDoublings = 6;
constexpr uint64_t kFurtherShiftEffort = uint64_t{1} << 24;
// For the files of the corpus that the last campaign could do without.
constexpr double kOpeningShare = 0.1;
constexpr absl::Duration kShortestOpening = absl::Seconds(5);
constexpr absl::Duration kLongestOpening = absl::Minutes(10);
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

// Of the settings that share the time, which come first.
std::vector<bool> WhichHaveLongRuns(std::span<const FuzzTarget> rigs) {
  std::vector<bool> answers;
  for (const FuzzTarget& rig : rigs) {
    if (!rig.is_as_checked) {
      answers.push_back(rig.player->system().description().has_long_runs);
    }
  }
  return answers;
}

}  // namespace

Supervisor::Supervisor(const Model& model, const CampaignOptions& options,
                       std::span<const FuzzTarget> rigs, CampaignFolder& folder,
                       RemoteJobs& relay, std::vector<Starter> starters,
                       CorpusIndex index)
    : model_(model),
      options_(options),
      rigs_(rigs),
      folder_(folder),
      relay_(relay),
      briefing_{.model = model,
                .systems = SystemsOf(rigs),
                .properties = options.properties,
                .ledger = ledger_,
                .corpus = archive_.corpus(),
                .shunned = shunned_,
                .stop = stop_.words()[0]},
      slots_(options.jobs),
      shifts_(options.jobs + relay.slots()),
      rota_(WhichHaveLongRuns(rigs), shifts_.size()),
      small_rounds_(std::ranges::count(rigs, true, &FuzzTarget::is_as_checked),
                    night_.totals[kEffort]),
      starters_(std::move(starters)),
      index_(std::move(index)) {
  campaign_.stats.jobs = static_cast<int>(shifts_.size());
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
  std::vector<Child*> children = {polisher_.child()};
  for (const Job& slot : slots_) {
    children.push_back(slot.child());
  }
  std::erase(children, nullptr);
  return children;
}

bool Supervisor::Busy(size_t slot) const {
  return slot < slots_.size() ? slots_[slot].child() != nullptr
                              : relay_.busy(slot - slots_.size());
}

bool Supervisor::AnyBusy() const {
  return std::ranges::any_of(slots_, &Job::child) || relay_.AnyBusy();
}

CampaignResult Supervisor::Run() {
  while (!aborting_) {
    CheckLimits();
    StartWorkers();
    StartPolishing();
    if (stopping_ && !AnyBusy() && polisher_.child() == nullptr) {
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
  slots_.clear();
  night_.finished = !aborting_;
  Save();
  Summarize(model_, rigs_, options_, ledger_, night_.totals, campaign_);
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
    relay_.Broadcast({Topic::kStop});
  }
  std::atomic_ref(briefing_.stop).store(1);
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
  if (stopping_ || (!fuzzing_ && slots_[0].child() != nullptr)) {
    return;
  }
  if (next_starter_ < starters_.size()) {
    const absl::Duration allowance = std::clamp(
        options_.time * kOpeningShare, kShortestOpening, kLongestOpening);
    Require(slots_[0].Start(briefing_, /*settings=*/0, [&](Worker& worker) {
      worker.Open(starters_, next_starter_,
                  start_ + absl::ToChronoMilliseconds(allowance));
    }));
    // One that kills its worker is passed over, not tried for ever.
    ++next_starter_;
    return;
  }
  if (!std::exchange(fuzzing_, true)) {
    campaign_.stats.initial_coverage = archive_.corpus().Coverage();
    // With some properties or starters passed over, silence means nothing.
    if (options_.properties.empty() && !opening_was_partial_) {
      campaign_.retired = ledger_.RetireTheRest();
    }
  }
  for (size_t slot = 0; slot < shifts_.size(); ++slot) {
    if (!Busy(slot) && night_.totals[kEffort] < options_.effort) {
      Require(StartShift(slot));
    }
  }
  if (!AnyBusy()) {
    Stop();
  }
}

absl::Status Supervisor::StartShift(size_t slot) {
  // Further settings have no corpus, and so only walks.
  const TimeShares::Turn turn = rota_.Next(slot, Elapsed());
  size_t settings = turn.settings;
  const std::chrono::milliseconds most_time(
      std::llround(1000 * turn.most_seconds));
  Engine engine = Engine::kWalks;
  uint64_t effort = kFurtherShiftEffort;
  if (const std::optional<SmallSettings::Turn> small =
          small_rounds_.Next(night_.totals[kEffort])) {
    settings = 1 + small->index;
    effort = small->effort;
  } else if (settings == 0) {
    const size_t engines = options_.engines.size();
    const int shift = shifts_[slot]++;
    engine = options_.engines[(slot + shift) % engines];
    effort = kFirstShiftEffort
             << std::min<size_t>(shift / engines, kShiftDoublings);
  }
  effort = std::min(effort, options_.effort - night_.totals[kEffort]);
  night_.totals[kEffort] += effort;
  briefing_.seed = Random(options_.seed).Next() + folder_.file().shifts++;
  absl::Status status;
  if (slot < slots_.size()) {
    status = slots_[slot].Start(briefing_, settings, [&](Worker& worker) {
      worker.Fuzz(engine, effort, most_time);
    });
  } else {
    relay_.Start(slot - slots_.size(), {engine, effort, briefing_.seed,
                                        settings, most_time, shunned_});
  }
  std::erase_if(shunned_,
                [&](const auto& action) { return action.second < Elapsed(); });
  return status;
}

void Supervisor::StartPolishing() {
  if (!options_.minimize || aborting_ || !(fuzzing_ || stopping_)) {
    return;
  }
  const double seconds =
      std::min(absl::ToDoubleSeconds(options_.time),
               std::max(earlier_seconds_ + Elapsed(), kAdvanceSeconds));
  const bool may_search =
      stopping_ ? !AnyBusy() : Elapsed() - last_cause_ > kQuietSeconds;
  Require(polisher_.StartBatch(kMinimizeShare * seconds * options_.jobs,
                               night_.totals[kMinimizeTime] / 1e6, may_search));
}

void Supervisor::Listen() {
  Child::Await(Children(), /*milliseconds=*/50);
  for (Job& slot : slots_) {
    if (slot.child() != nullptr) {
      std::vector<Message> messages;
      Require(slot.Receive(briefing_, messages));
      for (const Message& message : messages) {
        Hear(message);
      }
    }
  }
  std::vector<Message> relayed;
  Require(relay_.Receive(relayed));
  for (const Message& message : relayed) {
    Hear(message);
  }
  if (Child* child = polisher_.child()) {
    for (const Message& message : child->Receive()) {
      Hear(message);
    }
    if (child->ended()) {
      night_.totals[kMinimizeTime] += polisher_.EndBatch() * 1e6;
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

void Supervisor::Hear(const Message& message) {
  const std::vector<std::string>& parts = message.parts;
  switch (message.topic) {
    case Topic::kTally:
      HearTally(std::stoul(parts.at(1)), parts.at(0));
      break;
    case Topic::kRun:
      if (archive_.Offer(parts.at(0), parts.at(1))) {
        relay_.Broadcast(message);
      }
      break;
    case Topic::kFinding:
    case Topic::kFault:
      HearFinding(message);
      relay_.Broadcast(message);
      break;
    case Topic::kSlow:
      shunned_[parts.at(0)] = Elapsed() + kShunFactor * std::stod(parts.at(1));
      break;
    case Topic::kOpening:
      next_starter_ = std::stoul(parts.at(0)) + 1;
      break;
    case Topic::kDied:
      ++night_.totals[kLostWorkers];
      ++night_.totals[std::string(kDeathPrefix) + parts.at(0)];
      break;
    case Topic::kInterrupted:
      Abort(kWasInterrupted);
      break;
    default:
      break;
  }
  opening_was_partial_ |= !fuzzing_ && (message.topic == Topic::kDied ||
                                        message.topic == Topic::kSlow);
}

void Supervisor::HearTally(size_t settings, const std::string& counts) {
  const Counters& tally = rigs_[settings].features->tally();
  Totals own;
  tally.AddTo(own, counts);
  // A short ring that wraps says nothing of the long one.
  if (rigs_[settings].is_as_checked) {
    for (const auto& [name, count] : own) {
      night_.totals[name] += IsGaugeCounter(name) ? 0 : count;
    }
  } else {
    tally.AddTo(night_.totals, counts);
  }
  if (settings != 0) {
    for (const char* counter : {kRunsCounter, kStepsCounter}) {
      night_.totals[CounterOfSettings(counter, settings)] += own[counter];
    }
  }
}

void Supervisor::HearFinding(const Message& message) {
  const FindingStore::Entry* added = nullptr;
  Require(ledger_.Enter(message, added));
  if (added == nullptr || !added->fault.empty()) {
    return;
  }
  last_cause_ = Elapsed();
  ++campaign_.stats.causes;
  UpdateStats();
  if (options_.on_cause) {
    options_.on_cause(added->trace, campaign_.stats);
  }
  const std::vector<PropertyInfo> properties = PropertiesOf(rigs_);
  const int property = IndexOf(properties, added->trace.expect);
  if (options_.stop_at_first && property >= 0 &&
      properties[property].kind != PropertyKind::kAdvisory &&
      !(options_.is_known && options_.is_known(added->trace))) {
    Stop();
  }
}

void Supervisor::UpdateStats() {
  CampaignStats& stats = campaign_.stats;
  Totals& totals = night_.totals;
  stats.seconds = night_.seconds = earlier_seconds_ + Elapsed();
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
  stats.coverage = archive_.corpus().Coverage();
  stats.edges = archive_.corpus().Coverage(kStateFeatures);
  stats.corpus_runs = archive_.corpus().entries().size();
  // A point for each doubling of the time, and one for now.
  std::vector<CoveragePoint>& history = night_.history;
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
  Summarize(model_, rigs_, options_, ledger_, night_.totals, interim);
  options_.on_interim(interim);
  next_interim_ = start + kInterimFactor * (Elapsed() - start);
}

void Supervisor::Save() {
  UpdateStats();
  absl::Status status = archive_.Save(folder_);
  // An opening that was cut short has not learnt which files are needed.
  if (status.ok() && fuzzing_) {
    archive_.Update(index_);
    status = index_.Save(folder_);
  }
  night_.finished &= status.ok();
  status.Update(folder_.SaveFile());
  Require(status);
  last_save_ = Elapsed();
}

}  // namespace cq
