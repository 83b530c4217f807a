// The contract's monitor, fed with the events of the generic consumer and of a
// harness's device.

#ifndef CQCHECK_KERNEL_RUN_REQUESTS_H_
#define CQCHECK_KERNEL_RUN_REQUESTS_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "kernel/guest/traps.h"
#include "kernel/run/cpu.h"
#include "properties/ledger.h"
#include "properties/rules.h"

namespace cq::kernel {

// The ledger has this many QPs, and as many CQs.
inline constexpr int kLedgerQps = 2;

// Equal ledgers have equal bytes. A queue's entries lie apart from it, so that
// a state is only as large as its bounds need.
struct FlatStorage {
  using Number = uint16_t;
  using Id = uint8_t;

  template <typename T>
  class Queue {
   public:
    Queue() = default;
    Queue(uint64_t entries, uint64_t capacity)
        : entries_(entries), capacity_(capacity) {}

    int size() const { return size_; }
    bool empty() const { return size_ == 0; }
    T* begin() { return At<T>(entries_); }
    const T* begin() const { return At<T>(entries_); }
    T* end() { return begin() + size_; }
    const T* end() const { return begin() + size_; }
    T& front() { return *begin(); }
    T& operator[](int index) { return begin()[index]; }
    const T& operator[](int index) const { return begin()[index]; }

    void PushBack(const T& entry) {
      if (size_ == capacity_) {
        throw std::length_error("too many requests are outstanding");
      }
      begin()[size_++] = entry;
    }
    void PopFront() { Erase(0); }
    void Erase(int index) {
      *std::shift_left(begin() + index, end(), 1) = {};
      --size_;
    }

   private:
    uint32_t entries_ = 0;  // An address.
    uint16_t capacity_ = 0;
    uint16_t size_ = 0;
  };

  // A queue has room for all of a run's requests, so none need be set apart.
  static constexpr int kMaxStragglers = 0;
  using Stragglers = Queue<Number>;
  template <typename T>
  using Table = std::array<T, kLedgerQps>;
};

// All zeros is the ledger of a harness with no consumer.
struct FlatLedger : BasicLedger<FlatStorage> {
  static constexpr uint64_t kQueues = uint64_t{2} * kLedgerQps;
  // These flags extend a request's CQ_TRAIT_*.
  static constexpr uint16_t kHadBadStatus = 2 * CQ_TRAIT_FLAWED;
  static constexpr uint16_t kStarted = 2 * kHadBadStatus;

  // The size of the entries that lie below a ledger for so many requests.
  static constexpr uint64_t EntryBytes(uint64_t requests) {
    return kQueues * requests * (sizeof(RequestRecord) + sizeof(uint16_t));
  }
  // `entries` is the address of that many bytes, all 0.
  void MakeRoom(uint64_t entries, uint64_t requests);

  // `queue` is as in an event. Null if no request can have that number.
  uint16_t* TraitsOf(uint64_t queue, uint64_t number) const {
    return number < capacity ? At<uint16_t>(traits) + queue * capacity + number
                             : nullptr;
  }

  uint32_t traits = 0;  // An address.
  uint16_t capacity = 0;
  bool has_been_in_sqd = false;  // For the first QP. Only tags use it.
};

inline constexpr char kUnstartedClause[] = "a send is never started";

// Which events a harness reports to the contract.
struct ReportedEvents {
  // Whether those events are enough to decide the rule.
  bool Decides(Rule rule) const;

  bool has_consumer = false;
  bool has_device = false;
  uint64_t sees = 0;  // A set of CQ_SEES_*.
};

struct BrokenRule {
  Rule rule;
  const char* clause;
  std::string tag;
};

struct ContractOutcome {
  uint32_t exercised = 0;  // A set of Rule.
  uint32_t pending = 0;    // A set of Wait.
  // In place of Wait::kSignaledSend, so that the two are different hangs.
  bool awaits_start = false;
  std::vector<BrokenRule> broken;
  std::vector<std::string>* notes = nullptr;  // Null unless they are wanted.
};

// `frame` is that of a CQ_TRAP_EVENT. Returns the trap's result.
int64_t JudgeEvent(FlatLedger& ledger, const ReportedEvents& reported,
                   const Frame& frame, ContractOutcome& out);
void JudgeState(FlatLedger& ledger, const ReportedEvents& reported,
                ContractOutcome& out);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_RUN_REQUESTS_H_
