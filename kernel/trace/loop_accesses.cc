#include "kernel/trace/loop_accesses.h"

#include <map>
#include <utility>

#include "kernel/run/machine.h"

namespace cq::kernel {

void LoopAccesses::Add(std::span<const Access> accesses) {
  for (const Access& access : accesses) {
    const bool reads = (access.effects & (CQ_READS | CQ_UPDATES)) == CQ_READS;
    if (Memory::StackAt(access.address) < 0 &&
        (reads || (access.effects & CQ_WRITES) != 0)) {
      accesses_.insert({reads, access.address, access.bytes});
    }
  }
}

std::string LoopAccesses::WithUnreadMemoryOf(const std::string& earlier,
                                             const std::string& present) const {
  Memory& memory = Machine::memory();
  std::map<uint32_t, char> unread;
  memory.Load(earlier);
  // The writes come first.
  for (const auto& [reads, address, bytes] : accesses_) {
    for (uint32_t at = address; at < address + bytes; ++at) {
      if (reads) {
        unread.erase(at);
      } else {
        unread[at] = *At(at);
      }
    }
  }
  memory.Load(present);
  const auto swap_bytes = [&] {
    for (auto& [address, byte] : unread) {
      std::swap(*At(address), byte);
    }
  };
  swap_bytes();
  std::string state;
  memory.Save(state);
  swap_bytes();
  return state;
}

}  // namespace cq::kernel
