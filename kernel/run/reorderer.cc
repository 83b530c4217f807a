#include "kernel/run/reorderer.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "kernel/run/callers.h"

namespace cq::kernel {
namespace {

MemoryRegion RegionOf(const Frame& frame) {
  return {frame.a, frame.a + frame.b};
}

MemoryRegion RegionOf(const DelayedStore& store) {
  return {store.address, uint64_t{store.address} + store.bytes};
}

bool Overlap(MemoryRegion one, MemoryRegion other) {
  return one.begin < other.end && other.begin < one.end;
}

uint64_t WordFrom(const char* from, uint64_t bytes) {
  uint64_t word = 0;
  std::memcpy(&word, from, bytes);
  return word;
}

}  // namespace

// What the harness tells the contract is true for all threads at once.
int Reorderer::OrdersOf(const Frame& frame) {
  switch (frame.trap) {
    case CQ_TRAP_ACCESS:
      return (frame.c & CQ_IN_HARNESS) == 0 ? 0
             : (frame.c & CQ_WRITES) != 0   ? CQ_ORDERS_ALL
                                            : CQ_ORDERS_LOADS;
    case CQ_TRAP_POINT:
      return CQ_ORDERS_ALL & ~static_cast<int>(frame.d / 2);
    case CQ_TRAP_BARRIER:
      return CQ_ORDERS_ALL & static_cast<int>(frame.a);
    case CQ_TRAP_WAIT:
    case CQ_TRAP_EXIT:
    case CQ_TRAP_EVENT:
    case CQ_TRAP_RUNS_ON:
    case CQ_TRAP_WORK:
      return CQ_ORDERS_ALL;
    default:
      return 0;
  }
}

bool Reorderer::MustCommit(int thread) const {
  return IsDelaying(thread) &&
         (Memory::record(thread).delayed[0].age >= kMostAge ||
          (OrdersOf(*memory_.frame(thread)) & CQ_ORDERS_STORES) != 0);
}

// The order of steps does not change how many reorderings a run has, so reading
// the count is no conflict.
bool Reorderer::IsWithinBound() const {
  const uint64_t count = program_.image->reordering_count;
  if (log_ != nullptr) {
    log_->Add({count, count + 1}, AccessKind::kNone);
  }
  return *At<uint8_t>(count) < program_.reorderings;
}

// Threads that share a CPU see each other's accesses in order.
bool Reorderer::Takes(Reordering reordering, StepHandler& handler) {
  if (facts_.taken || Memory::record(thread_).cpu != 0 || !IsWithinBound() ||
      !handler.Reorders(reordering)) {
    return false;
  }
  ++*At<uint8_t>(program_.image->reordering_count);
  facts_.taken = reordering;
  return true;
}

void Reorderer::BeginStep(int thread, AccessLog* log) {
  thread_ = thread;
  log_ = log;
  facts_ = {};
  is_in_device_ = copies_fresh_ = false;
  replaced_.region = {};
  old_copy_.clear();
}

void Reorderer::EndStep() {
  for (DelayedStore& store : Memory::record(thread_).delayed) {
    store.age += store.address != 0 ? 1 : 0;
  }
  const Frame* frame = memory_.frame(thread_);
  windows.open &= ~(1U << thread_);
  if (frame != nullptr && (OrdersOf(*frame) & CQ_ORDERS_LOADS) == 0) {
    windows.open |= 1U << thread_;
  }
}

bool Reorderer::StopsAt(const Frame& frame) const {
  return IsDelaying(thread_) && !is_in_device_ &&
         (OrdersOf(frame) & CQ_ORDERS_STORES) != 0;
}

void Reorderer::Pass(const Frame& frame) {
  if (frame.trap == CQ_TRAP_BARRIER && frame.a > CQ_ORDERS_ALL) {
    is_in_device_ = frame.a == CQ_ENTERS_DEVICE;
  } else if (frame.trap == CQ_TRAP_FREE) {
    CommitUnder({frame.a, frame.a + Memory::ObjectBytes(frame.a)});
  } else if (!is_in_device_) {
    Order(OrdersOf(frame));
  }
}

void Reorderer::Order(int orders) {
  facts_.orders |= orders;
  if ((orders & CQ_ORDERS_LOADS) != 0) {
    window().Clear();
    Memory::record(thread_).old_load = {};
  }
  if ((orders & CQ_ORDERS_STORES) != 0) {
    facts_.orders_own_store = facts_.store.size() != 0;
    if (log_ != nullptr) {
      log_->is_after_barrier = true;
    }
  }
}

Reorderer::Misuse Reorderer::Commit() {
  Misuse misuse;
  facts_.commits = true;
  for (const DelayedStore& store :
       std::exchange(Memory::record(thread_).delayed, {})) {
    if (store.address == 0) {
      break;
    }
    const bool updates = store.how != CQ_WROTE_BYTES;
    if (log_ != nullptr) {
      log_->Add(store.address, store.bytes,
                CQ_WRITES | (updates ? CQ_READS | CQ_UPDATES : 0));
      log_->accesses.back().is_moved = true;
      log_->Add(Memory::MarksOf(store.address, store.bytes), AccessKind::kNone);
    }
    if (const char* clause =
            memory_.Misuse(store.address, store.bytes, /*writes=*/true)) {
      misuse = {clause, store.pc};
      continue;
    }
    if (updates && window().Differs(RegionOf(store))) {
      window().MarkFresh(RegionOf(store));
    }
    NoteWrite(RegionOf(store));
    const uint64_t old = WordFrom(At(store.address), store.bytes);
    const uint64_t value = store.how == CQ_WROTE_SUM ? old + store.value
                           : updates ? (old & ~store.mask) | store.value
                                     : store.value;
    std::memcpy(At(store.address), &value, store.bytes);
    if (!updates) {
      memory_.unset().Put(store.address, store.bytes, store.mask);
    }
  }
  return misuse;
}

// The device sees memory as it is.
void Reorderer::CommitUnder(MemoryRegion region) {
  if (!is_in_device_ && std::ranges::any_of(Memory::record(thread_).delayed,
                                            [&](const DelayedStore& store) {
                                              return Overlap(region,
                                                             RegionOf(store));
                                            })) {
    Commit();
  }
}

const DelayedStore* Reorderer::Forwarding(const Frame& frame) const {
  for (const DelayedStore& store : Memory::record(thread_).delayed) {
    if (frame.trap == CQ_TRAP_LOAD && store.how == CQ_WROTE_BYTES &&
        frame.a >= store.address && frame.a + frame.b <= RegionOf(store).end) {
      return &store;
    }
  }
  return nullptr;
}

void Reorderer::Prepare(const Frame& frame, int effects) {
  if (IsDelaying(thread_) &&
      (effects & (CQ_READS | CQ_WRITES | CQ_FREES)) != 0 &&
      Forwarding(frame) == nullptr) {
    CommitUnder(RegionOf(frame));
  }
}

std::optional<Reorderer::Value> Reorderer::Make(const Frame& frame, int effects,
                                                StepHandler& handler) {
  const MemoryRegion region = RegionOf(frame);
  const bool writes = (effects & CQ_WRITES) != 0;
  if (frame.b == 0 || frame.a < CQ_VARIABLES ||
      !memory_.IsWritable(frame.a, frame.b)) {
    replaced_.region = writes ? MemoryRegion() : replaced_.region;
    return std::nullopt;
  }
  std::optional<Value> value;
  if ((effects & CQ_READS) != 0 && !is_in_device_) {
    value = Read(frame, effects, handler);
  }
  if (writes) {
    const uint64_t bytes = std::min(frame.b, Replaced::kMostBytes);
    replaced_.region = region;
    std::memcpy(replaced_.bytes.data(), At(frame.a), bytes);
    std::memcpy(replaced_.masks.data(), At(frame.a + CQ_UNSET_OFFSET), bytes);
    NoteWrite(region);
  } else if ((effects & CQ_FREES) != 0) {
    window().Forget(region);
  }
  return value;
}

std::optional<Reorderer::Value> Reorderer::Read(const Frame& frame, int effects,
                                                StepHandler& handler) {
  const MemoryRegion region = RegionOf(frame);
  const uint32_t node = NodeOf(frame);
  const bool is_load = frame.trap == CQ_TRAP_LOAD;
  const bool is_copy = !is_load && LevelOf(frame) == CQ_AT_NONE;
  const int stack = Memory::StackAt(frame.a);
  const bool may_be_old =
      node != 0 && (is_load ? LevelOf(frame) <= CQ_AT_ACCESSES : is_copy) &&
      (effects & (CQ_GETS | CQ_PUTS)) == 0 && (stack < 0 || stack == thread_);
  facts_.load = may_be_old ? region : facts_.load;
  LoadWindow& own = window();
  // No window has another thread's stack.
  bool is_fresh = own.IsFresh(region) || (stack >= 0 && stack != thread_);
  std::optional<OldLoad> taken;
  std::optional<Value> value;
  if (const DelayedStore* store = Forwarding(frame)) {
    const uint64_t shift = 8 * (frame.a - store->address);
    const uint64_t bits = UINT64_MAX >> (64 - 8 * frame.b);
    value = {store->value >> shift & bits, store->mask >> shift & bits};
  } else if (const std::optional<Value> again =
                 may_be_old ? ReadAgain(frame, handler) : std::nullopt) {
    return again;
  } else if (own.Differs(region)) {
    if (may_be_old && (own.has_raced || notes_stores) &&
        !own.DependsOnFresh(node, program_.image->dependencies) &&
        Takes(Reordering::kOldLoad, handler)) {
      old_copy_.assign(At(frame.a), frame.b);
      old_copy_.append(At(frame.a + CQ_UNSET_OFFSET), frame.b);
      own.Overlay(region, old_copy_.data(), &old_copy_[frame.b]);
      if (is_load) {
        value = {WordFrom(old_copy_.data(), frame.b),
                 WordFrom(&old_copy_[frame.b], frame.b)};
        old_copy_.clear();
        taken = {static_cast<uint32_t>(frame.a), static_cast<uint32_t>(frame.b),
                 node, value->bytes, value->unset};
      }
    } else {
      is_fresh = own.has_raced = true;
    }
    own.MarkFresh(region);
  }
  if (is_fresh && node != 0) {
    own.MarkFresh(node);
    copies_fresh_ = is_copy;
  }
  own.Forget(region);
  EndOldLoadUnder(region);
  if (taken) {
    Memory::record(thread_).old_load = *taken;
  }
  return value;
}

// Code often reads a field twice through one pointer, and a compiler may make
// one load of that. So the two count as one reordering.
std::optional<Reorderer::Value> Reorderer::ReadAgain(const Frame& frame,
                                                     StepHandler& handler) {
  const OldLoad& old = Memory::record(thread_).old_load;
  if (frame.trap != CQ_TRAP_LOAD || old.address != frame.a ||
      old.bytes != frame.b || old.node == NodeOf(frame) ||
      !program_.image->dependencies.HaveSameSources(old.node, NodeOf(frame)) ||
      !handler.Reorders(Reordering::kOldLoad)) {
    return std::nullopt;
  }
  facts_.taken = Reordering::kOldLoad;
  return Value{old.value, old.unset};
}

void Reorderer::EndOldLoadUnder(MemoryRegion region) {
  OldLoad& old = Memory::record(thread_).old_load;
  if (Overlap(region, {old.address, uint64_t{old.address} + old.bytes})) {
    old = {};
  }
}

void Reorderer::NoteWrite(MemoryRegion region) {
  window().Forget(region);
  EndOldLoadUnder(region);
  if (!notes_stores) {
    return;
  }
  const int stack = Memory::StackAt(region.begin);
  uint32_t others = windows.open & ~(1U << thread_);
  for (others &= stack < 0 ? others : 1U << stack; others != 0;
       others &= others - 1) {
    windows.of_thread[std::countr_zero(others)].Remember(region);
  }
}

void Reorderer::FinishOldCopy() {
  const MemoryRegion target = replaced_.region;
  for (uint64_t i = 0; i < target.size() && !old_copy_.empty(); ++i) {
    *At(target.begin + i) = old_copy_[i];
    memory_.unset().Fill(target.begin + i, 1, old_copy_[target.size() + i]);
  }
  old_copy_.clear();
}

void Reorderer::Wrote(int how, uint32_t node, Site site, StepHandler& handler) {
  FinishOldCopy();
  if (how == CQ_WROTE_AT_ONCE) {
    window().MarkFresh(node);
  }
  if (replaced_.region.size() != 0 &&
      (std::exchange(copies_fresh_, false) ||
       window().DependsOnFresh(node, program_.image->dependencies))) {
    window().MarkFresh(replaced_.region);
  }
  if (how != CQ_WROTE_AT_ONCE && site.pc != 0 && replaced_.region.size() != 0 &&
      facts_.store.size() == 0) {
    Delay(how, site, handler);
  }
  replaced_.region = {};
}

// For a copy, only the first word that changes is delayed.
void Reorderer::Delay(int how, Site site, StepHandler& handler) {
  const MemoryRegion all = replaced_.region;
  const char* const before = replaced_.bytes.data();
  const char* const end = before + std::min(all.size(), Replaced::kMostBytes);
  const char* const change = std::mismatch(before, end, At(all.begin)).first;
  facts_.is_silent = change == end;
  const uint64_t offset = facts_.is_silent ? 0 : (change - before) / 8 * 8;
  const uint64_t address = all.begin + offset;
  const uint64_t bytes = std::min<uint64_t>(all.size() - offset, 8);
  facts_.store = {address, address + bytes};

  auto& delayed = Memory::record(thread_).delayed;
  auto* const slot = std::ranges::find(delayed, 0, &DelayedStore::address);
  if (!(facts_.is_silent ? may_delay_silent : may_delay) ||
      slot == delayed.end() || !Takes(Reordering::kDelayedStore, handler)) {
    return;
  }
  const uint64_t old = WordFrom(before + offset, bytes);
  const uint64_t now = WordFrom(At(address), bytes);
  const uint64_t caller = CallFromTree(*program_.image, site);
  *slot = {.address = static_cast<uint32_t>(address),
           .pc = static_cast<uint32_t>(caller != 0 ? caller : site.pc),
           .bytes = static_cast<uint16_t>(bytes),
           .how = static_cast<uint16_t>(how),
           .value = how == CQ_WROTE_SUM    ? now - old
                    : how == CQ_WROTE_BITS ? now & (now ^ old)
                                           : now,
           .mask = how == CQ_WROTE_BITS ? now ^ old
                                        : UnsetMemory::Get(address, bytes)};
  if (log_ != nullptr && all.size() == bytes) {
    log_->TakeBackStore();
  }
  std::memcpy(At(address), &old, bytes);
  memory_.unset().Put(address, bytes,
                      WordFrom(&replaced_.masks[offset], bytes));
}

}  // namespace cq::kernel
