#include "kernel/search/transaction_table.h"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <stdexcept>
#include <utility>

namespace cq::kernel {
namespace {

// The cache keeps the requests' duties as if they were this thread's step.
constexpr int kLedgerReader = CQ_MAX_THREADS;

template <typename T>
void Append(const T& value, std::vector<uint32_t>& words) {
  const size_t start = words.size();
  words.resize(start + sizeof(T) / sizeof(uint32_t));
  std::memcpy(&words[start], &value, sizeof(T));
}

}  // namespace

TransactionTable::TransactionTable(const KernelProgram& program,
                                   Machine& machine, KeyCodec& codec,
                                   Races& races, SharedArena& tables)
    : program_(program),
      machine_(machine),
      codec_(codec),
      races_(races),
      transaction_(program, machine, races),
      cache_(codec, races.gate, tables),
      caches_(races.reduces && races.trusts_hooks()),
      thread_ran_(program.threads()),
      footprints_(tables),
      count_lists_(tables),
      cut_sets_(tables) {}

uint32_t TransactionTable::WithCut(uint32_t cuts, uint32_t point) {
  std::vector<uint32_t> points;
  std::ranges::set_union(CutsAt(cuts), std::span(&point, 1),
                         std::back_inserter(points));
  return cut_sets_.Add(BytesOf(std::span<const uint32_t>(points)));
}

const uint32_t* TransactionTable::Run(int thread, uint32_t cuts,
                                      bool is_quiet) {
  transaction_.others_may_run = !is_quiet;
  codec_.Load();
  transaction_.cuts = CutsAt(cuts);
  Row row{.is_optional = machine_.Readiness(thread) == CQ_AT_ANY_TIME,
          .is_working = Memory::record(thread).work != 0,
          .is_plain = true};
  words_.assign(sizeof(row) / sizeof(uint32_t), 0);
  transaction_.touched.Clear();
  changed_parts_.clear();
  causes_.clear();
  causes_in_order_.clear();
  merged_.clear();
  enumerator_ = {};
  has_chosen_ = false;
  races_.lock_sets.has_sought_holder = false;
  bool is_repeatable = true;
  do {
    is_repeatable &= RunOnce(thread, row);
  } while (enumerator_.Advance());
  MergeFootprints();
  row.causes = NumberOfCauses(causes_);
  row.causes_in_order = NumberOfCauses(causes_in_order_);
  row.is_plain &= !has_chosen_ && row.outcomes == 1 && row.causes == 0;
  // Joining a queue commits a delayed store, so it must not be put off then.
  row.queue = row.is_plain && !row.fulfils && !Reorderer::IsDelaying(thread)
                  ? row.queue
                  : 0;
  std::memcpy(words_.data(), &row, sizeof(row));

  const std::span<const uint32_t> touched = transaction_.touched.Sorted();
  if (!HooksSawEveryChange(thread, touched)) {
    races_.GiveUpOnHooks();
  }
  if (caches_ && is_repeatable && !races_.lock_sets.has_sought_holder &&
      races_.trusts_hooks()) {
    cache_.Keep(thread, VariantOf(cuts, is_quiet), touched, words_);
  }
  return words_.data();
}

bool TransactionTable::RunOnce(int thread, Row& row) {
  using End = Transaction::End;
  const size_t earlier_causes = causes_.size();
  machine_.fault_is_logged = false;
  const End end = transaction_.Run(thread, *this);
  races_.NoteThreads(std::exchange(program_.threads_in_use, codec_.threads()));
  if (end == End::kRedundant) {
    codec_.TakeChanges(changes_);
    changes_.clear();
    causes_.resize(earlier_causes);
    // Such a row is still plain, so that chains can go through it.
    if (!has_chosen_ && transaction_.reorderings() == 1) {
      const Footprint footprint = transaction_.footprint();
      merged_.insert(merged_.end(), footprint.begin(), footprint.end());
    } else {
      AddOutcome(/*ends_path=*/false, row);
    }
    return true;
  }
  if (const uint32_t lock = end == End::kDone ? QueueJoined() : 0) {
    row.queue = lock;
    row.holders = machine_.HoldersOf(thread);
  }
  codec_.TakeChanges(changes_);
  if (end == End::kBlocked) {
    if (!changes_.empty()) {
      throw std::logic_error("the condition of a cq_await() changes something");
    }
    row.is_blocked = true;
    row.awaits_quiet = machine_.Readiness(thread) == CQ_IF_ALL_WAIT;
    row.holders = transaction_.holders();
  } else {
    thread_ran_[thread] = 1;
    row.fulfils |= machine_.has_fulfilled;
  }
  if (end == End::kVoid) {
    causes_.resize(earlier_causes);
  } else if (transaction_.reorderings() == 0) {
    std::ranges::copy(std::span(causes_).subspan(earlier_causes),
                      std::back_inserter(causes_in_order_));
  }
  row.is_plain &= end == End::kDone;
  const bool ends_path = end == End::kFatal || end == End::kVoid;
  changes_.resize(ends_path ? 0 : changes_.size());
  AddOutcome(ends_path, row);
  // What a bad access is called can depend on memory that it does not touch.
  return end != End::kFatal || machine_.fault_is_logged;
}

void TransactionTable::AddOutcome(bool ends_path, Row& row) {
  if (++row.outcomes == 0) {
    throw std::length_error("a step has too many choices; add a cq_yield()");
  }
  Append(Outcome{NumberOfFootprint(transaction_.footprint()),
                 count_lists_.Add(BytesOf(transaction_.counts())),
                 static_cast<uint32_t>(changes_.size()),
                 transaction_.reorderings() != 0, ends_path},
         words_);
  for (const PartChange& change : changes_) {
    Append(change, words_);
    changed_parts_.push_back(change.part);
  }
}

void TransactionTable::MergeFootprints() {
  if (!merged_.empty()) {
    uint32_t& number = words_[sizeof(Row) / sizeof(uint32_t)];
    const Footprint own = FootprintAt(number);
    merged_.insert(merged_.end(), own.begin(), own.end());
    SortEntries(merged_);
    number = NumberOfFootprint(merged_);
    merged_.clear();
  }
}

bool TransactionTable::HooksSawEveryChange(
    int thread, std::span<const uint32_t> touched) const {
  return std::ranges::all_of(changed_parts_, [&](uint32_t part) {
    return std::cmp_equal(part, thread) ||
           std::ranges::binary_search(touched,
                                      part < KeyCodec::kFirstChunk
                                          ? part
                                          : codec_.AddressOfPart(part));
  });
}

uint32_t TransactionTable::QueueJoined() const {
  const Footprint footprint = transaction_.footprint();
  const auto wait =
      std::ranges::find_if(footprint, [](const FootprintEntry& access) {
        return access.kind == AccessKind::kLockWait;
      });
  const auto rules_out = [&](const FootprintEntry& access) {
    // A trylock finds the lock held too, but reads it and goes on.
    return access.keeps_lock || (access.address == wait->address &&
                                 access.kind == AccessKind::kRead);
  };
  return wait != footprint.end() && std::ranges::none_of(footprint, rules_out)
             ? wait->address
             : 0;
}

uint32_t TransactionTable::NumberOfFootprint(Footprint footprint) {
  const uint32_t number = footprints_.Add(BytesOf(footprint));
  is_compared_.resize(std::max<size_t>(is_compared_.size(), number + 1));
  if (!is_compared_[number]) {
    races_.sharing.Add(footprint);
    is_compared_[number] = true;
  }
  return number;
}

uint32_t TransactionTable::NumberOfCauses(const std::vector<Cause>& causes) {
  if (const auto known = cause_numbers_.find(causes);
      known != cause_numbers_.end()) {
    return known->second;
  }
  races_.gate.NoteChange();
  cause_lists_.push_back(causes);
  return cause_numbers_[causes] = cause_lists_.size() - 1;
}

DutySet TransactionTable::RequestDuties() {
  if (const uint32_t* known = cache_.Find(kLedgerReader, 0)) {
    return *known;
  }
  codec_.Load();
  const DutySet duties = machine_.RequestDuties();
  std::vector<uint32_t> chunks;
  for (uint32_t at = Memory::LedgerRegion().begin; at < CQ_DATA;
       at += Memory::kChunkBytes) {
    chunks.push_back(at);
  }
  cache_.Keep(kLedgerReader, 0, chunks, {&duties, 1});
  return duties;
}

int64_t TransactionTable::Choose(const abi::Choice& choice) {
  has_chosen_ = true;
  return enumerator_.Draw(choice);
}

bool TransactionTable::Reorders(Reordering reordering) {
  return enumerator_.Draw(YesOrNo(reordering)) != 0;
}

void TransactionTable::Violated(const LocatedCause& violation, bool /*fatal*/) {
  causes_.push_back(violation.cause);
}

}  // namespace cq::kernel
