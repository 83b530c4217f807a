// XArrays, for a harness that does not compile lib/xarray.c. Each call is one
// step here, whereas a lookup that races with the real one's nodes being freed
// multiplies the states many times. There are no marks, and no xas_ calls.

#include <linux/xarray.h>

#include "kernel/guest/primitives/stand_in.h"

enum { TABLE_SLOTS = 16 };

// xa_head points to a table, unless the array is empty. A free slot has no
// entry.
struct table {
  struct slot {
    unsigned long index;
    void* entry;
  } slots[TABLE_SLOTS];
};

#define for_each_slot(one, array)                         \
  for (struct slot* one = (array)->xa_head, *start = one; \
       one != NULL && one < start + TABLE_SLOTS; ++one)   \
    if (one->entry != NULL)

// The barrier stands for the dependency of a lookup's result.
static void begin_call(struct xarray* array) {
  CQ_TRAP(ACCESS, &array->xa_head, sizeof(array->xa_head), 0, CQ_AT_ATOMICS);
  cq_barrier(CQ_ORDERS_LOADS);
}

static void begin_change(struct xarray* array) {
  const u32* held = my_context()->spinlocks;
  bool is_locked = false;
  for (int i = 0; i < ARRAY_SIZE(my_context()->spinlocks); ++i) {
    is_locked |= held[i] == (u32)(long)&array->xa_lock;
  }
  if (!is_locked && !is_setting_up()) {
    complain("an XArray is changed without its lock");
  }
  cq_barrier(CQ_ORDERS_STORES);
  begin_call(array);
}

static struct slot* find_slot(struct xarray* array, unsigned long index) {
  for_each_slot(slot, array) {
    if (slot->index == index) {
      return slot;
    }
  }
  return NULL;
}

// A reserved index has XA_ZERO_ENTRY, and reads as null.
static void* visible(void* entry) { return xa_is_zero(entry) ? NULL : entry; }

static void* entry_at(struct xarray* array, unsigned long index) {
  const struct slot* slot = find_slot(array, index);
  return slot != NULL ? slot->entry : NULL;
}

static void add_to_table(struct xarray* array, unsigned long index,
                         void* entry) {
  if (array->xa_head == NULL) {
    array->xa_head = (void*)CQ_TRAP(ALLOCATE, sizeof(struct table), 0, 0, 0);
  }
  struct table* table = array->xa_head;
  for (int i = 0; i < ARRAY_SIZE(table->slots); ++i) {
    if (table->slots[i].entry == NULL) {
      table->slots[i] = (struct slot){index, entry};
      return;
    }
  }
  cq_give_up("an XArray has over 16 entries; add lib/xarray.c to the harness");
}

static void put_entry(struct xarray* array, unsigned long index, void* entry) {
  struct slot* slot = find_slot(array, index);
  if (slot != NULL) {
    *slot = (struct slot){entry != NULL ? index : 0, entry};
  } else if (entry != NULL) {
    add_to_table(array, index, entry);
  }
  for_each_slot(other, array) { return; }
  array->xa_head = NULL;
}

// Any new entry may need a node. The caller's lock is kept meanwhile.
static bool lacks_memory(gfp_t flags) {
  void* node = cq_allocate(1, (flags & __GFP_NOFAIL) | __GFP_ZERO, 0, 0);
  CQ_TRAP(FREE, node ?: ZERO_SIZE_PTR, 0, 0, 0);
  return node == NULL;
}

STAND_IN(void*, xa_load, (struct xarray * array, unsigned long index)) {
  begin_call(array);
  return visible(entry_at(array, index));
}

STAND_IN(void*, __xa_erase, (struct xarray * array, unsigned long index)) {
  begin_change(array);
  void* old = entry_at(array, index);
  put_entry(array, index, NULL);
  return visible(old);
}

STAND_IN(void*, __xa_store,
         (struct xarray * array, unsigned long index, void* entry,
          gfp_t flags)) {
  if (entry != NULL && find_slot(array, index) == NULL && lacks_memory(flags)) {
    return XA_ERROR(-ENOMEM);
  }
  begin_change(array);
  void* old = entry_at(array, index);
  put_entry(array, index,
            entry
                ?: array->xa_flags & XA_FLAGS_TRACK_FREE ? XA_ZERO_ENTRY
                                                         : NULL);
  return visible(old);
}

STAND_IN(void*, __xa_cmpxchg,
         (struct xarray * array, unsigned long index, void* expected,
          void* entry, gfp_t flags)) {
  begin_change(array);
  void* old = entry_at(array, index);
  if (old == expected) {
    put_entry(array, index, entry);
  }
  return visible(old);
}

STAND_IN(int, __xa_insert,
         (struct xarray * array, unsigned long index, void* entry,
          gfp_t flags)) {
  if (find_slot(array, index) != NULL) {
    return -EBUSY;
  }
  return xa_err(
      cq_defined___xa_store(array, index, entry ?: XA_ZERO_ENTRY, flags));
}

STAND_IN(int, __xa_alloc,
         (struct xarray * array, u32* id, void* entry, struct xa_limit limit,
          gfp_t flags)) {
  u64 index =
      max_t(u32, limit.min, (array->xa_flags & XA_FLAGS_ZERO_BUSY) != 0);
  while (find_slot(array, index) != NULL) {
    ++index;
  }
  if (index > limit.max) {
    return -EBUSY;
  }
  CQ_TRAP(STORE, id, sizeof(*id), index, CQ_AT_NONE);
  return cq_defined___xa_insert(array, index, entry, flags);
}

STAND_IN(int, __xa_alloc_cyclic,
         (struct xarray * array, u32* id, void* entry, struct xa_limit limit,
          u32* next, gfp_t flags)) {
  int result = cq_defined___xa_alloc(
      array, id, entry, XA_LIMIT(max(limit.min, *next), limit.max), flags);
  if (result == -EBUSY) {
    result = cq_defined___xa_alloc(array, id, entry, limit, flags) ?: 1;
  }
  if (result >= 0) {
    *next = *id + 1;
  }
  return result;
}

STAND_IN(void*, xa_store,
         (struct xarray * array, unsigned long index, void* entry,
          gfp_t flags)) {
  might_sleep_if(gfpflags_allow_blocking(flags));
  xa_lock(array);
  void* old = cq_defined___xa_store(array, index, entry, flags);
  xa_unlock(array);
  return old;
}

STAND_IN(void*, xa_erase, (struct xarray * array, unsigned long index)) {
  xa_lock(array);
  void* old = cq_defined___xa_erase(array, index);
  xa_unlock(array);
  return old;
}

STAND_IN(void, xa_destroy, (struct xarray * array)) {
  begin_call(array);
  array->xa_head = NULL;
}

static void* first_entry(struct xarray* array, unsigned long* index,
                         unsigned long first, unsigned long last,
                         xa_mark_t filter) {
  struct slot found = {last};
  if (filter != XA_PRESENT) {
    cq_give_up("an XArray's marks are used; add lib/xarray.c to the harness");
  }
  begin_call(array);
  for_each_slot(slot, array) {
    if (visible(slot->entry) != NULL && slot->index >= first &&
        slot->index <= found.index) {
      found = *slot;
    }
  }
  if (found.entry != NULL) {
    *index = found.index;
  }
  return found.entry;
}

STAND_IN(void*, xa_find,
         (struct xarray * array, unsigned long* index, unsigned long last,
          xa_mark_t filter)) {
  return first_entry(array, index, *index, last, filter);
}

STAND_IN(void*, xa_find_after,
         (struct xarray * array, unsigned long* index, unsigned long last,
          xa_mark_t filter)) {
  return *index < last ? first_entry(array, index, *index + 1, last, filter)
                       : NULL;
}
