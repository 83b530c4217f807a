// Turns the ring's messages into the lines of a log.

#ifndef CQCHECK_RECORDINGS_RECORDER_LOG_WRITER_H_
#define CQCHECK_RECORDINGS_RECORDER_LOG_WRITER_H_

#include <cstdint>
#include <deque>
#include <functional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "recordings/recorder/ring.h"

namespace cq::recorder {

class LogWriter {
 public:
  // `describe` gives the name and the driver of a device, by its index.
  using Describe = std::function<std::pair<std::string, std::string>(int)>;
  LogWriter(const std::string& kernel, Describe describe);

  void Add(const Message& message);
  // `exit_code` is as a shell gives it. If `cut_short`, a recorded process is
  // still running.
  void Finish(int exit_code, bool cut_short);

  // The lines so far. The caller writes them out, and clears them.
  std::string& text() { return text_; }
  uint64_t requests() const { return requests_; }

 private:
  struct Held {
    Message message;
    bool open = false;  // A post whose call has not returned.
  };
  struct Qp {
    uint32_t send_cq = 0;
    uint32_t recv_cq = 0;
    uint32_t peer = 0;
    bool iwarp = false;
    bool ready = false;
    bool told_of_event = false;
    bool signals_all = false;
    bool destroying = false;
    bool missed = false;
  };
  struct Cq {
    uint32_t active_ms = 0;
    uint32_t next_idle_ms = 0;
    uint32_t destroys = 0;  // Of its QPs, from when each is called.
    bool adopted = false;
    bool polled = false;
    bool needs_polling = false;
    bool may_hold_leftovers = false;  // Completions of a destroyed QP.
    bool missed = false;
  };

  void Conclude(const Message& outcome);
  void Release(bool everything);
  void Write(const Message& message);
  void WritePost(const Message& post);
  void WriteCompletion(const Message& completion);
  void WriteCreation(const Message& creation);
  void WriteModify(const Message& modify);
  void WriteIdle(const Message& poll);
  void WriteDevice(int device);
  void WriteDestroying(uint32_t qp);
  void WriteDestroyed(uint32_t qp, int ret);
  void WriteEmptied(uint32_t id, Cq& cq);
  // Writes an `unrecorded` line, with the QP or the CQ that it affects, if any.
  void WriteMissed(const char* what, uint32_t qp = 0, uint32_t cq = 0);
  void ExpectPolling(const Message& post);
  void RequirePolling(const Cq& cq);
  void Touch(const Message& message, uint32_t qp);
  uint32_t QpNumbered(const Message& message) const;

  Describe describe_;
  std::string text_;
  uint64_t requests_ = 0;

  // A post's line needs its outcome, so what follows waits for that too.
  std::deque<Held> held_;
  uint64_t released_ = 0;
  // By the queue, the places of its open posts, counted from the first message.
  absl::flat_hash_map<uint64_t, std::vector<uint64_t>> open_;

  absl::flat_hash_map<uint32_t, Qp> qps_;
  absl::flat_hash_map<uint32_t, Cq> cqs_;
  // By device and number. It outlasts the QP, as its completions may.
  absl::flat_hash_map<std::pair<int, int32_t>, uint32_t> numbered_;
  std::set<int> devices_;
  std::set<std::string> missed_;
};

}  // namespace cq::recorder

#endif  // CQCHECK_RECORDINGS_RECORDER_LOG_WRITER_H_
