// Regions of registers, whose reads and writes call the device.

#include <linux/io.h>

#include "kernel/guest/device.h"
#include "kernel/guest/primitives/stand_in.h"

enum { MAX_REGIONS = 8 };

static struct region {
  const struct cq_registers* registers;
  u64 bytes;
} regions[MAX_REGIONS];

void __iomem* cq_add_registers(u64 bytes,
                               const struct cq_registers* registers) {
  for (u64 i = 0; i < MAX_REGIONS && bytes <= BIT_ULL(32); ++i) {
    if (regions[i].registers == NULL) {
      regions[i] = (struct region){registers, bytes};
      return (void __iomem*)(CQ_REGISTERS + (i << 32));
    }
  }
  cq_give_up("a device has at most 8 regions of registers, of 4 GiB each");
  return NULL;
}

static const struct cq_registers* registers_at(const volatile void* address,
                                               int bytes) {
  const u64 index = ((u64)address - CQ_REGISTERS) >> 32;
  if (index >= MAX_REGIONS ||
      (u64)(u32)address + bytes > regions[index].bytes) {
    cq_note("no register lies there");
    cq_touch_bytes(address, bytes, 0);
  }
  return regions[index].registers;
}

// Allow a switch before and after the access. Otherwise what the driver does
// next would seem to be done by the time that the device acts. Any barrier is
// the caller's.
#define ACCESS(what, access)                  \
  do {                                        \
    cq_yield_ordering(what " a register", 0); \
    access;                                   \
    cq_yield_ordering("goes on", 0);          \
  } while (0)

static u64 read_at_once(const volatile void* address, int bytes) {
  const struct cq_registers* registers = registers_at(address, bytes);
  if (cq_device_is_dead()) {
    return U64_MAX;
  }
  cq_barrier(CQ_ENTERS_DEVICE);
  const u64 value =
      registers->read != NULL ? registers->read((u32)address, bytes) : 0;
  cq_barrier(CQ_LEAVES_DEVICE);
  return value;
}

static void write_at_once(volatile void* address, u64 value, int bytes) {
  const struct cq_registers* registers = registers_at(address, bytes);
  if (registers->write != NULL && !cq_device_is_dead()) {
    cq_barrier(CQ_ENTERS_DEVICE);
    registers->write((u32)address, value, bytes);
    cq_barrier(CQ_LEAVES_DEVICE);
  }
  // A load that came before the write would make it a posted one.
  cq_barrier(CQ_ORDERS_LOADS);
}

void cq_was_pushed(const void* memory, size_t bytes) {
  cq_barrier(CQ_LEAVES_DEVICE);
  cq_touch_bytes(memory, bytes, CQ_READS);
  cq_barrier(CQ_ENTERS_DEVICE);
}

u64 cq_read_register(const volatile void __iomem* address, int bytes) {
  u64 value;
  ACCESS("reads", value = read_at_once(address, bytes));
  return value;
}

void cq_write_register(volatile void __iomem* address, u64 value, int bytes) {
  ACCESS("writes", write_at_once(address, value, bytes));
}

static void copy_at_once(volatile void* to, const void* from, size_t count,
                         int bytes) {
  cq_touch_bytes(from, count * bytes, 0);
  if (!cq_is_register(to)) {
    cq_touch_bytes(to, count * bytes, CQ_WILL_WRITE);
    memcpy((void*)to, from, count * bytes);
    return;
  }
  for (size_t i = 0; i < count; ++i) {
    u64 value = 0;
    memcpy(&value, from + i * bytes, bytes);
    write_at_once(to + i * bytes, value, bytes);
  }
}

void cq_copy_to_registers(volatile void __iomem* to, const void* from,
                          size_t count, int bytes) {
  ACCESS("writes", copy_at_once(to, from, count, bytes));
}

CQ_DEFINE(void, __iowrite32_copy, (void* to, const void* from, size_t count)) {
  cq_copy_to_registers(to, from, count, sizeof(u32));
}

CQ_DEFINE(void, __iowrite64_copy, (void* to, const void* from, size_t count)) {
  cq_copy_to_registers(to, from, count, sizeof(u64));
}

CQ_DEFINE(void, memcpy_toio, (void* to, const void* from, size_t bytes)) {
  const int unit = 1 << __builtin_ctzl((u64)to | bytes | sizeof(u64));
  cq_copy_to_registers(to, from, bytes / unit, unit);
}

#define IOMAP_ACCESS(bits, size, reorder)                      \
  CQ_DEFINE(u32, ioread##bits, (const void* address)) {        \
    return reorder(read##size(address));                       \
  }                                                            \
  CQ_DEFINE(void, iowrite##bits, (u32 value, void* address)) { \
    write##size(reorder(value), address);                      \
  }

IOMAP_ACCESS(8, b, )
IOMAP_ACCESS(16, w, )
IOMAP_ACCESS(32, l, )
IOMAP_ACCESS(16be, w, swab16)
IOMAP_ACCESS(32be, l, swab32)

CQ_DEFINE(void*, ioremap, (void* physical)) {
  if (!cq_is_register(physical)) {
    cq_give_up("ioremap() is given no address of cq_add_registers()");
  }
  return physical;
}
CQ_ALIAS(ioremap_wc, ioremap);
CQ_IGNORE(iounmap);

CQ_DEFINE(void*, devm_ioremap, (void* device, void* physical)) {
  return cq_defined_ioremap(physical);
}
CQ_IGNORE(devm_iounmap);
#undef ACCESS
