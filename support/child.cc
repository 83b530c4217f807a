#include "support/child.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <fstream>
#include <new>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "support/files.h"
#include "support/process.h"

namespace cq {
namespace {

constexpr int kChildPipe = 3;
constexpr int kChildSocket = 4;

void AppendWord(std::string& bytes, uint32_t word) {
  bytes.append(reinterpret_cast<const char*>(&word), sizeof(word));
}

// Consumes one message, unless some of it has yet to arrive.
std::optional<Message> Parse(std::string_view& buffer) {
  std::string_view rest = buffer;
  const auto take_word = [&](uint32_t& word) {
    if (rest.size() < sizeof(word)) {
      return false;
    }
    std::memcpy(&word, rest.data(), sizeof(word));
    rest.remove_prefix(sizeof(word));
    return true;
  };
  uint32_t header = 0;
  if (!take_word(header)) {
    return std::nullopt;
  }
  Message message{static_cast<Topic>(header & 0xff)};
  for (uint32_t parts = header >> 8, size = 0; parts > 0; --parts) {
    if (!take_word(size) || rest.size() < size) {
      return std::nullopt;
    }
    message.parts.emplace_back(rest.substr(0, size));
    rest.remove_prefix(size);
  }
  buffer = rest;
  return message;
}

void Detach(pid_t parent, int pipe, int socket) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) {
    _exit(1);
  }
  // A terminal signals the whole group, and stopping is the parent's business.
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    signal(number, SIG_IGN);
  }
  const rlimit no_core = {};
  setrlimit(RLIMIT_CORE, &no_core);
  // Either may have the number that the other is to get.
  socket = fcntl(socket, F_DUPFD, kChildSocket + 1);
  dup2(pipe, kChildPipe);
  dup2(socket, kChildSocket);
  const int nowhere = open("/dev/null", O_RDWR);
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    dup2(nowhere, standard);
  }
  // The folder's lock is among these, and must go when the parent does.
  closefrom(kChildSocket + 1);
}

void ReadFromParent(std::span<char> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = read(kChildSocket, bytes.data(), bytes.size());
    if (count == 0 || (count < 0 && errno != EINTR)) {
      _exit(1);
    }
    bytes = bytes.subspan(std::max<ssize_t>(count, 0));
  }
}

absl::Status CannotStart() {
  return absl::UnavailableError(
      absl::StrCat("cannot start a worker: ", std::strerror(errno)));
}

}  // namespace

void Send(const Message& message) {
  std::string bytes;
  AppendWord(bytes, static_cast<uint32_t>(message.topic) | message.parts.size()
                                                               << 8);
  for (const std::string& part : message.parts) {
    AppendWord(bytes, part.size());
    bytes += part;
  }
  if (!WriteAll(kChildPipe, bytes, "").ok()) {
    _exit(1);
  }
}

void FinishChild() {
  Send({Topic::kDone});
  _exit(0);
}

std::string AwaitParent() {
  uint32_t size = 0;
  ReadFromParent({reinterpret_cast<char*>(&size), sizeof(size)});
  std::string bytes(size, '\0');
  ReadFromParent(bytes);
  return bytes;
}

absl::StatusOr<std::unique_ptr<Child>> Child::Start(
    absl::FunctionRef<void()> job) {
  std::array<int, 2> ends = {};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    return CannotStart();
  }
  std::array<int, 2> sockets = {};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) != 0) {
    absl::Status status = CannotStart();
    std::ranges::for_each(ends, close);
    return status;
  }
  const pid_t parent = getpid();
  const pid_t pid = fork();
  if (pid == 0) {
    Detach(parent, ends[1], sockets[1]);
    // An exception must not unwind into this copy of the parent's stack.
    [&]() noexcept { job(); }();
    FinishChild();
  }
  absl::Status status = pid < 0 ? CannotStart() : absl::OkStatus();
  close(ends[1]);
  close(sockets[1]);
  std::unique_ptr<Child> child(new Child(pid, ends[0], sockets[0]));
  // A roomy pipe lets a worker go on while its parent writes files.
  fcntl(ends[0], F_SETPIPE_SZ, 1 << 20);
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  if (!status.ok()) {
    return status;
  }
  return child;
}

Child::~Child() {
  if (!ended()) {
    Reap();
  }
  close(pipe_);
  close(socket_);
}

void Child::Tell(std::string_view bytes) const {
  std::string whole;
  AppendWord(whole, bytes.size());
  whole += bytes;
  for (std::string_view rest = whole; !rest.empty();) {
    const ssize_t count = send(socket_, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) {
      return;
    }
    rest.remove_prefix(std::max<ssize_t>(count, 0));
  }
}

void Child::Await(std::span<Child* const> children, int milliseconds) {
  std::vector<pollfd> pipes;
  for (const Child* child : children) {
    pipes.push_back({.fd = child->pipe_, .events = POLLIN});
  }
  poll(pipes.data(), pipes.size(), milliseconds);
}

std::vector<Message> Child::Receive() {
  std::array<char, 1 << 18> bytes;
  const ssize_t count = read(pipe_, bytes.data(), bytes.size());
  std::vector<Message> messages;
  if (count > 0) {
    silence_ = sleep_ = absl::ZeroDuration();
    buffer_.append(bytes.data(), count);
    std::string_view rest = buffer_;
    while (std::optional<Message> message = Parse(rest)) {
      done_ |= message->topic == Topic::kDone;
      messages.push_back(*std::move(message));
    }
    buffer_.erase(0, buffer_.size() - rest.size());
  } else if (count == 0 && !ended()) {
    Reap();
  }
  return messages;
}

void Child::Police(uint64_t max_bytes, absl::Duration max_silence,
                   absl::Duration max_sleep) {
  if (ended() || !death_.empty()) {
    return;
  }
  // A long gap means that this process was stopped, and the child with it.
  const Clock::time_point now = Clock::now();
  const absl::Duration gap =
      std::min(absl::FromChrono(now - std::exchange(last_policed_, now)),
               absl::Milliseconds(200));
  silence_ += gap;
  sleep_ += IsAsleep(pid_) ? gap : absl::ZeroDuration();
  uint64_t pages = 0;
  std::ifstream(absl::StrCat("/proc/", pid_, "/statm")) >> pages >> pages;
  if (pages * sysconf(_SC_PAGESIZE) > max_bytes) {
    death_ = "it uses more memory than --max-memory allows";
  } else if (silence_ > max_silence || sleep_ > max_sleep) {
    death_ = "it does not return, as if blocked";
  }
  if (!death_.empty()) {
    kill(pid_, SIGKILL);
  }
}

void Child::Pause(bool paused) const {
  if (!ended()) {
    kill(pid_, paused ? SIGSTOP : SIGCONT);
  }
}

uint64_t Child::PrivateBytes() const {
  uint64_t total = 0;
  std::ifstream status(absl::StrCat("/proc/", pid_, "/status"));
  for (std::string word; status >> word;) {
    if (uint64_t kib = 0;
        (word == "RssAnon:" || word == "RssShmem:") && status >> kib) {
      total += kib << 10;
    }
  }
  return total;
}

void Child::Reap() {
  // This changes nothing for a process that is already on its way out.
  kill(pid_, SIGKILL);
  int status = 0;
  rusage usage = {};
  while (wait4(pid_, &status, 0, &usage) < 0 && errno == EINTR) {
  }
  pid_ = -1;
  cpu_seconds_ =
      absl::ToDoubleSeconds(absl::DurationFromTimeval(usage.ru_utime) +
                            absl::DurationFromTimeval(usage.ru_stime));
  if (done_) {
    death_.clear();
  } else if (death_.empty()) {
    death_ = WIFEXITED(status) ? "it ends the process"
                               : absl::StrCat("it ends the process (",
                                              strsignal(WTERMSIG(status)), ")");
  }
}

SharedWords::SharedWords(size_t count) {
  void* const memory = mmap(nullptr, count * 4, PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    throw std::bad_alloc();
  }
  words_ = {static_cast<uint32_t*>(memory), count};
}

SharedWords::~SharedWords() { munmap(words_.data(), words_.size_bytes()); }

}  // namespace cq
