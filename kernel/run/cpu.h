// Switches this thread between the checker and kernel code. Only one thread of
// the process may be in kernel code at a time.

#ifndef CQCHECK_KERNEL_RUN_CPU_H_
#define CQCHECK_KERNEL_RUN_CPU_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "kernel/guest/traps.h"

namespace cq::kernel {

// What cq_trap() leaves on top of a stack: all that its thread needs to go on.
struct Frame {
  int64_t trap;
  uint64_t a, b, c, d, e;
  uint64_t r15, r14, r13, r12, rbx, rbp;
  uint64_t pc;
};

// Whether `a` and `b` are an address and a size.
inline bool IsAccess(const Frame& frame) {
  return frame.trap <= CQ_TRAP_UPDATE;
}

// For an access, the least switch_at at which it is a scheduling point.
inline int LevelOf(const Frame& frame) { return static_cast<int>(frame.d); }
// For an access, its node among the dependencies, or 0 outside the tree's code.
inline uint32_t NodeOf(const Frame& frame) { return frame.d >> 32; }

// A point in kernel code, and the chain of frames that led to it.
struct Site {
  uint64_t pc = 0;  // Just past the start of the instruction, at least.
  uint64_t rbp = 0;
};

inline Site SiteOf(const Frame& frame) { return {frame.pc, frame.rbp}; }

// The processor exceptions that kernel code has raised.
struct Faults {
  // The WARNs that were stepped over. The caller sets and clears these.
  std::span<const uint64_t> warning_addresses;  // Sorted.
  int warning_count = 0;
  std::array<Site, 16> warnings;

  // The fault that stopped the thread.
  int signal = 0;
  uint64_t address = 0;
  Site site;
  uint64_t sp = 0;
};

template <typename T = char>
T* At(uint64_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

inline uint64_t AddressOf(const void* pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}

bool CanRunKernelCode();

// Puts our handlers in front of those that the process has, and forgets any
// switch that was abandoned. The thread needs a stack for signals.
void CatchFaults();
Faults& LatestFaults();

// Returns from the trap with `result`, and runs until the next. Null after a
// fault. No register but the result carries anything of the checker's across.
// It is inlined so that the trap's call and return stay paired, as the
// processor expects.
[[gnu::always_inline]] inline Frame* Resume([[maybe_unused]] Frame* frame,
                                            int64_t result) {
#if defined(__x86_64__)
  asm volatile(
      "sub $128, %%rsp\n"
      "push %%rbp\n"
      "push %%rbx\n"
      "lea 1f(%%rip), %%rcx\n"
      "mov %%rsp, %c[gate]\n"
      "mov %%rcx, %c[gate] + 8\n"
      "lea %c[registers](%%rdi), %%rsp\n"
      ".irp register, r15, r14, r13, r12, rbx, rbp\n"
      "pop %%\\register\n"
      ".endr\n"
      ".irp register, ecx, edx, esi, edi, r8d, r9d, r10d, r11d\n"
      "xor %%\\register, %%\\register\n"
      ".endr\n"
      "ret\n"
      "1:\n"
      "pop %%rbx\n"
      "pop %%rbp\n"
      "add $128, %%rsp\n"
      : "+a"(result), "+D"(frame)
      : [gate] "i"(CQ_GATE), [registers] "i"(offsetof(Frame, r15))
      : "rcx", "rdx", "rsi", "r8", "r9", "r10", "r11", "r12", "r13", "r14",
        "r15", "cc", "memory");
#endif
  return At<Frame>(result);
}

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_RUN_CPU_H_
