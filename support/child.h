// A forked process that does one job and reports through a pipe. It has a copy
// of its parent's memory, none of its files, and never outlives it.

#ifndef CQCHECK_SUPPORT_CHILD_H_
#define CQCHECK_SUPPORT_CHILD_H_

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <new>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace cq {

// What a child's message is about, and the parts that follow.
enum class Topic : uint8_t {
  kAlive,
  kNews,      // From a job that goes on.
  kOutcome,   // Of a job: a status code, and the result or the error.
  kQuestion,  // From a job that then waits for its parent's answer.
  kDone,
  kFirstCustom,  // A caller may number topics of its own from here.
};

struct Message {
  Topic topic = Topic::kAlive;
  std::vector<std::string> parts;
};

// In a child: sends a message; or says that the job is done, and exits.
void Send(const Message& message);
[[noreturn]] void FinishChild();
// In a child: waits for what Child::Tell() sends. It exits if nothing can come.
std::string AwaitParent();

class Child {
 public:
  static absl::StatusOr<std::unique_ptr<Child>> Start(
      absl::FunctionRef<void()> job);

  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  // Kills the process if it is still there.
  ~Child();

  // Waits for one of `children` to have something to say, or to end.
  static void Await(std::span<Child* const> children, int milliseconds);

  // Waits only while the child has much that it has not read. If it has died,
  // Receive() tells.
  void Tell(std::string_view bytes) const;

  // The whole messages that have arrived.
  std::vector<Message> Receive();

  // Kills a child that has used too much memory, or that has said nothing for
  // too long, awake or asleep. Call it several times a second.
  void Police(uint64_t max_bytes, absl::Duration max_silence,
              absl::Duration max_sleep);

  void Pause(bool paused) const;
  // What it holds in memory, the program's own files aside.
  uint64_t PrivateBytes() const;

  // These hold once Receive() has seen the end of the pipe.
  bool ended() const { return pid_ < 0; }
  // How it ended, unless through FinishChild().
  const std::string& death() const { return death_; }
  double cpu_seconds() const { return cpu_seconds_; }

 private:
  using Clock = std::chrono::steady_clock;

  Child(pid_t pid, int pipe, int socket)
      : pid_(pid), pipe_(pipe), socket_(socket) {}
  void Reap();

  pid_t pid_;
  const int pipe_;
  const int socket_;  // To the child. Unlike a pipe, it need not raise SIGPIPE.
  std::string buffer_;
  Clock::time_point last_policed_ = Clock::now();
  absl::Duration silence_;
  absl::Duration sleep_;  // Part of that.
  bool done_ = false;
  std::string death_;
  double cpu_seconds_ = 0;
};

// Zeroed words that a process shares with the children it starts later.
class SharedWords {
 public:
  explicit SharedWords(size_t count);
  SharedWords(const SharedWords&) = delete;
  SharedWords& operator=(const SharedWords&) = delete;
  ~SharedWords();

  std::span<uint32_t> words() const { return words_; }

 private:
  std::span<uint32_t> words_;
};

// The same for one small object, such as an atomic.
template <typename T>
class Shared {
 public:
  T& operator*() const { return *value_; }

 private:
  static_assert(std::is_trivially_destructible_v<T>);

  SharedWords words_{(sizeof(T) + 3) / 4};
  T* const value_ = new (words_.words().data()) T();
};

}  // namespace cq

#endif  // CQCHECK_SUPPORT_CHILD_H_
