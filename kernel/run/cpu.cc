#include "kernel/run/cpu.h"

#include <signal.h>
#include <ucontext.h>

#include <algorithm>

namespace cq::kernel {
namespace {

Faults latest_faults;

}  // namespace

Faults& LatestFaults() { return latest_faults; }

#if defined(__x86_64__)

namespace {

constexpr std::array kFaultSignals = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};
std::array<struct sigaction, NSIG> earlier_actions;

void PassOn(int signal, siginfo_t* info, void* context) {
  const struct sigaction& earlier = earlier_actions[signal];
  if ((earlier.sa_flags & SA_SIGINFO) != 0) {
    earlier.sa_sigaction(signal, info, context);
  } else if (earlier.sa_handler != SIG_DFL && earlier.sa_handler != SIG_IGN) {
    earlier.sa_handler(signal);
  } else {
    sigaction(signal, &earlier, nullptr);
    raise(signal);
  }
}

void OnFault(int signal, siginfo_t* info, void* context) {
  greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  const uint64_t pc = registers[REG_RIP];
  const uint64_t sp = registers[REG_RSP];
  if (sp < CQ_DATA_END || sp >= CQ_UNMODELLED) {
    PassOn(signal, info, context);
    return;
  }
  Faults& faults = latest_faults;
  const Site site{pc + 1, static_cast<uint64_t>(registers[REG_RBP])};
  if (signal == SIGILL &&
      std::ranges::binary_search(faults.warning_addresses, pc)) {
    if (faults.warning_count < std::ssize(faults.warnings)) {
      faults.warnings[faults.warning_count++] = site;
    }
    registers[REG_RIP] += 2;
    return;
  }
  // cli and sti. An interrupt handler is a thread, which they would not stop.
  if (signal == SIGSEGV && info->si_code == SI_KERNEL && pc >= CQ_CODE &&
      pc < CQ_CODE_END && (*At<uint8_t>(pc) & 0xfe) == 0xfa) {
    ++registers[REG_RIP];
    return;
  }
  faults.signal = signal;
  faults.address = AddressOf(info->si_addr);
  faults.site = site;
  faults.sp = sp;
  registers[REG_RSP] = At<greg_t>(CQ_GATE)[0];
  registers[REG_RIP] = At<greg_t>(CQ_GATE)[1];
  registers[REG_RAX] = 0;
}

}  // namespace

bool CanRunKernelCode() { return true; }

void CatchFaults() {
  [[maybe_unused]] static const bool installed = [] {
    struct sigaction action = {};
    action.sa_sigaction = OnFault;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
    for (const int signal : kFaultSignals) {
      sigaction(signal, &action, &earlier_actions[signal]);
    }
    return true;
  }();
  latest_faults.warning_count = 0;
}

#else

bool CanRunKernelCode() { return false; }
void CatchFaults() {}

#endif

}  // namespace cq::kernel
