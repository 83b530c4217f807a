#include "checker/testing/random_threads.h"

#include <array>
#include <cstdint>
#include <random>
#include <utility>

#include "core/kit.h"
#include "core/runtime/kit_model.h"

namespace cq::testing {
namespace {

constexpr int kMostThreads = 3;
constexpr int kLines = 4;
constexpr int kSlots = 3;
constexpr uint32_t kTicketMask = 3;

enum class Mistake : uint8_t {
  kNone,
  kLiveRegister,
  kForgottenTicket,
  kForgottenIndex,
  kForgottenId,
};
constexpr std::array kMistakeNames = {"none", "live-register",
                                      "forgotten-ticket", "forgotten-index",
                                      "forgotten-id"};

enum class Operation : uint8_t { kPush, kPop, kLock, kLoad, kTest, kPeek };
constexpr int kOperations = 6;

struct Line {
  Operation operation = Operation::kPush;
  bool fair = false;
  bool owed = false;              // A thread must not stay here.
  bool asserts = false;           // The operation's answer must be false.
  std::array<uint8_t, 2> next{};  // By that answer.
};

struct Thread {
  uint8_t line = 0;
  bool loaded = false;

  void Fields(cq::Fields& fields) const {
    fields.Add("line", line, kLines - 1);
    fields.Add("loaded", loaded);
  }
};

struct QueueEntry {
  Seq ticket;
  uint8_t thread = 0;

  void Fields(cq::Fields& fields) const {
    fields.Add("ticket", ticket, kTicketMask);
    fields.Add("thread", thread, kMostThreads - 1);
  }
};

struct ThreadsState {
  std::array<Thread, kMostThreads> threads{};
  Lock lock;
  std::array<QueueEntry, kSlots> slots{};
  uint8_t head = 0;
  uint8_t tail = 0;
  Seq next_ticket;
};

class RandomThreads {
 public:
  RandomThreads() {
    std::mt19937 random(seed_);
    threads_ = random() % 4 == 0 ? 3 : 2;
    room_ = threads_ == kMostThreads ? 1 : kSlots - 1;
    restarts_ = random() % 4 == 0;
    for (int i = 0; i < kLines; ++i) {
      Line& line = program_[i];
      line = {.operation = static_cast<Operation>(random() % kOperations),
              .fair = random() % 8 != 0,
              .owed = random() % 3 == 0,
              .asserts = random() % 2 == 0};
      // One answer goes on. The first line has no other way, or runs end there.
      line.next.fill((i + 1) % kLines);
      if (i > 0) {
        const size_t answer = random() % 2;
        line.next[answer] = random() % kLines;
      }
    }
    for (int thread = 0; thread < threads_; ++thread) {
      moves_on_[thread] = {live_, "a thread never moves on"};
    }
  }

  void Fields(cq::Fields& fields) const {
    fields.Add("threads", state.threads, threads_);
    fields.Add("lock", state.lock, threads_);
    fields.Add("slots", state.slots, kSlots);
    fields.Add("head", state.head, kSlots - 1);
    fields.Add("tail", state.tail, kSlots - 1);
    fields.Add("next_ticket", state.next_ticket, kTicketMask);
  }

  void Actions(cq::Actions& actions) {
    actions.ForEach("thread", threads_, [&](int me) {
      const bool fair = LineOf(me).fair;
      actions.AddFair("run", "thread", fair, [&] { Run(me); });
      actions.Add("may_run", "thread", !fair, [&] { Run(me); });
    });
    actions.Add("restart", "killer", restarts_, [&] {
      Thread& victim = state.threads[Choose("thread", 0, threads_ - 1)];
      victim.line = victim.line == 2 ? 0 : victim.line;
    });
  }

  void Observe() const {
    int at_the_end = 0;
    for (int thread = 0; thread < threads_; ++thread) {
      moves_on_[thread].PendingIf(LineOf(thread).owed);
      at_the_end += state.threads[thread].line == kLines - 1 ? 1 : 0;
    }
    safe_.Check(at_the_end < threads_, "all are at the end");
  }

  void Reduce() {
    ForgetRegisters();
    Rotate();
    SortAlike("thread", threads_, [&](Alike& threads) {
      threads.Owned(state.threads);
      threads.Id(state.lock);
      for (int i = 0; i < Queued() && mistake_ != Mistake::kForgottenId; ++i) {
        threads.Id(state.slots[i].thread);
      }
    });
  }

  ThreadsState state;

 private:
  const Line& LineOf(int thread) const {
    return program_[state.threads[thread].line];
  }

  int Queued() const { return (state.tail + kSlots - state.head) % kSlots; }

  void Run(int me) {
    static constexpr std::array kClauses = {"line 0", "line 1", "line 2",
                                            "line 3"};
    const Line& line = LineOf(me);
    const bool answer = Operate(line.operation, me);
    uint8_t& place = state.threads[me].line;
    safe_.Check(!line.asserts || !answer, kClauses[place]);
    place = line.next[answer ? 1 : 0];
  }

  bool Operate(Operation operation, int me) {
    switch (operation) {
      case Operation::kPush:
        return Push(me);
      case Operation::kPop:
        return Pop(me);
      case Operation::kLock:
        if (!state.lock.HeldBy(me)) {
          return !state.lock.Acquire(me);
        }
        state.lock.Release(me);
        return false;
      case Operation::kLoad:
        return state.threads[me].loaded = Queued() > 0;
      case Operation::kTest:
        return state.threads[me].loaded;
      case Operation::kPeek:
        break;
    }
    return Queued() > 0 && state.slots[state.head].thread == me;
  }

  // A full ring still uses up a ticket, so that tickets have gaps.
  bool Push(int me) {
    const Seq ticket =
        std::exchange(state.next_ticket, (state.next_ticket + 1) & kTicketMask);
    if (Queued() == room_) {
      return true;
    }
    state.slots[state.tail] = {ticket, static_cast<uint8_t>(me)};
    state.tail = (state.tail + 1) % kSlots;
    return false;
  }

  bool Pop(int me) {
    if (Queued() == 0) {
      return false;
    }
    const QueueEntry slot = std::exchange(state.slots[state.head], {});
    state.head = (state.head + 1) % kSlots;
    return slot.thread != me &&
           ((state.next_ticket - slot.ticket) & kTicketMask) != 1;
  }

  // A register is dead at a line that loads it, and in a program with no test.
  void ForgetRegisters() {
    bool tested = false;
    for (const Line& line : program_) {
      tested |= line.operation == Operation::kTest;
    }
    for (int thread = 0; thread < threads_; ++thread) {
      state.threads[thread].loaded &=
          tested && mistake_ != Mistake::kLiveRegister &&
          LineOf(thread).operation != Operation::kLoad;
    }
  }

  void Rotate() {
    if (mistake_ == Mistake::kForgottenIndex) {
      RotateRing(state.slots, kSlots, state.head);
    } else {
      RotateRing(state.slots, kSlots, state.head, state.tail);
    }
    const Rotation tickets(state.next_ticket, kTicketMask);
    tickets.Turn(state.next_ticket);
    for (int i = 0; i < Queued() && mistake_ != Mistake::kForgottenTicket;
         ++i) {
      tickets.Turn(state.slots[i].ticket);
    }
  }

  const int seed_ = Parameter("seed", {.max = 1 << 30}, "Picks the program");
  const Mistake mistake_ =
      Option("mistake", Mistake::kNone, kMistakeNames, "What Reduce() omits");
  int threads_ = 0;
  int room_ = 0;  // Less with more threads, to keep the full search short.
  bool restarts_ = false;
  std::array<Line, kLines> program_;
  const Property safe_{"safe", {}};
  const Property live_{"live", {.kind = PropertyKind::kLiveness}};
  std::array<Duty, kMostThreads> moves_on_;
};

}  // namespace

std::unique_ptr<Model> NewRandomThreads() {
  return NewKitModel<RandomThreads>("random-threads");
}

}  // namespace cq::testing
