#include "fuzz/runs/features.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "checker/stepping/gauge_words.h"
#include "core/configuration.h"

namespace cq {
namespace {

// Gauges are read after each of the first steps, and then once a period.
constexpr int kCloselyWatchedSteps = 24;
constexpr int kSamplePeriod = 16;
// A head that seems to have moved further than this has been reset.
constexpr uint64_t kMaxPushesInPeriod = 4 * kSamplePeriod;

// FNV-1a. Names, unlike indices, keep their features when a model is edited.
uint32_t NameHash(const std::string& name) {
  uint32_t hash = 2166136261;
  for (const char letter : name) {
    hash = (hash ^ static_cast<uint8_t>(letter)) * 16777619;
  }
  return hash;
}

// A ring may have another size in other settings.
std::string CounterName(const Gauge& gauge) {
  return gauge.is_ring() ? gauge.name + "/" + std::to_string(gauge.max)
                         : gauge.name;
}

// Small ranges count exactly; others by powers of four, and the top apart.
uint32_t Bucket(uint64_t value, uint64_t max) {
  if (max < 16) {
    return value;
  }
  return value >= max ? 63 : (std::bit_width(value) + 1) / 2;
}

}  // namespace

bool IsGaugeCounter(const std::string& name) {
  return name.starts_with("peak ") || name.starts_with("full ") ||
         name.starts_with("wrap ");
}

std::vector<int> ActionGroups(const std::vector<ActionInfo>& actions) {
  std::vector<int> groups;
  groups.reserve(actions.size());
  for (const ActionInfo& action : actions) {
    groups.push_back(IndexOf(actions, action.name));
  }
  return groups;
}

Features::Features(Player& player)
    : player_(player), edges_(player.stepper().edges()) {
  player.set_watcher(this);
  for (const ActionInfo& action : player.actions()) {
    action_counters_.push_back(counters_.Declare("action " + action.name));
    action_hashes_.push_back(NameHash(action.name));
  }
  for (const PropertyInfo& property :
       player.system().description().properties) {
    property_counters_.push_back(
        counters_.Declare("property " + property.name));
  }
  for (const Gauge& gauge : player.stepper().gauges()) {
    if (gauge.max == 0) {
      continue;
    }
    const int index = static_cast<int>(watches_.size());
    WatchedGauge& watch = watches_.emplace_back(&gauge, NameHash(gauge.name));
    WatchField(gauge.value, index);
    if (gauge.is_ring()) {
      WatchField(gauge.head, index);
      watch.peak_counter = counters_.Declare("peak " + CounterName(gauge));
      watch.full_counter = counters_.Declare("full " + CounterName(gauge));
    }
    if (gauge.is_ring() || gauge.type == ValueType::kSeq) {
      watch.wrap_counter = counters_.Declare("wrap " + CounterName(gauge));
    }
  }
}

void Features::WatchField(const FieldReader& field, int watch) {
  const size_t word = AddToWords(field, words_);
  word_values_.resize(words_.size());
  fields_.resize(words_.size());
  fields_[word].push_back({.field = field, .watch = watch});
}

absl::Status Features::Play(absl::FunctionRef<void()> steps) {
  std::ranges::fill(seen_, 0);
  std::ranges::fill(edges_, 0);
  reached_.clear();
  counted_.clear();
  last_action_ = 0;
  last_change_ = 0;
  absl::Status status = player_.Play([&] {
    for (size_t word = 0; word < words_.size(); ++word) {
      word_values_[word] = words_[word].Read();
      for (WatchedField& watched : fields_[word]) {
        watched.value = watched.field.Read();
      }
    }
    for (WatchedGauge& watch : watches_) {
      watch.head = watch.gauge->is_ring() ? watch.gauge->head.Read() : 0;
      watch.size = watch.gauge->value.Read();
      watch.left = 0;
      watch.wrapped = false;
    }
    steps();
    if (!player_.ended()) {
      Sample(player_.steps());
    }
  });
  Finish();
  return status;
}

void Features::Finish() {
  ++counters_[runs_counter_];
  counters_[steps_counter_] += player_.steps();
  for (uint64_t set = player_.stepper().exercised(); set != 0; set &= set - 1) {
    ++counters_[property_counters_[std::countr_zero(set)]];
  }
  // Most edges are not reached, and a branch for each would mispredict.
  const size_t states = reached_.size();
  reached_.resize(states + edges_.size());
  uint32_t* next = reached_.data() + states;
  for (size_t first = 0; first < edges_.size(); first += 8) {
    const size_t count = std::min<size_t>(edges_.size() - first, 8);
    uint64_t counters = 1;
    if (count == 8) {
      std::memcpy(&counters, &edges_[first], 8);
    }
    for (size_t i = 0; counters != 0 && i < count; ++i) {
      *next = kStateFeatures + first + i;
      next += edges_[first + i] != 0 ? 1 : 0;
    }
  }
  reached_.resize(next - reached_.data());
}

void Features::Reach(uint32_t a, uint32_t b, uint32_t c) {
  const uint32_t feature =
      ((uint64_t{a} << 32 | b) + c * uint64_t{0x632be59bd9b4e019}) *
          0x9e3779b97f4a7c15 >>
      48;
  static_assert(kStateFeatures == 1 << (64 - 48));
  const uint64_t bit = uint64_t{1} << feature % 64;
  if ((seen_[feature / 64] & bit) == 0) {
    seen_[feature / 64] |= bit;
    reached_.push_back(feature);
  }
}

void Features::CountOnce(int counter) {
  if (std::ranges::find(counted_, counter) == counted_.end()) {
    counted_.push_back(counter);
    ++counters_[counter];
  }
}

void Features::AfterStep(int action, int steps) {
  ++counters_[action_counters_[action]];
  Reach(last_action_, action_hashes_[action], 0);
  last_action_ = action_hashes_[action];
  if (frontier_ != nullptr) {
    frontier_->AfterStep(player_);
  }
  if (steps <= kCloselyWatchedSteps || steps % kSamplePeriod == 0) {
    Sample(steps);
  }
}

void Features::Sample(int steps) {
  for (size_t first = 0; first < words_.size(); first += 64) {
    uint64_t changed = 0;
    for (size_t i = std::min(first + 64, words_.size()); i-- > first;) {
      const uint64_t value = words_[i].Read();
      changed = 2 * changed + (value != word_values_[i] ? 1 : 0);
      word_values_[i] = value;
    }
    for (; changed != 0; changed &= changed - 1) {
      for (WatchedField& watched : fields_[first + std::countr_zero(changed)]) {
        SampleField(watched, steps);
      }
    }
  }
}

void Features::SampleField(WatchedField& watched, int steps) {
  const uint64_t value = watched.field.Read();
  const uint64_t before = std::exchange(watched.value, value);
  if (value == before) {
    return;
  }
  last_change_ = steps;
  WatchedGauge& watch = watches_[watched.watch];
  const Gauge& gauge = *watch.gauge;
  if (gauge.is_ring()) {
    SampleRing(watch, gauge.value.Read());
  } else if (gauge.type == ValueType::kSeq) {
    SampleSequence(watch, before, value);
  } else {
    // Later on, the last action is only one of many since the last sample.
    Reach(watch.name_hash, steps <= kCloselyWatchedSteps ? last_action_ : 0,
          Bucket(value, gauge.max));
  }
}

void Features::SampleRing(WatchedGauge& watch, uint64_t size) {
  const Gauge& ring = *watch.gauge;
  const uint64_t head = ring.head.Read();
  const uint64_t moved = head >= watch.head ? head - watch.head
                                            : head + ring.capacity - watch.head;
  const bool reset =
      (head == 0 && size == 0) || moved > watch.size + kMaxPushesInPeriod;
  watch.left = reset ? 0 : watch.left + moved;
  watch.head = head;
  watch.size = size;
  watch.wrapped = watch.left + size > ring.max;
  if (watch.wrapped) {
    CountOnce(watch.wrap_counter);
  }
  if (size == ring.max) {
    CountOnce(watch.full_counter);
  }
  counters_[watch.peak_counter] = std::max(counters_[watch.peak_counter], size);
  // Eighths lead a search up to a full ring, and quarters of a lap round it.
  const uint32_t quarters = std::min<uint64_t>(4 * watch.left / ring.max, 8);
  Reach(watch.name_hash, 8 * size / ring.max, 64 + quarters);
  Reach(watch.name_hash, last_action_,
        128 + 2 * Bucket(size, ring.max) + watch.wrapped);
}

void Features::SampleSequence(WatchedGauge& watch, uint64_t before,
                              uint64_t value) {
  const uint64_t max = watch.gauge->max;
  // A field that drops to exactly 0 has more likely been cleared.
  if (before > max - max / 4 && value <= max / 4 && value != 0) {
    watch.wrapped = true;
    CountOnce(watch.wrap_counter);
  }
  const bool near_wrap = max - value < 16;
  Reach(watch.name_hash, near_wrap + 2 * (value > max / 2), watch.wrapped);
}

void Features::SummarizeGauges(Totals totals, CampaignStats& stats) const {
  for (const WatchedGauge& watch : watches_) {
    const std::string& name = watch.gauge->name;
    if (watch.gauge->is_ring()) {
      const std::string counter = CounterName(*watch.gauge);
      const RingUse ring{name,
                         watch.gauge->max,
                         totals["peak " + counter],
                         totals["full " + counter],
                         totals["wrap " + counter],
                         watch.gauge->value.mask != 0};
      if (std::ranges::count(stats.rings, ring) == 0) {
        stats.rings.push_back(ring);
      }
    } else if (watch.gauge->type == ValueType::kSeq &&
               IndexOf(stats.sequences, name) < 0) {
      stats.sequences.push_back({name, totals["wrap " + name]});
    }
  }
}

void Features::Summarize(Totals totals, CampaignResult& campaign) const {
  std::vector<std::string>& never_ran = campaign.result.never_ran;
  for (const ActionInfo& action : player_.actions()) {
    if (!action.is_spare && totals["action " + action.name] == 0 &&
        std::ranges::count(never_ran, action.name) == 0) {
      never_ran.push_back(action.name);
    }
  }
  for (PropertyResult& property : campaign.result.properties) {
    property.exercised = !property.findings.empty() ||
                         totals["property " + property.info.name] > 0;
  }
}

}  // namespace cq
