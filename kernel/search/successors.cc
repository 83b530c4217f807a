#include "kernel/search/successors.h"

#include <algorithm>
#include <bit>
#include <span>
#include <stdexcept>

namespace cq::kernel {
namespace {

constexpr size_t kMostLessons = 64;

struct CauseCollector final : StepHandler {
  int64_t Choose(const abi::Choice& choice) override { return choice.low; }
  void Violated(const LocatedCause& violation, bool /*fatal*/) override {
    causes.push_back(violation.cause);
  }

  std::vector<Cause> causes;
};

}  // namespace

Successors::Successors(const KernelProgram& program, Races& races, bool is_walk)
    : program_(program),
      races_(races),
      machine_(program),
      tables_(arena_, program.threads_in_use),
      codec_(program, tables_, races.gate),
      exporter_(tables_, races.windows.table()),
      table_(program, machine_, codec_, races, arena_),
      lookahead_(program.threads_in_use, codec_, table_, races,
                 /*joins=*/!is_walk && program.switch_at == CQ_AT_RACES &&
                     races.trusts_hooks() && races.reductions.lookahead),
      words_(tables_.key_words()),
      informative_(arena_),
      informative_count_(arena_.New<std::atomic<uint64_t>>()) {}

absl::Status Successors::Use(bool learns, absl::FunctionRef<void()> call) {
  return machine_.Use([&] {
    if (last_use_ == 0 || last_use_ + 1 != Machine::uses()) {
      codec_.Reset();
    }
    program_.threads_in_use = codec_.threads();
    if (learns) {
      table_.cache().ClearIfFull();
    }
    races_.gate.is_closed = false;
    CatchUp();
    races_.gate.is_closed = !learns;
    call();
    last_use_ = Machine::uses();
  });
}

void Successors::CatchUp() {
  table_.cache().CatchUp();
  while (learnt_count_ < informative_count_) {
    Expansion unused;
    Learn(InformativeStates(learnt_count_, learnt_count_ + 1).data(), unused);
    if (informative_[++learnt_count_ * (words_ + 1) - 1] !=
        races_.gate.changes()) {
      throw std::logic_error(
          "two processes have learnt different things from one state");
    }
  }
}

std::vector<uint64_t> Successors::InformativeStates(size_t first,
                                                    size_t end) const {
  std::vector<uint64_t> keys;
  for (size_t state = first; state < end; ++state) {
    for (size_t word = 0; word < words_; ++word) {
      keys.push_back(informative_[state * (words_ + 1) + word]);
    }
  }
  return keys;
}

void Successors::ReportBytes(Expansion& out) {
  out.table_bytes =
      arena_.bytes() + table_.cache().shared_bytes() + races_.windows.bytes();
  out.own_bytes = table_.cache().own_bytes() + lookahead_.bytes();
}

Key Successors::KeyOf(std::string_view state) {
  // Changes are found only where the state has at least the loaded one's heaps.
  codec_.Reset();
  Machine::memory().Load(state);
  // Every lock that is held has to be known.
  for (int thread = 0; thread < codec_.threads(); ++thread) {
    if (Machine::memory().frame(thread) != nullptr) {
      races_.lock_sets.Add(Memory::record(thread).locks);
    }
  }
  std::vector<PartChange> changes;
  codec_.TakeChanges(changes);
  Key key(words_);
  codec_.Pack(changes, key.data());
  races_.gate.EndState();
  return key;
}

Transaction::End Successors::Run(int thread, const TransactionChain& chain,
                                 StepHandler& handler,
                                 const std::function<void()>& before_step) {
  Transaction& transaction = table_.transaction();
  transaction.touched.Clear();
  transaction.others_may_run = false;
  transaction.cuts = table_.CutsAt(chain.cuts);
  for (int done = 1; done < chain.length; ++done) {
    transaction.Run(thread, handler, before_step);
  }
  return transaction.Run(thread, handler, before_step);
}

void Successors::Expand(const uint64_t* parent, Expansion& out) {
  if (!races_.gate.is_closed) {
    if (Learn(parent, out)) {
      const size_t start = learnt_count_ * (words_ + 1);
      for (size_t word = 0; word < words_; ++word) {
        informative_[start + word] = parent[word];
      }
      informative_[start + words_] = races_.gate.changes();
      informative_count_ = ++learnt_count_;
    }
    return;
  }
  const size_t words = out.keys.size();
  const uint64_t transitions = out.transitions;
  try {
    AddParent(parent, out);
  } catch (const LearningGate::Closed&) {
    machine_.AbandonStep();
    codec_.DropChanges();
    program_.threads_in_use = codec_.threads();
    out.keys.resize(words);
    out.transitions = transitions;
    out.deferred.push_back(out.ends.size());
    out.ends.push_back(words / words_);
    out.duties.push_back(0);
  }
}

bool Successors::Learn(const uint64_t* parent, Expansion& out) {
  const int lessons = races_.lesson_count();
  const size_t detections = out.detections.size();
  AddParent(parent, out);
  for (Expansion::Detection& detection :
       std::span(out.detections).subspan(detections)) {
    detection.is_doubtful = is_outdated();
  }
  if (races_.lesson_count() != lessons &&
      races_.lessons.size() < kMostLessons) {
    codec_.Load();
    Machine::memory().Save(races_.lessons.emplace_back());
  }
  return races_.gate.EndState();
}

void Successors::AddParent(const uint64_t* parent, Expansion& out) {
  codec_.Unpack(parent);
  const std::span<const TransactionChain> chains = lookahead_.Plan();
  ThreadStatus status;
  for (int thread = 0; thread < std::ssize(chains); ++thread) {
    if (chains[thread].length != 0) {
      AddChain(thread, chains[thread], status, out);
    }
  }
  if (machine_.Deadlocked(status.holders) != 0) {
    DetectDeadlock(out);
  }
  const DutySet pending = table_.RequestDuties() |
                          machine_.ThreadDuties(status.alive, status.working);
  if (status.is_stuck && pending != 0) {
    DetectHangs(pending, out);
  }
  out.ends.push_back(out.keys.size() / words_);
  out.duties.push_back(pending);
}

void Successors::AddChain(int thread, const TransactionChain& chain,
                          ThreadStatus& status, Expansion& out) {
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
    DetectCauses(row.causes_in_order, codec_.HasReordered(), out);
    DetectCauses(row.causes, /*reorders=*/true, out);
  }
}

void Successors::DetectCauses(uint32_t causes, bool reorders, Expansion& out) {
  const size_t index = 2 * causes + (reorders ? 1 : 0);
  detected_lists_.resize(std::max(detected_lists_.size(), index + 1));
  if (!detected_lists_[index]) {
    for (const Cause& cause : table_.CausesAt(causes)) {
      Detect(cause, Symptom::kOnStep, reorders, out);
    }
    detected_lists_[index] = true;
  }
}

void Successors::DetectDeadlock(Expansion& out) {
  CauseCollector collector;
  codec_.Load();
  machine_.Observe(collector);
  for (const Cause& cause : collector.causes) {
    Detect(cause, Symptom::kInState, codec_.HasReordered(), out);
  }
}

void Successors::DetectHangs(DutySet pending, Expansion& out) {
  const Description& description = program_.description;
  codec_.Load();
  for (; pending != 0; pending &= pending - 1) {
    const int index = std::countr_zero(pending);
    const DutyInfo& duty = description.duties[index];
    for (const std::string& name : machine_.HangNames(index)) {
      Detect({.property = description.properties[duty.property].name,
              .clause = duty.clause,
              .tag = machine_.HangTag(),
              .after = name},
             Symptom::kStuck, codec_.HasReordered(), out);
    }
  }
}

void Successors::Detect(const Cause& cause, Symptom symptom, bool reorders,
                        Expansion& out) {
  if (!detected_.contains({cause, symptom, false}) &&
      !detected_.contains({cause, symptom, reorders})) {
    races_.gate.NoteChange();
    detected_.emplace(cause, symptom, reorders);
    out.detections.push_back(
        {static_cast<uint32_t>(out.ends.size()), symptom, cause, reorders});
  }
}

}  // namespace cq::kernel
