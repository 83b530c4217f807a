// Registers, DMA, interrupts and commands, and the tables of IDs.

#include <linux/dmapool.h>
#include <linux/idr.h>
#include <linux/pci.h>
#include <linux/vmalloc.h>

#include "kernel/guest/device.h"

enum { IRQ = 5, DOORBELL = 8 };

void __iomem* bar;
dma_addr_t bus_address;

// The device reads a word at the address that it is given, which must be 1.
static void write_register(u64 offset, u64 value, int bytes) {
  if (offset == DOORBELL) {
    WARN_ON(*(int*)cq_dma(value, sizeof(int)) != 1);
  } else {
    count += value;
  }
}

static u64 read_register(u64 offset, int bytes) { return offset + bytes; }

static bool uses_all(u64 start, size_t bytes) { return READ_ONCE(flag); }

static void add_device(void) {
  static const struct cq_registers registers = {read_register, write_register};
  bar = ioremap((u64)cq_add_registers(64, &registers), 64);
  block = dma_alloc_coherent(NULL, 2 * PAGE_SIZE, &bus_address, GFP_KERNEL);
}

DO(fill, WRITE_ONCE(*(int*)block, 1))
DO(ring, writeq(bus_address, bar + DOORBELL))
DO(fill_then_ring, fill(); ring();
   WARN_ON((long)READ_ONCE(block) % (2 * PAGE_SIZE)))
DO(ring_then_fill, ring(); fill())
DO(ring_cpu_address, fill(); writeq((u64)block, bar + DOORBELL))
DO(ring_low_half, fill(); writel(bus_address, bar + DOORBELL))
DO(free_dma, dma_free_coherent(NULL, 2 * PAGE_SIZE, block, bus_address))
DO(ring_freed, fill(); free_dma(); ring())
DO(watch_device, add_device(); cq_watch_dma(uses_all))
DO(free_in_use, raise_flag(); free_dma())
DO(free_elsewhere, bus_address += 8; free_dma())
DO(write_beyond, writel(0, bar + 64))

DO(allocate_dma, block = dma_alloc_coherent(NULL, 8, &bus_address, GFP_KERNEL))
DO(fill_unchecked, allocate_dma(); fill())
DO(leak_dma, allocate_dma(); cq_check_leaks())

static void use_every_width(void) {
  const u64 words[2] = {1, 2};
  writeb(1, bar);
  writel_relaxed(2, bar);
  iowrite32be(swab32(4), bar);
  __iowrite64_copy(bar + 16, words, 2);
  WARN_ON(READ_ONCE(count) != 10 || readw(bar + 2) != 4 || ioread32(bar) != 4);
  cq_kill_device();
  writel(1, bar);
  WARN_ON(READ_ONCE(count) != 10 || readl(bar) != U32_MAX);
}

static void map_item(void) {
  item->value = 1;
  bus_address = dma_map_single(NULL, item, sizeof(int), DMA_TO_DEVICE);
}

DO(unmap_item, dma_unmap_single(NULL, bus_address, sizeof(int), DMA_TO_DEVICE))
DO(ring_mapped, map_item(); ring(); unmap_item())
DO(ring_unmapped, map_item(); unmap_item(); ring())
DO(unmap_twice, map_item(); unmap_item(); unmap_item())

static void map_within(char* memory) {
  static struct device device = {.init_name = "device"};
  if (memory != NULL) {
    dma_map_single(&device, memory + 40, 8, DMA_TO_DEVICE);
  }
}

DO(map_kmalloc, map_within(kmalloc(2 * PAGE_SIZE, GFP_KERNEL)))
DO(map_vmalloc, map_within(vmalloc(64)))
DO(map_kvmalloc, map_within(kvmalloc(2 * PAGE_SIZE, GFP_KERNEL)))
DO(map_stack, char bytes[64]; map_within(bytes))

static void use_pool(void) {
  struct dma_pool* pool = dma_pool_create("pool", NULL, 8, 512, 0);
  block = pool != NULL ? dma_pool_alloc(pool, GFP_KERNEL, &bus_address) : NULL;
  if (block != NULL) {
    WARN_ON(bus_address % 512 != 0);
    fill();
    ring();
    dma_pool_free(pool, block, bus_address);
  }
  dma_pool_destroy(pool);
}

static void destroy_busy_pool(void) {
  struct dma_pool* pool = dma_pool_create("pool", NULL, 8, 8, 0);
  block = pool != NULL ? dma_pool_alloc(pool, GFP_KERNEL, &bus_address) : NULL;
  dma_pool_destroy(pool);
}

static irqreturn_t handle_irq(int irq, void* cookie) {
  WARN_ON(!in_hardirq());
  use();
  return IRQ_HANDLED;
}

DO(add_irq, WARN_ON(request_irq(IRQ, handle_irq, 0, "irq", &flag)))
DO(interrupt, cq_interrupt(IRQ))
DO(free_irq_first, free_irq(IRQ, &flag); free_item())
DO(only_synchronize, synchronize_irq(IRQ); free_item())
DO(disable_first, disable_irq(IRQ); free_item())
DO(disable_without_waiting, disable_irq_nosync(IRQ); free_item())
DO(enable_again, disable_first(); enable_irq(IRQ))
DO(free_others_irq, free_irq(IRQ, NULL))

static int count_command(void* unused) { return ++count - 1; }

DO(expect_reply, WARN_ON(cq_run_command(count_command, NULL) != 0))
DO(expect_no_effect,
   WARN_ON(cq_run_command(count_command, NULL) != 0 && count != 0))
DO(expect_teardown, WARN_ON(cq_run_teardown(count_command, NULL) != 0))

static DEFINE_XARRAY_ALLOC1(array);
static DEFINE_IDA(ids);

static void use_tables(void) {
  unsigned long index;
  void* entry;
  u32 id = 0;
  u32 next = 2;
  WARN_ON(xa_alloc(&array, &id, item, XA_LIMIT(0, 2), GFP_KERNEL) || id != 1);
  WARN_ON(xa_insert(&array, 1, &count, GFP_KERNEL) != -EBUSY);
  WARN_ON(
      xa_alloc_cyclic(&array, &id, &count, XA_LIMIT(0, 2), &next, GFP_KERNEL) ||
      id != 2);
  WARN_ON(xa_alloc(&array, &id, item, XA_LIMIT(0, 2), GFP_KERNEL) != -EBUSY);
  xa_for_each(&array, index, entry) { count = 10 * count + index; }
  WARN_ON(count != 12 || xa_load(&array, 2) != &count);
  WARN_ON(xa_erase(&array, 1) != item || xa_load(&array, 1) != NULL);
  WARN_ON(xa_erase(&array, 2) != &count || !xa_empty(&array));
  WARN_ON(ida_alloc_min(&ids, 3, GFP_KERNEL) != 3);
  WARN_ON(ida_alloc_range(&ids, 3, 3, GFP_KERNEL) != -ENOSPC);
  ida_free(&ids, 3);
}

DO(erase_unlocked, __xa_erase(&array, 1))
DO(free_unknown_id, ida_free(&ids, 3))

static const struct scenario device_scenarios[] = {
    {"doorbell", fill_then_ring, NULL, add_device},
    {"early-doorbell", ring_then_fill, NULL, add_device},
    {"cpu-address", ring_cpu_address, NULL, add_device},
    {"low-half", ring_low_half, NULL, add_device},
    {"freed-dma", ring_freed, NULL, add_device},
    {"dma-unused", free_dma, NULL, watch_device},
    {"dma-in-use", free_in_use, NULL, watch_device},
    {"wrong-bus-address", free_elsewhere, NULL, add_device},
    {"dma-unchecked", fill_unchecked},
    {"dma-leak", leak_dma, NULL, cq_watch_for_leaks},
    {"beyond-bar", write_beyond, NULL, add_device},
    {"widths", use_every_width, NULL, add_device},
    {"mapped", ring_mapped, NULL, add_device},
    {"unmapped", ring_unmapped, NULL, add_device},
    {"unmapped-twice", unmap_twice},
    {"mapped-kmalloc", map_kmalloc},
    {"mapped-vmalloc", map_vmalloc},
    {"mapped-kvmalloc", map_kvmalloc},
    {"mapped-stack", map_stack},
    {"dma-pool", use_pool, NULL, add_device},
    {"busy-dma-pool", destroy_busy_pool},
    {"irq-freed", interrupt, free_irq_first, add_irq},
    {"irq-synchronized", interrupt, only_synchronize, add_irq},
    {"irq-disabled", interrupt, disable_first, add_irq},
    {"irq-disabled-nosync", interrupt, disable_without_waiting, add_irq},
    {"irq-enabled-again", interrupt, enable_again, add_irq},
    {"irq-cookie", free_others_irq, NULL, add_irq},
    {"command", expect_reply},
    {"lost-reply", expect_no_effect},
    {"teardown", expect_teardown},
    {"tables", use_tables},
    {"unlocked-table", erase_unlocked},
    {"unknown-id", free_unknown_id},
    {},
};
