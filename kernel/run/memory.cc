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

constexpr char kOutOfBounds[] = "memory beyond an object is touched";

uint64_t RoundUp(uint64_t value, uint64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

bool Map(uint64_t begin, uint64_t end, int protection, int flags = MAP_FIXED) {
  return mmap(At(begin), end - begin, protection,
              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1,
              0) == At(begin);
}

// Each granule has a mark: how many of its bytes are allocated, or kFreed. An
// object's first mark also has its allocator, and whether it is watched.
constexpr uint64_t kGranule = 16;
constexpr uint8_t kFreed = 0xff;
constexpr uint8_t kBytesMask = 0x1f;
constexpr int kAllocatorShift = 5;
constexpr uint8_t kWatched = 0x80;

constexpr uint64_t kHeapStride = (CQ_HEAPS_END - CQ_HEAPS) / Memory::kHeaps;
constexpr uint64_t kMarkBytes = 256 << 10;

static_assert(kHeapStride % kPageBytes == 0 &&
              kMarkBytes + Memory::kMaxHeapBytes +
                      5 * kPageBytes * Memory::kHeaps <=
                  kHeapStride);
static_assert(CQ_HEAPS_END + Memory::kShadowOffset <= CQ_UNMODELLED);

// The largest ledger fits between this and the variables.
constexpr uint64_t kLowestData =
    CQ_DATA - kPageBytes - FlatLedger::EntryBytes(CQ_MAX_REQUESTS);
static_assert(kLowestData % kPageBytes == 0 && kLowestData >= CQ_CODE_END);

constexpr uint64_t kMasks = CQ_DATA + CQ_UNSET_OFFSET;
constexpr uint64_t kMasksEnd = CQ_HEAPS_END + CQ_UNSET_OFFSET;
static_assert(kMasks >= CQ_END);

struct HeapHeader {
  uint32_t bytes;
  uint32_t last_gap;  // The unmarked bytes with which the heap ends.
};

// Heaps are staggered, to fall in different sets of the processor's cache.
uint64_t StartOf(uint64_t heap) {
  return CQ_HEAPS + heap * (kHeapStride + 5 * kPageBytes) + kMarkBytes;
}

uint64_t HeapAt(uint64_t address) { return (address - CQ_HEAPS) / kHeapStride; }

HeapHeader& Header(uint64_t heap) { return At<HeapHeader>(StartOf(heap))[-1]; }

bool IsInHeap(uint64_t address) {
  const uint64_t heap = HeapAt(address);
  return heap < Memory::kHeaps && address - StartOf(heap) < Header(heap).bytes;
}

uint64_t MarkAddress(uint64_t address) {
  const uint64_t start = StartOf(HeapAt(address));
  return start - Memory::kChunkBytes - 1 - (address - start) / kGranule;
}

uint8_t& Mark(uint64_t address) { return *At<uint8_t>(MarkAddress(address)); }

const char* MisuseOfHeap(uint64_t address, uint64_t last) {
  // The last granule of a heap is unmarked, so this stops within it.
  for (address -= address % kGranule; address <= last; address += kGranule) {
    const uint8_t mark = Mark(address);
    if (mark == kFreed) {
      return Memory::kFreedClause;
    }
    if ((mark & kBytesMask) <= std::min(last - address, kGranule - 1)) {
      return kOutOfBounds;
    }
  }
  return nullptr;
}

}  // namespace

absl::Status Memory::Install(const std::shared_ptr<const Image>& image) {
  if (image == image_) {
    return absl::OkStatus();
  }
  image_ = nullptr;
  constexpr int kWritable = PROT_READ | PROT_WRITE;
  const uint64_t code_end = CQ_CODE + RoundUp(image->code.size(), kPageBytes);
  reserved_ = Map(CQ_GATE, kMasksEnd + kShadowOffset, PROT_NONE,
                  reserved_ ? MAP_FIXED : MAP_FIXED_NOREPLACE);
  bool mapped = reserved_ && Map(CQ_GATE, code_end, kWritable) &&
                Map(kLowestData, CQ_DATA_END, kWritable) &&
                Map(CQ_HEAPS, CQ_HEAPS_END, kWritable) &&
                Map(kMasks, kMasksEnd, kWritable);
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
        "\nIt needs 768 MB of addresses; raise 'ulimit -v' if that is set.");
  }
  image_ = image;
  return absl::OkStatus();
}

void Memory::MakeLedger(uint64_t requests) {
  if (requests > CQ_MAX_REQUESTS || ledger().traits != 0) {
    throw std::logic_error(
        "it starts two consumers, or one with too many requests");
  }
  ledger().MakeRoom(LedgerStart(requests), requests);
}

Memory::Regions Memory::regions() const {
  Regions regions = {{LedgerRegion().begin,
                      RoundUp(CQ_DATA + image_->data.size(), kChunkBytes)}};
  for (int heap = 0; heap < kHeaps; ++heap) {
    if (Header(heap).bytes != 0) {
      const uint64_t end = StartOf(heap) + Header(heap).bytes;
      regions.push_back({MarkAddress(end) / kChunkBytes * kChunkBytes,
                         RoundUp(end, kChunkBytes)});
    }
  }
  return regions;
}

bool Memory::IsWritable(uint64_t address, uint64_t bytes) const {
  const auto is_within = [&](uint64_t begin, uint64_t end) {
    return address >= begin && address < end && bytes <= end - address;
  };
  const int stack = StackAt(address);
  return is_within(LedgerRegion().begin, CQ_DATA + image_->data.size()) ||
         is_within(CQ_HEAPS, CQ_HEAPS_END) ||
         (stack >= 0 &&
          is_within(CQ_STACKS + stack * kStackStride + kStackBytes,
                    StackTop(stack)));
}

void Memory::Zero() {
  for (const MemoryRegion& region : regions()) {
    std::memset(At(region.begin), 0, region.end - region.begin);
  }
  for (const uint64_t block : unset_.blocks()) {
    std::memset(At(block), 0, UnsetMemory::kBlockBytes);
  }
  frames_ = {};
}

void Memory::Clear() {
  Zero();
  std::ranges::copy(image_->data, At(CQ_DATA));
}

void Memory::CopyToShadow() const {
  if (!Map(kLowestData + kShadowOffset, CQ_HEAPS_END + kShadowOffset,
           PROT_READ | PROT_WRITE) ||
      !Map(kMasks + kShadowOffset, kMasksEnd + kShadowOffset,
           PROT_READ | PROT_WRITE)) {
    throw std::system_error(errno, std::generic_category(), "mmap");
  }
  for (const uint64_t block : unset_.blocks()) {
    std::memcpy(At(block + kShadowOffset), At(block), UnsetMemory::kBlockBytes);
  }
  for (const MemoryRegion& region : regions()) {
    std::memcpy(At(region.begin + kShadowOffset), At(region.begin),
                region.end - region.begin);
  }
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

// Each stack and each region is saved as its bounds and then its bytes.
void Memory::Save(std::string& state) const {
  state.clear();
  Regions all = regions();
  for (int thread = 0; thread < CQ_MAX_THREADS; ++thread) {
    if (frames_[thread] != nullptr) {
      all.push_back({AddressOf(frames_[thread]), StackTop(thread)});
    }
  }
  for (const uint64_t block : unset_.blocks()) {
    if (UnsetMemory::Any(block - CQ_UNSET_OFFSET, UnsetMemory::kBlockBytes)) {
      all.push_back({block, block + UnsetMemory::kBlockBytes});
    }
  }
  for (const MemoryRegion& region : all) {
    state.append(reinterpret_cast<const char*>(&region), sizeof(region));
    state.append(At(region.begin), region.end - region.begin);
  }
}

void Memory::Load(std::string_view state) {
  Zero();
  while (!state.empty()) {
    MemoryRegion region;
    state.remove_prefix(
        state.copy(reinterpret_cast<char*>(&region), sizeof(region)));
    state.remove_prefix(
        state.copy(At(region.begin), region.end - region.begin));
    if (const int thread = StackAt(region.begin); thread >= 0) {
      frames_[thread] = At<Frame>(region.begin);
    } else if (region.begin >= kMasks) {
      unset_.AddBlocks(region.begin - CQ_UNSET_OFFSET,
                       region.end - region.begin);
    }
  }
}

MemoryRegion Memory::HeaderOf(int heap) {
  return {AddressOf(&Header(heap)), StartOf(heap)};
}

MemoryRegion Memory::MarksOf(uint64_t address, uint64_t bytes) {
  const uint64_t heap = HeapAt(address);
  const uint64_t offset = address - StartOf(heap);
  if (heap >= kHeaps || offset >= kMaxHeapBytes || bytes == 0) {
    return {};
  }
  return {MarkAddress(address + std::min(bytes, kMaxHeapBytes - offset) - 1),
          MarkAddress(address) + 1};
}

uint64_t Memory::ObjectBytes(uint64_t address) {
  uint64_t bytes = 0;
  while (IsInHeap(address + bytes) && Mark(address + bytes) != 0) {
    bytes += kGranule;
  }
  return bytes;
}

uint64_t Memory::Allocate(int heap, const Allocation& request) {
  const uint64_t bytes = request.bytes;
  if (bytes == 0) {
    return kEmptyObject;
  }
  HeapHeader& header = Header(heap);
  // The compiler counts on the kernel's alignments, and drivers on that of the
  // largest power of two that divides the size.
  const uint64_t alignment =
      std::max({bytes > 2 * kPageBytes ? kPageBytes
                : bytes >= 64          ? 64
                                       : kGranule,
                std::min(bytes & -bytes, kMaxHeapBytes), request.alignment});
  // On each side lies an unmarked gap that would hold one more element, were
  // the object an array. Neighbours share a gap.
  const uint64_t gap = RoundUp(std::min(bytes, kPageBytes), kGranule);
  const uint64_t widening = gap - std::min<uint64_t>(gap, header.last_gap);
  const uint64_t object =
      RoundUp(StartOf(heap) + header.bytes + widening, alignment);
  const uint64_t used = RoundUp(object + bytes, kGranule) + gap - StartOf(heap);
  if (bytes > kMaxHeapBytes || used + kPageBytes > kMaxHeapBytes) {
    throw std::length_error(
        "its objects and the gaps between them take over 2 MB in one run, and "
        "freed memory is never used again; lower the bounds");
  }
  header.bytes = used;
  header.last_gap = gap;
  for (uint64_t offset = 0; offset < bytes; offset += kGranule) {
    Mark(object + offset) = std::min(bytes - offset, kGranule);
  }
  Mark(object) |= request.allocator << kAllocatorShift;
  if (request.origin != 0) {
    Mark(object) |= kWatched;
    OriginOf(object) = request.origin;
  }
  return object;
}

MemoryRegion Memory::MarksOfHeap(int heap) {
  return MarksOf(StartOf(heap), Header(heap).bytes);
}

std::vector<uint64_t> Memory::Watched(int heap) {
  std::vector<uint64_t> objects;
  for (uint64_t at = StartOf(heap); IsInHeap(at); at += kGranule) {
    if (Mark(at) != kFreed && (Mark(at) & kWatched) != 0) {
      objects.push_back(at);
    }
  }
  return objects;
}

int Memory::AllocatorOf(uint64_t address) {
  return IsInHeap(address) ? (Mark(address) & ~kWatched) >> kAllocatorShift : 0;
}

int Memory::AllocatorAround(uint64_t address) {
  if (!IsInHeap(address) || Mark(address) == 0 || Mark(address) == kFreed) {
    return StackAt(address) >= 0 ? CQ_FROM_EITHER : 0;
  }
  while (Mark(address - kGranule) != 0) {
    address -= kGranule;
  }
  return AllocatorOf(address);
}

const char* Memory::Free(uint64_t address, uint64_t allocator) {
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
  const uint64_t from = AllocatorOf(address);
  if (from != 0 && allocator != 0 && from != allocator) {
    return allocator == CQ_FROM_KMALLOC
               ? "kfree() is given what may have come from vmalloc()"
               : "vfree() is given what may have come from kmalloc()";
  }
  for (; Mark(address) != 0; address += kGranule) {
    Mark(address) = kFreed;
    std::memset(At(address), 0, kGranule);
    unset_.Fill(address, kGranule, 0);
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
  if (const int thread = StackAt(address); thread >= 0) {
    return is_within(LiveFrom(thread), StackTop(thread) - LiveFrom(thread))
               ? nullptr
               : kReturnedClause;
  }
  if (is_within(CQ_CODE, image_->code.size())) {
    return writes ? "a constant is written to" : nullptr;
  }
  return address < 16 * kPageBytes ? "a null pointer is followed"
                                   : "a wild pointer is followed";
}

}  // namespace cq::kernel
