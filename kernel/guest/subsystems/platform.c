// What a driver asks about the machine.

#include <linux/mm.h>
#include <linux/slab.h>

#include "kernel/guest/harness.h"

const struct cpuinfo_x86 cq_boot_cpu asm("boot_cpu_data") = {
    .x86_cache_alignment = 64};

// With these, page_address(virt_to_page(p)) is the page that holds p. No
// struct page exists, so a driver may only compute with its address.
const unsigned long cq_phys_base asm("phys_base") = 0;
const unsigned long cq_page_offset_base asm("page_offset_base") = 0;
const unsigned long cq_vmemmap_base asm("vmemmap_base") = __VMEMMAP_BASE_L4;

const unsigned long cq_all_cpus asm("cpu_all_bits") = BIT(NR_CPUS) - 1;

// Older trees count the CPUs with this.
CQ_DEFINE(unsigned, __bitmap_weight,
          (const unsigned long* bits, unsigned size)) {
  unsigned count = 0;
  for (unsigned i = 0; i < size; ++i) {
    count += bits[BIT_WORD(i)] >> (i % BITS_PER_LONG) & 1;
  }
  return count;
}

CQ_DEFINE(ssize_t, strscpy, (char* to, const char* from, size_t room)) {
  for (size_t length = 0; length < room; ++length) {
    to[length] = length + 1 < room ? from[length] : '\0';
    if (from[length] == '\0') {
      return length;
    }
  }
  return -E2BIG;
}
CQ_ALIAS(sized_strscpy, strscpy);

// This only copies the format. Drivers use it for names, which nothing reads.
CQ_DEFINE(int, snprintf, (char* to, size_t room, const char* format)) {
  size_t length = 0;
  for (; length + 1 < room && format[length] != '\0'; ++length) {
    to[length] = format[length];
  }
  if (room != 0) {
    to[length] = '\0';
  }
  return length;
}

CQ_DEFINE(const char*, dev_driver_string, (void)) { return "driver"; }
