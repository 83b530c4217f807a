// The allocator.
//
// Only what the tree's own code allocates can fail, leak, begin as garbage, or
// be freed by the wrong call. A harness's allocations are not under test.

#include <linux/gfp.h>
#include <linux/mm.h>
#include <linux/poison.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "kernel/guest/primitives/stand_in.h"

static int failures_left = -1;  // Until it is declared.
static bool watches_for_leaks;

int cq_failing_allocations(int for_check, int for_fuzz) {
  failures_left = declare_bound("failed_allocations",
                                "Allocations that may fail, after the set-up",
                                100, for_check, for_fuzz);
  return failures_left;
}

void cq_tag_failed_allocations(void) {
  cq_tag_after("after a failed allocation", failures_left);
}

static bool fails(gfp_t flags) {
  if (failures_left <= 0 || (flags & __GFP_NOFAIL) || is_setting_up()) {
    return false;
  }
  give_way_unordered("allocates");
  if (failures_left == 0 || !cq_maybe("out_of_memory")) {
    return false;
  }
  --failures_left;
  return true;
}

void cq_make_uninitialised(void* start, size_t bytes) {
  memset(start, POISON_INUSE, bytes);
  CQ_TRAP(FILLS_UNSET, start, bytes, 0xff, 0);
}

// The bound on failures is declared only if this is linked.
noinline void* cq_allocate(size_t bytes, gfp_t flags, int allocator,
                           size_t alignment) {
  if (flags & __GFP_DIRECT_RECLAIM) {
    may_sleep();
  }
  const bool is_drivers = CQ_TRAP(IN_TREE, 0, 0, 0, 0);
  if (is_drivers && bytes != 0 && fails(flags)) {
    return NULL;
  }
  void* object = (void*)CQ_TRAP(ALLOCATE, bytes, is_drivers ? allocator : 0,
                                is_drivers && watches_for_leaks, alignment);
  if (is_drivers && !(flags & __GFP_ZERO)) {
    cq_make_uninitialised(object, bytes);
  }
  return object;
}

// `allocator` is CQ_FROM_KMALLOC or one of its kin, or 0.
static void* allocate(size_t bytes, gfp_t flags, int allocator) {
  return cq_allocate(bytes, flags, allocator,
                     allocator == CQ_FROM_VMALLOC ? PAGE_SIZE : 0);
}

struct kmem_cache {
  unsigned bytes;
  unsigned alignment;
  long objects;
  void (*construct)(void*);
};

static bool has_caches;

// An object's cache is kept in the gap before it, and is null for kmalloc()'s.
static struct kmem_cache** cache_of(const void* object) {
  return (struct kmem_cache**)object - 2;
}

static int free_at_once(const void* object, int allocator) {
  const int origin = CQ_TRAP(FREE, object, allocator, 0, 0);
  if (has_caches && !ZERO_OR_NULL_PTR(object) && *cache_of(object) != NULL) {
    --(*cache_of(object))->objects;
    *cache_of(object) = NULL;
  }
  return origin;
}

// Returns the allocator that it came from, or 0 if that is not known.
static int free_object(const void* object, int allocator) {
  if (object == NULL) {
    return 0;
  }
  cq_yield_ordering("kfree", 0);
  return free_at_once(object, allocator);
}

// Since 6.10 the allocators' names end in _noprof.
#ifdef alloc_hooks
#define ALLOCATOR(name, parameters) STAND_IN(void*, name##_noprof, parameters)
#else
#define ALLOCATOR(name, parameters) STAND_IN(void*, name, parameters)
#endif

// Each has parameters that are called `bytes` and `flags`.
#define KMALLOC(name, ...)                          \
  ALLOCATOR(name, (__VA_ARGS__)) {                  \
    return allocate(bytes, flags, CQ_FROM_KMALLOC); \
  }

KMALLOC(__kmalloc, size_t bytes, gfp_t flags)
KMALLOC(__kmalloc_node, size_t bytes, gfp_t flags, int node)
KMALLOC(kmalloc_large, size_t bytes, gfp_t flags)
KMALLOC(__kmalloc_large, size_t bytes, gfp_t flags)
KMALLOC(__kmalloc_cache, struct kmem_cache* cache, gfp_t flags, size_t bytes)
KMALLOC(__kmalloc_cache_node, struct kmem_cache* cache, gfp_t flags, int node,
        size_t bytes)
KMALLOC(kmalloc_trace, struct kmem_cache* cache, gfp_t flags, size_t bytes)
KMALLOC(kmalloc_node_trace, struct kmem_cache* cache, gfp_t flags, int node,
        size_t bytes)

// kmalloc() looks up a cache here, only to pass it on.
void* const cq_caches[512] asm("kmalloc_caches") = {};

#if defined(kvmalloc_node_align)
ALLOCATOR(__kvmalloc_node,
          (size_t bytes, unsigned long alignment, gfp_t flags, int node))
#elif defined(DECL_BUCKET_PARAMS)
ALLOCATOR(__kvmalloc_node, (size_t bytes, gfp_t flags, int node))
#else
ALLOCATOR(kvmalloc_node, (size_t bytes, gfp_t flags, int node))
#endif
{
  // kvmalloc() turns to vmalloc() only for more than a page.
  return allocate(bytes, flags,
                  bytes > PAGE_SIZE ? CQ_FROM_EITHER : CQ_FROM_KMALLOC);
}

static void* allocate_virtual(size_t bytes, gfp_t flags) {
  return bytes != 0 ? allocate(bytes, GFP_KERNEL | flags, CQ_FROM_VMALLOC)
                    : NULL;
}

#define VMALLOC(name, size, flags, ...) \
  ALLOCATOR(name, (__VA_ARGS__)) { return allocate_virtual(size, flags); }

VMALLOC(vmalloc, bytes, 0, unsigned long bytes)
VMALLOC(vzalloc, bytes, __GFP_ZERO, unsigned long bytes)
VMALLOC(vmalloc_user, bytes, __GFP_ZERO, unsigned long bytes)
VMALLOC(vcalloc, size_mul(count, bytes), __GFP_ZERO, size_t count, size_t bytes)
VMALLOC(vmalloc_array, size_mul(count, bytes), 0, size_t count, size_t bytes)

ALLOCATOR(alloc_pages_exact, (size_t bytes, gfp_t flags)) {
  return cq_allocate(bytes, flags, 0, PAGE_SIZE);
}

STAND_IN(void, free_pages_exact, (void* object, size_t bytes)) {
  free_object(object, 0);
}

STAND_IN(void, kfree, (const void* object)) {
  free_object(object, CQ_FROM_KMALLOC);
}
SAME_AS(kfree_sensitive, kfree);

STAND_IN(void, kvfree, (const void* object)) {
  if ((free_object(object, 0) & CQ_FROM_VMALLOC) && !in_interrupt()) {
    may_sleep();
  }
}

// An interrupt hands the work on, and so need not sleep.
STAND_IN(void, vfree, (const void* object)) {
  if (!in_interrupt()) {
    may_sleep();
  }
  free_object(object, CQ_FROM_VMALLOC);
}
