#include "kernel/search/successors.h"

#include <algorithm>
#include <bit>
#include <span>

namespace cq::kernel {
namespace {

constexpr size_t kMostLessons = 64;

struct Onlooker final : Witness {
  int64_t Choose(const abi::Choice& choice) override { return choice.low; }
  void Violated(const Violation& violation, bool /*fatal*/) override {
    causes.push_back(violation.cause);
  }

  std::vector<Cause> causes;
};

}  // namespace

Successors::Successors(const Program& program, Races& races, bool is_walk)
    : program_(program),
      races_(races),
      machine_(program),
      codec_(program),
      table_(program, machine_, codec_, races, races.reduces),
      lookahead_(program.threads_in_use, codec_, table_, races,
                 /*joins=*/!is_walk && program.switch_at == CQ_AT_RACES &&
                     races.trusts_hooks() && races.reductions.lookahead),
      words_((codec_.key_bits() + 63) / 64) {}

absl::Status Successors::Use(absl::FunctionRef<void()> call) {
  return machine_.Use([&] {
    if (last_use_ == 0 || last_use_ + 1 != Machine::uses()) {
      codec_.Reset();
    }
    call();
    last_use_ = Machine::uses();
  });
}

uint64_t Successors::bytes() const {
  return codec_.bytes() + table_.bytes() + lookahead_.bytes() +
         races_.windows.bytes();
}

Key Successors::KeyOf(std::string_view state) {
  // Changes are found only where the state has at least the loaded one's heaps.
  codec_.Reset();
  Machine::memory().Load(state);
  std::vector<PartChange> changes;
  codec_.TakeChanges(changes);
  Key key(words_);
  codec_.Pack(changes, key.data());
  return key;
}

Transaction::End Successors::Run(int thread, const Chain& chain,
                                 Witness& witness,
                                 const std::function<void()>& before_step) {
  Transaction& transaction = table_.transaction();
  transaction.touched.Clear();
  transaction.others_may_run = false;
  transaction.cuts = table_.CutsAt(chain.cuts);
  for (int done = 1; done < chain.length; ++done) {
    transaction.Run(thread, witness, before_step);
  }
  return transaction.Run(thread, witness, before_step);
}

void Successors::Expand(const uint64_t* parent, Expansion& out) {
  const int lessons = races_.lesson_count();
  codec_.Unpack(parent);
  const std::span<const Chain> chains = lookahead_.Plan();
  Status status;
  for (int thread = 0; thread < std::ssize(chains); ++thread) {
    if (chains[thread].length != 0) {
      AddChain(thread, chains[thread], status, out);
    }
  }
  if (machine_.Deadlocked(status.holders) != 0) {
    SightDeadlock(out);
  }
  const DutySet pending = table_.RequestDuties() |
                          machine_.ThreadDuties(status.alive, status.working);
  if (status.is_stuck && pending != 0) {
    SightHangs(pending, out);
  }
  out.ends.push_back(out.keys.size() / words_);
  out.duties.push_back(pending);
  ++races_.searched_states;
  if (races_.lesson_count() != lessons &&
      races_.lessons.size() < kMostLessons) {
    codec_.Load();
    Machine::memory().Save(races_.lessons.emplace_back());
  }
}

void Successors::AddChain(int thread, const Chain& chain, Status& status,
                          Expansion& out) {
  const TransactionTable::Row& row = chain.first;
  status.alive |= 1 << thread;
  status.working |= row.is_working << thread;
  if (chain.is_put_off) {
    return;
  }
  status.holders[thread] = row.is_blocked ? row.holders : 0;
  status.is_stuck &= !chain.changes_in_order && !chain.ends_path;
  out.transitions += row.is_blocked ? 0 : row.outcomes;
  uint32_t start = 0;
  for (const uint32_t end : chain.change_ends) {
    out.keys.resize(out.keys.size() + words_);
    codec_.Pack(std::span(chain.changes).subspan(start, end - start),
                &out.keys[out.keys.size() - words_]);
    start = end;
  }
  if (row.causes != 0) {
    SightCauses(row.causes_in_order, codec_.HasReordered(), out);
    SightCauses(row.causes, /*reorders=*/true, out);
  }
}

void Successors::SightCauses(uint32_t causes, bool reorders, Expansion& out) {
  const size_t index = 2 * causes + (reorders ? 1 : 0);
  sighted_lists_.resize(std::max(sighted_lists_.size(), index + 1));
  if (!sighted_lists_[index]) {
    sighted_lists_[index] = true;
    for (const Cause& cause : table_.CausesAt(causes)) {
      Sight(cause, Symptom::kOnStep, reorders, out);
    }
  }
}

void Successors::SightDeadlock(Expansion& out) {
  Onlooker onlooker;
  codec_.Load();
  machine_.Observe(onlooker);
  for (const Cause& cause : onlooker.causes) {
    Sight(cause, Symptom::kInState, codec_.HasReordered(), out);
  }
}

void Successors::SightHangs(DutySet pending, Expansion& out) {
  const Description& description = program_.description;
  codec_.Load();
  for (; pending != 0; pending &= pending - 1) {
    const int index = std::countr_zero(pending);
    const DutyInfo& duty = description.duties[index];
    for (const std::string& name : machine_.HangNames(index)) {
      Sight({.property = description.properties[duty.property].name,
             .clause = duty.clause,
             .tag = machine_.HangTag(),
             .after = name},
            Symptom::kStuck, codec_.HasReordered(), out);
    }
  }
}

void Successors::Sight(const Cause& cause, Symptom symptom, bool reorders,
                       Expansion& out) {
  if (!sighted_.contains({cause, symptom, false}) &&
      sighted_.emplace(cause, symptom, reorders).second) {
    out.sightings.push_back(
        {static_cast<uint32_t>(out.ends.size()), symptom, cause});
  }
}

}  // namespace cq::kernel
