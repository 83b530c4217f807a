#include "kernel/run/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <stdexcept>
#include <system_error>

namespace cq::kernel {
namespace {

constexpr uint64_t kPageBytes = 4096;
// What the kernel returns for an allocation of nothing.
constexpr uint64_t kEmptyObject = 16;

constexpr char kFreedClause[] = "freed memory is touched";
constexpr char kOutOfBounds[] = "memory beyond an object is touched";

uint64_t RoundUp(uint64_t value, uint64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

bool Map(uint64_t begin, uint64_t end, int protection, int flags = MAP_FIXED) {
  return mmap(At(begin), end - begin, protection,
              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1,
              0) == At(begin);
}

}  // namespace

absl::Status Memory::Install(const std::shared_ptr<const Image>& image) {
  if (image == image_) {
    return absl::OkStatus();
  }
  image_ = nullptr;
  constexpr int kWritable = PROT_READ | PROT_WRITE;
  const uint64_t code_end = CQ_CODE + RoundUp(image->code.size(), kPageBytes);
  reserved_ = Map(CQ_GATE, CQ_END, PROT_NONE,
                  reserved_ ? MAP_FIXED : MAP_FIXED_NOREPLACE);
  bool mapped = reserved_ && Map(CQ_GATE, code_end, kWritable) &&
                Map(kLowest, CQ_DATA_END, kWritable);
  for (int thread = 0; mapped && thread < kStacks; ++thread) {
    const uint64_t end = CQ_STACKS + (thread + 1) * kStackStride;
    mapped = Map(end - kStackBytes, end, kWritable);
  }
  if (mapped) {
    std::ranges::copy(image->code, At(CQ_CODE));
    std::ranges::copy(image->frame_sizes, At<uint16_t>(CQ_FRAME_SIZES));
    mapped =
        mprotect(At(CQ_CODE), code_end - CQ_CODE, PROT_READ | PROT_EXEC) == 0;
  }
  if (!mapped) {
    return absl::InvalidArgumentError(
        "cannot map memory for kernel code: " +
        std::generic_category().message(errno) +
        "\nIt needs 512 MB of addresses; raise 'ulimit -v' if that is set.");
  }
  image_ = image;
  heap_ = RoundUp(CQ_DATA + image->data.size() + kGranule, 64);
  return absl::OkStatus();
}

void Memory::Clear() {
  std::memset(At(begin()), 0, end() - begin());
  std::ranges::copy(image_->data, At(CQ_DATA));
  frames_ = {};
}

void Memory::SetStack(int thread, std::string_view bytes) {
  const uint64_t sp = StackTop(thread) - bytes.size();
  bytes.copy(At(sp), bytes.size());
  frames_[thread] = bytes.empty() ? nullptr : At<Frame>(sp);
}

bool Memory::IsOnStack(uint64_t address) {
  const uint64_t thread = (address - CQ_STACKS) / kStackStride;
  return thread < kStacks && address % 8 == 0 &&
         address % kStackStride >= kStackStride - kStackBytes &&
         address + 16 <= StackTop(static_cast<int>(thread));
}

uint16_t Memory::StacksPointedTo(std::string_view bytes) {
  uint16_t threads = 0;
  for (size_t at = 0; at + sizeof(uint32_t) <= bytes.size(); ++at) {
    uint32_t word = 0;
    std::memcpy(&word, &bytes[at], sizeof(word));
    for (const uint32_t address : {word, __builtin_bswap32(word)}) {
      const uint64_t thread = (address - uint64_t{CQ_STACKS}) / kStackStride;
      if (thread < CQ_MAX_THREADS &&
          address % kStackStride >= kStackStride - kStackBytes) {
        threads |= 1 << thread;
      }
    }
  }
  return threads;
}

void Memory::Save(std::string& state) const {
  std::array<uint32_t, 1 + CQ_MAX_THREADS> header = {
      static_cast<uint32_t>(begin())};
  for (int thread = 0; thread < CQ_MAX_THREADS; ++thread) {
    header[1 + thread] = Stack(thread).size();
  }
  state.assign(reinterpret_cast<const char*>(&header), sizeof(header));
  for (int thread = 0; thread < CQ_MAX_THREADS; ++thread) {
    state += Stack(thread);
  }
  state.append(At(begin()), end() - begin());
}

void Memory::Load(std::string_view state) {
  std::memset(At(begin()), 0, end() - begin());
  std::array<uint32_t, 1 + CQ_MAX_THREADS> header = {};
  state.remove_prefix(
      state.copy(reinterpret_cast<char*>(&header), sizeof(header)));
  for (int thread = 0; thread < CQ_MAX_THREADS; ++thread) {
    SetStack(thread, state.substr(0, header[1 + thread]));
    state.remove_prefix(header[1 + thread]);
  }
  state.copy(At(header[0]), state.size());
}

uint64_t Memory::Allocate(uint64_t bytes) {
  if (bytes == 0) {
    return kEmptyObject;
  }
  // The compiler counts on the kernel's alignments.
  const uint64_t alignment = bytes > 2 * kPageBytes ? kPageBytes
                             : bytes >= 64          ? 64
                                                    : kGranule;
  // On each side lies an unmarked gap that would hold one more element, were
  // the object an array. Neighbours share a gap.
  const uint64_t gap = RoundUp(std::min(bytes, kPageBytes), kGranule);
  const uint64_t widening = gap - std::min<uint64_t>(gap, record().last_gap);
  const uint64_t object =
      RoundUp(heap_ + record().heap_bytes + widening, alignment);
  const uint64_t used = RoundUp(object + bytes, kGranule) + gap - heap_;
  if (bytes > kMaxHeapBytes || used + kPageBytes > kMaxHeapBytes) {
    throw std::length_error(
        "its objects and the gaps between them take over 2 MB in one run, and "
        "freed memory is never used again; lower the bounds");
  }
  record().heap_bytes = used;
  record().last_gap = gap;
  for (uint64_t offset = 0; offset < bytes; offset += kGranule) {
    Mark(object + offset) = std::min(bytes - offset, kGranule);
  }
  return object;
}

const char* Memory::Free(uint64_t address) {
  if (address == kEmptyObject) {
    return nullptr;
  }
  if (!IsInHeap(address) || address % kGranule != 0 || Mark(address) == 0 ||
      Mark(address - kGranule) != 0) {
    return "something is freed that was never allocated";
  }
  if (Mark(address) == kFreed) {
    return "an object is freed twice";
  }
  for (; Mark(address) != 0; address += kGranule) {
    Mark(address) = kFreed;
    std::memset(At(address), 0, kGranule);
  }
  return nullptr;
}

const char* Memory::MisuseOfHeap(uint64_t address, uint64_t last) const {
  // The last granule of the heap is unmarked, so this stops within it.
  for (address -= address % kGranule; address <= last; address += kGranule) {
    const uint8_t mark = Mark(address);
    if (mark == kFreed) {
      return kFreedClause;
    }
    if (mark <= std::min(last - address, kGranule - 1)) {
      return kOutOfBounds;
    }
  }
  return nullptr;
}

const char* Memory::Misuse(uint64_t address, uint64_t bytes,
                           bool writes) const {
  const auto is_within = [&](uint64_t begin, uint64_t size) {
    return address - begin < size && bytes <= size - (address - begin);
  };
  if (bytes == 0 || is_within(CQ_DATA, image_->data.size())) {
    return nullptr;
  }
  if (IsInHeap(address)) {
    return MisuseOfHeap(address, address + std::min(bytes, kMaxHeapBytes) - 1);
  }
  if (const uint64_t thread = (address - CQ_STACKS) / kStackStride;
      thread < kStacks) {
    std::string_view live = Stack(static_cast<int>(thread));
    // The trap's frame lies where the variables of the last callee were.
    live.remove_prefix(std::min(sizeof(Frame), live.size()));
    return is_within(AddressOf(live.data()), live.size())
               ? nullptr
               : "a variable is touched whose function has returned";
  }
  if (is_within(CQ_CODE, image_->code.size())) {
    return writes ? "a constant is written to" : nullptr;
  }
  return address < 16 * kPageBytes ? "a null pointer is followed"
                                   : "a wild pointer is followed";
}

}  // namespace cq::kernel
