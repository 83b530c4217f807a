// Wraps the C library's functions that end a process or a thread, so that a
// model cannot end a run with an exit code of its own, such as 0. A model binds
// to these definitions, since the dynamic linker searches the program first.

#include <dlfcn.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdarg>
#include <cstdlib>

#include "cli/watchdog.h"
#include "core/runtime/guard.h"

namespace {

template <typename Argument>
[[noreturn]] void CallLibrary(const char* name, Argument argument) {
  reinterpret_cast<void (*)(Argument)>(dlsym(RTLD_NEXT, name))(argument);
  std::abort();
}

}  // namespace

extern "C" {

void exit(int code) noexcept {
  cq::Watchdog::RefuseExit("it called exit()");
  CallLibrary("exit", code);
}

void quick_exit(int code) noexcept {
  cq::Watchdog::RefuseExit("it called quick_exit()");
  CallLibrary("quick_exit", code);
}

void _exit(int code) {
  cq::Watchdog::RefuseExit("it called _exit()");
  CallLibrary("_exit", code);
}

void _Exit(int code) noexcept {
  cq::Watchdog::RefuseExit("it called _Exit()");
  CallLibrary("_Exit", code);
}

void pthread_exit(void* result) {
  constexpr const char* kReason = "it called pthread_exit()";
  if (gettid() == getpid()) {
    cq::Watchdog::RefuseExit(kReason);
  }
  // Other threads, such as MPI's, may end if they are in no guarded call.
  cq::LeaveGuardedCall(kReason);
  CallLibrary("pthread_exit", result);
}

#ifndef CQCHECK_SANITIZED  // The wrapper reads more arguments than were passed.
long syscall(long number, ...) noexcept {
  if (number == SYS_exit_group || number == SYS_exit) {
    cq::Watchdog::RefuseExit("it made the system call exit");
  }
  std::array<long, 6> words = {};
  va_list arguments;
  va_start(arguments, number);
  for (long& word : words) {
    word = va_arg(arguments, long);
  }
  va_end(arguments);
  // The lock of an ordinary static variable would call this function.
  static constinit std::atomic<void*> library = nullptr;
  if (library == nullptr) {
    library = dlsym(RTLD_NEXT, "syscall");
  }
  return reinterpret_cast<long (*)(long, ...)>(library.load())(
      number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
#endif

}  // extern "C"
