// Coherent memory, pools of it, and streaming mappings.
//
// A bus address is the CPU's with a high bit set, so that a driver that gives
// the device the wrong one, or only its low half, is caught.

#include <linux/dma-mapping.h>
#include <linux/scatterlist.h>

#include "kernel/guest/device.h"
#include "kernel/guest/primitives/stand_in.h"

#define COHERENT BIT_ULL(36)
#define STREAMING BIT_ULL(37)

void* cq_allocate(size_t bytes, gfp_t flags, int allocator, size_t alignment);

static struct mapping {
  u32 start;
  u32 bytes;
} mappings[32];

static bool (*device_uses)(u64 bus_address, size_t bytes);
static int no_free_before_stop;

void cq_watch_dma(bool (*is_in_use)(u64 bus_address, size_t bytes)) {
  device_uses = is_in_use;
  no_free_before_stop = cq_property(
      "no-free-before-stop",
      "DMA memory is not freed or unmapped while the device can touch it.",
      "some is freed or unmapped");
}

static void take_from_device(u64 bus_address, size_t bytes) {
  cq_yield("frees DMA memory");
  if (device_uses != NULL && !is_setting_up()) {
    cq_check(no_free_before_stop, !device_uses(bus_address, bytes),
             "DMA memory is freed that the device can still touch");
  }
}

static bool is_mapped(u64 bus_address, size_t bytes) {
  for (int i = 0; i < ARRAY_SIZE(mappings); ++i) {
    const u64 offset = bus_address - STREAMING - mappings[i].start;
    if (offset < mappings[i].bytes && offset + bytes <= mappings[i].bytes) {
      return true;
    }
  }
  return false;
}

void* cq_dma_unchecked(u64 bus_address) { return (void*)(u64)(u32)bus_address; }

void* cq_dma(u64 bus_address, size_t bytes) {
  if (bus_address >> 32 != COHERENT >> 32 && !is_mapped(bus_address, bytes)) {
    cq_note("the device follows a bus address that is not mapped");
    cq_touch_bytes(bus_address | STREAMING, 1, 0);
  }
  cq_touch_bytes(cq_dma_unchecked(bus_address), bytes, 0);
  return cq_dma_unchecked(bus_address);
}

// ---- Coherent memory. Like vmalloc()'s, it must not be given to kfree(). ----

static void* allocate_coherent(size_t bytes, size_t alignment, gfp_t flags,
                               dma_addr_t* bus_address) {
  void* memory = cq_allocate(bytes, flags, CQ_FROM_VMALLOC, alignment);
  if (memory != NULL) {
    CQ_TRAP(STORE, bus_address, sizeof(u64), COHERENT | (u64)memory,
            CQ_AT_NONE);
  }
  return memory;
}

static void free_coherent(void* memory, size_t bytes, dma_addr_t bus_address) {
  if (memory == NULL) {
    return;
  }
  if (bus_address != (COHERENT | (u64)memory)) {
    complain("DMA memory is freed with the wrong bus address");
  }
  take_from_device(COHERENT | (u64)memory, bytes);
  cq_touch_bytes(memory, bytes, 0);
  CQ_TRAP(FREE, memory, CQ_FROM_VMALLOC, 0, 0);
}

static size_t most_coherent_bytes = SIZE_MAX;

void cq_limit_coherent_memory(size_t bytes) { most_coherent_bytes = bytes; }

STAND_IN(void*, dma_alloc_attrs,
         (struct device * device, size_t bytes, dma_addr_t* bus_address,
          gfp_t flags, unsigned long attributes)) {
  if (bytes > most_coherent_bytes) {
    return NULL;
  }
  return allocate_coherent(bytes, PAGE_SIZE << get_order(bytes ?: 1),
                           flags | __GFP_ZERO, bus_address);
}

STAND_IN(void, dma_free_attrs,
         (struct device * device, size_t bytes, void* memory,
          dma_addr_t bus_address, unsigned long attributes)) {
  if (irqs_disabled()) {
    complain("coherent DMA memory is freed with interrupts off");
  }
  free_coherent(memory, bytes, bus_address);
}

struct dma_pool {
  u32 bytes;
  u32 alignment;
  u32 blocks;
};

// A block that is aligned to its size crosses no boundary.
CQ_DEFINE(struct dma_pool*, dma_pool_create,
          (const char* name, struct device* device, size_t bytes,
           size_t alignment, size_t boundary)) {
  struct dma_pool* pool = kzalloc(sizeof(*pool), GFP_KERNEL);
  if (pool != NULL) {
    pool->bytes = bytes;
    pool->alignment =
        max(alignment, boundary != 0 ? roundup_pow_of_two(bytes) : 0);
  }
  return pool;
}
CQ_ALIAS(dma_pool_create_node, dma_pool_create);

CQ_DEFINE(void, dma_pool_destroy, (struct dma_pool * pool)) {
  if (pool == NULL) {
    return;
  }
  cq_yield("destroys a DMA pool");
  cq_touch(pool);
  if (pool->blocks != 0) {
    complain("a DMA pool is destroyed with blocks in use");
  }
  kfree(pool);
}

CQ_DEFINE(void*, dma_pool_alloc,
          (struct dma_pool * pool, gfp_t flags, dma_addr_t* bus_address)) {
  cq_touch(pool);
  void* memory =
      allocate_coherent(pool->bytes, pool->alignment, flags, bus_address);
  cq_touch(pool);
  pool->blocks += memory != NULL;
  return memory;
}

CQ_DEFINE(void, dma_pool_free,
          (struct dma_pool * pool, void* memory, dma_addr_t bus_address)) {
  cq_touch(pool);
  free_coherent(memory, pool->bytes, bus_address);
  cq_touch(pool);
  pool->blocks -= memory != NULL;
}

// ---- Streaming mappings. No buffer bounces, so a sync has nothing to do. ----

static struct mapping* find_mapping(u32 start, size_t bytes) {
  for (int i = 0; i < ARRAY_SIZE(mappings); ++i) {
    if (mappings[i].start == start && mappings[i].bytes == bytes) {
      return &mappings[i];
    }
  }
  return NULL;
}

// No bounds are checked, since a driver may map all of a page that it has only
// part of.
STAND_IN(dma_addr_t, dma_map_page_attrs,
         (struct device * device, struct page* page, size_t offset,
          size_t bytes, enum dma_data_direction direction,
          unsigned long attributes)) {
  const u32 start = (u64)page_address(page) + offset;
  cq_yield("maps memory for DMA");
  struct mapping* unused = find_mapping(0, 0);
  if (unused == NULL) {
    cq_give_up("over 32 streaming DMA mappings exist at once");
  }
  *unused = (struct mapping){start, bytes};
  return STREAMING | start;
}

STAND_IN(void, dma_unmap_page_attrs,
         (struct device * device, dma_addr_t bus_address, size_t bytes,
          enum dma_data_direction direction, unsigned long attributes)) {
  take_from_device(bus_address, bytes);
  struct mapping* mapping = find_mapping(bus_address, bytes);
  if (mapping == NULL || bus_address >> 32 != STREAMING >> 32) {
    complain("something is unmapped that is not mapped, or has another size");
  }
  for (int i = 0; mapping == NULL && i < ARRAY_SIZE(mappings); ++i) {
    mapping = mappings[i].start == (u32)bus_address ? &mappings[i] : NULL;
  }
  if (mapping != NULL) {
    *mapping = (struct mapping){};
  }
}

STAND_IN(unsigned, dma_map_sg_attrs,
         (struct device * device, struct scatterlist* list, int count,
          enum dma_data_direction direction, unsigned long attributes)) {
  for (int i = 0; i < count; ++i, list = sg_next(list)) {
    sg_dma_address(list) = cq_defined_dma_map_page_attrs(
        device, sg_page(list), list->offset, list->length, direction, 0);
    sg_dma_len(list) = list->length;
  }
  return count;
}

STAND_IN(void, dma_unmap_sg_attrs,
         (struct device * device, struct scatterlist* list, int count,
          enum dma_data_direction direction, unsigned long attributes)) {
  for (int i = 0; i < count; ++i, list = sg_next(list)) {
    cq_defined_dma_unmap_page_attrs(device, sg_dma_address(list), list->length,
                                    direction, 0);
  }
}

CQ_IGNORE(dma_sync_single_for_cpu);
CQ_IGNORE(dma_sync_single_for_device);
CQ_IGNORE(__dma_sync_single_for_cpu);
CQ_IGNORE(__dma_sync_single_for_device);
CQ_IGNORE(dma_set_mask);
CQ_IGNORE(dma_set_coherent_mask);

// This is true of any memory that may come from vmalloc() on some machine, so
// that dma_map_single() refuses it.
STAND_IN(bool, is_vmalloc_addr, (const void* address)) {
  return CQ_TRAP(MADE_BY, address, 0, 0, 0) & CQ_FROM_VMALLOC;
}

CQ_DEFINE(struct page*, vmalloc_to_page, (const void* address)) {
  return virt_to_page(address);
}
