// The memory that `cqcheck record` shares with the recorded processes. They add
// messages, and it turns them into the log. So a call costs no system call, a
// crash loses nothing, and several processes share one log.
//
// The preloaded library includes this, and must not need libstdc++.

#ifndef CQCHECK_RECORDINGS_RECORDER_RING_H_
#define CQCHECK_RECORDINGS_RECORDER_RING_H_

#include <pthread.h>

#include <atomic>
#include <cstdint>
#include <ctime>

namespace cq::recorder {

// The path by which a process opens the ring.
inline constexpr char kRingVariable[] = "CQCHECK_RING";

inline constexpr uint64_t kRingVersion = 2;
inline constexpr int32_t kAbsent = -1;

enum class MessageKind : uint8_t {
  // A post is announced before its call, so that it comes before any completion
  // of it. kOutcome then closes the open call on that queue.
  kPostSend,
  kPostRecv,
  kPostSrqRecv,
  kOutcome,
  kCompletion,
  kEmptyPoll,
  // The first empty poll of a CQ, and the first after each destroy of a QP.
  kEmptied,
  kCreateCq,
  kCreateSrq,
  kCreateQp,
  kModifyQp,
  kQueryQp,
  kStopping,
  kDestroying,
  kDestroyQp,
  kDestroyCq,
  kAsync,
  kBlindSpot,
};

// What the recorder cannot see.
enum class BlindSpot : uint8_t {
  kUnknownQp,
  kUnknownBuilder,
  kOtherReceives,
  kDirectAccess,
  kVendorCommand,
};

// Objects are numbered from 1 across all processes; 0 is none.
struct Message {
  MessageKind kind;
  MessageKind post =
      MessageKind::kPostSend;  // The kind of post that an outcome is for.
  bool signaled = false;       // For a new QP, that all its sends are.
  bool fenced = false;
  bool withdrawn = false;  // An outcome: the posts never reached the device.
  bool iwarp = false;
  bool adopted = false;       // A new CQ: an unknown function made it.
  bool unseen_event = false;  // A flush: the program has an event to read.
  uint8_t device = 0;
  uint32_t qp = 0;
  uint32_t cq = 0;
  uint32_t recv_cq = 0;
  uint32_t srq = 0;
  int32_t qp_num = kAbsent;  // For a modify, that of a peer on this device.
  int32_t code = 0;          // A status, a state, a type or a BlindSpot.
  int32_t opcode = 0;
  int32_t ret = 0;
  uint32_t count = 0;  // The posts accepted, a depth, or the destroys.
  uint32_t recv_depth = 0;
  int8_t timeout = kAbsent;
  int8_t retries = kAbsent;
  int8_t rnr_retries = kAbsent;
  uint32_t time_ms = 0;  // Since the ring was made.
  uint64_t wr_id = 0;
};

struct Ring {
  static constexpr uint64_t kCapacity = 1 << 16;

  uint64_t version = kRingVersion;
  // The reader holds this mutex, so that a writer never waits for one that was
  // killed.
  pthread_mutex_t reader_alive;
  uint64_t start_ms = 0;
  std::atomic<bool> closed = false;
  std::atomic<uint32_t> last_qp = 0;
  std::atomic<uint32_t> last_cq = 0;
  std::atomic<uint32_t> last_srq = 0;

  // Writers hold this mutex. It is robust, and `written` moves only past a
  // whole message, so a writer may be killed at any point.
  alignas(64) pthread_mutex_t mutex;
  std::atomic<uint64_t> written = 0;
  alignas(64) std::atomic<uint64_t> read = 0;

  // The devices' names, which Message::device indexes. Under `mutex`.
  alignas(64) char devices[256][64];
  Message messages[kCapacity];
};

// A tick of a few milliseconds, which is far cheaper to read than the time.
inline uint64_t CoarseMs() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec * uint64_t{1000} + now.tv_nsec / 1'000'000;
}

}  // namespace cq::recorder

#endif  // CQCHECK_RECORDINGS_RECORDER_RING_H_
