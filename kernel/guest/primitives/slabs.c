// Slab caches. Their objects are like those of kmalloc(), and never used again.

#include <linux/slab.h>

#include "kernel/guest/primitives/stand_in.h"

static struct kmem_cache* new_cache(unsigned bytes, unsigned alignment,
                                    slab_flags_t flags,
                                    void (*construct)(void*)) {
  if (flags & SLAB_TYPESAFE_BY_RCU) {
    cq_give_up("SLAB_TYPESAFE_BY_RCU is not modelled");
  }
  struct kmem_cache* cache = allocate(
      sizeof(*cache), GFP_KERNEL | (flags & SLAB_PANIC ? __GFP_NOFAIL : 0), 0);
  if (cache != NULL) {
    *cache = (struct kmem_cache){bytes, alignment, 0, construct};
  }
  return cache;
}

#ifdef kmem_cache_create
STAND_IN(struct kmem_cache*, __kmem_cache_create_args,
         (const char* name, unsigned bytes, struct kmem_cache_args* options,
          slab_flags_t flags)) {
  return new_cache(bytes, options->align, flags, options->ctor);
}
#else
STAND_IN(struct kmem_cache*, kmem_cache_create,
         (const char* name, unsigned bytes, unsigned alignment,
          slab_flags_t flags, void (*construct)(void*))) {
  return new_cache(bytes, alignment, flags, construct);
}
#endif

STAND_IN(unsigned, kmem_cache_size, (struct kmem_cache * cache)) {
  cq_touch(cache);
  return cache->bytes;
}

// An object's cache is recorded only if this is linked.
noinline void* cq_take_from_cache(struct kmem_cache* cache, gfp_t flags) {
  cq_yield_ordering("kmem_cache_alloc", 0);
  cq_touch(cache);
  void* object =
      cq_allocate(cache->bytes, flags, CQ_FROM_KMALLOC, cache->alignment);
  if (object != NULL) {
    cq_touch(cache);
    *cache_of(object) = cache;
    ++cache->objects;
    if (cache->construct != NULL) {
      cache->construct(object);
    }
  }
  return object;
}

ALLOCATOR(kmem_cache_alloc, (struct kmem_cache * cache, gfp_t flags)) {
  return cq_take_from_cache(cache, flags);
}

ALLOCATOR(kmem_cache_alloc_node,
          (struct kmem_cache * cache, gfp_t flags, int node)) {
  return cq_take_from_cache(cache, flags);
}

STAND_IN(void, kmem_cache_free, (struct kmem_cache * cache, void* object)) {
  cq_touch(cache);
  cq_touch((char*)object);
  if (*cache_of(object) != cache) {
    complain("an object is given to a cache that it did not come from");
  }
  free_object(object, CQ_FROM_KMALLOC);
}

STAND_IN(void, kmem_cache_destroy, (struct kmem_cache * cache)) {
  if (cache == NULL) {
    return;
  }
  cq_yield("kmem_cache_destroy");
  may_sleep();
#ifdef kmem_cache_create
  // These trees wait for kfree_rcu().
  wait_for_runs("kmem_cache_destroy", run_callbacks);
#endif
  cq_touch(cache);
  if (cache->objects != 0) {
    complain("a cache is destroyed that still has objects");
  } else {
    CQ_TRAP(FREE, cache, 0, 0, 0);
  }
}
