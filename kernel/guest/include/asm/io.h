// Comes before the tree's header. An access to a region of cq_add_registers()
// calls the device. Any other address is memory.

#ifndef CQCHECK_KERNEL_GUEST_INCLUDE_ASM_IO_H_
#define CQCHECK_KERNEL_GUEST_INCLUDE_ASM_IO_H_

#include <asm/barrier.h>
#include_next <asm/io.h>

// Each region begins at a multiple of 4 GiB above this.
#define CQ_REGISTERS (1UL << 40)
#define cq_is_register(address) ((unsigned long)(address) >> 40 == 1)

u64 cq_read_register(const volatile void __iomem* address, int bytes);
void cq_write_register(volatile void __iomem* address, u64 value, int bytes);
void cq_copy_to_registers(volatile void __iomem* to, const void* from,
                          size_t count, int bytes);

// A relaxed form has no barrier.
#define CQ_REGISTER_ACCESS(type, read, write, order_read, order_write)       \
  static __always_inline type cq_##read(const volatile void __iomem* from) { \
    const type value = cq_is_register(from)                                  \
                           ? cq_read_register(from, sizeof(type))            \
                           : read(from);                                     \
    order_read;                                                              \
    return value;                                                            \
  }                                                                          \
  static __always_inline void cq_##write(type value,                         \
                                         volatile void __iomem* to) {        \
    order_write;                                                             \
    if (cq_is_register(to)) {                                                \
      cq_write_register(to, value, sizeof(type));                            \
    } else {                                                                 \
      write(value, to);                                                      \
    }                                                                        \
  }

#define CQ_REGISTER_ACCESSES(type, size)                              \
  CQ_REGISTER_ACCESS(type, read##size, write##size, cq_order_loads(), \
                     cq_order_stores())                               \
  CQ_REGISTER_ACCESS(type, __read##size, __write##size, , )

CQ_REGISTER_ACCESSES(u8, b)
CQ_REGISTER_ACCESSES(u16, w)
CQ_REGISTER_ACCESSES(u32, l)
CQ_REGISTER_ACCESSES(u64, q)

#undef readb
#undef writeb
#undef readw
#undef writew
#undef readl
#undef writel
#undef readq
#undef writeq
#define readb cq_readb
#define writeb cq_writeb
#define readw cq_readw
#define writew cq_writew
#define readl cq_readl
#define writel cq_writel
#define readq cq_readq
#define writeq cq_writeq
// The relaxed and the raw forms are made of these.
#define __readb cq___readb
#define __writeb cq___writeb
#define __readw cq___readw
#define __writew cq___writew
#define __readl cq___readl
#define __writel cq___writel
#define __readq cq___readq
#define __writeq cq___writeq

// In newer trees it is inline assembly.
#ifdef __iowrite32_copy
#undef __iowrite32_copy
#define __iowrite32_copy(to, from, count) \
  cq_copy_to_registers(to, from, count, sizeof(u32))
#endif

#endif  // CQCHECK_KERNEL_GUEST_INCLUDE_ASM_IO_H_
