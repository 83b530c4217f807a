// Copies, and the hooks of the compiler's plugin and of the kernel's atomics.

#include <linux/kcsan-checks.h>
#include <linux/string.h>

#include "kernel/guest/primitives/stand_in.h"

// A scheduling point at `level`, for an access that follows.
static void before_access(const void* address, size_t bytes, bool writes,
                          int level) {
  CQ_TRAP(ACCESS, address, bytes, writes ? CQ_WILL_WRITE : 0, level);
}

// Every atomic, bit operation and reference count calls this first.
STAND_IN(void, __kcsan_check_access,
         (const volatile void* place, size_t bytes, int type)) {
  const void* address = (const void*)place;
  const bool writes = type & KCSAN_ACCESS_WRITE;
  if (type & KCSAN_ACCESS_ASSERT) {
    return;
  }
  if (type & KCSAN_ACCESS_ATOMIC) {
    before_access(address, bytes, writes, CQ_AT_ATOMICS);
  } else if (writes && bytes == sizeof(long)) {
    // __set_bit() and its kin follow with one instruction, but another CPU can
    // come between its load and its store. So store the word back as it was
    // loaded, which loses any update in between.
    const long loaded = CQ_TRAP(LOAD, address, bytes, 0, CQ_AT_ACCESSES);
    CQ_TRAP(STORE, address, bytes, loaded, CQ_AT_ACCESSES);
  } else {
    before_access(address, bytes, writes, CQ_AT_ACCESSES);
  }
}
CQ_IGNORE(kcsan_atomic_next);
CQ_IGNORE(kcsan_disable_current);
CQ_IGNORE(kcsan_enable_current);
CQ_IGNORE(kcsan_enable_current_nowarn);
CQ_IGNORE(kcsan_flat_atomic_begin);
CQ_IGNORE(kcsan_flat_atomic_end);
CQ_IGNORE(kcsan_nestable_atomic_begin);
CQ_IGNORE(kcsan_nestable_atomic_end);

// The compiler's plugin makes this of `*address += delta`.
void cq_add(void* address, size_t bytes, long delta, long level) {
  const long old = CQ_TRAP(LOAD, address, bytes, CQ_UPDATES, level);
  CQ_TRAP(UPDATE, address, bytes, old + delta, level);
}

void cq_track(const void* address, size_t bytes, long effects);
void cq_fill(void* to, int value, size_t bytes);
void cq_move(void* to, const void* from, size_t bytes);

STAND_IN(void*, memset, (void* to, int value, size_t bytes)) {
  cq_track(to, bytes, CQ_WRITES);
  cq_fill(to, value, bytes);
  return to;
}

STAND_IN(void*, memmove, (void* to, const void* from, size_t bytes)) {
  cq_track(from, bytes, CQ_READS);
  cq_track(to, bytes, CQ_WRITES | CQ_COPIES);
  CQ_TRAP(COPIES_UNSET, to, bytes, from, 0);
  cq_move(to, from, bytes);
  return to;
}
SAME_AS(memcpy, memmove);

STAND_IN(int, memcmp, (const void* one, const void* other, size_t bytes)) {
  const u8* left = one;
  const u8* right = other;
  before_access(left, bytes, false, CQ_AT_ACCESSES);
  before_access(right, bytes, false, CQ_AT_ACCESSES);
  size_t same = 0;
  while (same < bytes && left[same] == right[same]) {
    ++same;
  }
  CQ_TRAP(USES_MEMORY, left, min(same + 1, bytes), 0, 0);
  CQ_TRAP(USES_MEMORY, right, min(same + 1, bytes), 0, 0);
  return same < bytes ? left[same] - right[same] : 0;
}
SAME_AS(bcmp, memcmp);
