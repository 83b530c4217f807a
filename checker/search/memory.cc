#include "checker/search/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>

namespace cq {
namespace {

constexpr size_t kSmallestBytes = size_t{16} << 10;
constexpr size_t kHugePageBytes = size_t{2} << 20;

size_t RoundUp(size_t bytes) {
  if (bytes < kHugePageBytes) {
    return std::bit_ceil(std::max(bytes, kSmallestBytes));
  }
  return (bytes + kHugePageBytes - 1) / kHugePageBytes * kHugePageBytes;
}

// Huge pages need aligned addresses, which older kernels do not guarantee.
void* MapAligned(size_t bytes) {
  const size_t slack = bytes >= kHugePageBytes ? kHugePageBytes : 0;
  void* const mapped = mmap(nullptr, bytes + slack, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapped == MAP_FAILED || slack == 0) {
    return mapped;
  }
  auto* const start = static_cast<std::byte*>(mapped);
  const size_t skip = -reinterpret_cast<uintptr_t>(start) % kHugePageBytes;
  if (skip > 0) {
    munmap(start, skip);
  }
  munmap(start + skip + bytes, slack - skip);
  return start + skip;
}

}  // namespace

bool Pages::Grow(size_t bytes) {
  const size_t wanted = RoundUp(bytes);
  if (!budget_.Take(wanted - bytes_)) {
    return false;
  }
  if (wanted > mapped_bytes_) {
    // Addresses cost nothing until they are touched, so take plenty.
    const size_t mapping = std::max(wanted, 2 * mapped_bytes_);
    void* const place = MapAligned(mapping);
    if (place == MAP_FAILED ||
        (data_ != nullptr &&
         mremap(data_, mapped_bytes_, mapping, MREMAP_MAYMOVE | MREMAP_FIXED,
                place) == MAP_FAILED)) {
      if (place != MAP_FAILED) {
        munmap(place, mapping);
      }
      budget_.GiveBack(wanted - bytes_);
      return false;
    }
    data_ = static_cast<std::byte*>(place);
    mapped_bytes_ = mapping;
    // A forked helper would keep the old copy of each page that changes.
    madvise(data_, mapping, MADV_DONTFORK);
    if (mapping > kHugePageBytes) {
      madvise(data_, mapping, MADV_HUGEPAGE);
    }
  }
  bytes_ = wanted;
  return true;
}

Pages::~Pages() {
  if (data_ != nullptr) {
    munmap(data_, mapped_bytes_);
  }
  budget_.GiveBack(bytes_);
}

}  // namespace cq
