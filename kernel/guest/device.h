// The parts of a hardware device: registers, DMA, interrupts and firmware.
// nic.h builds an RDMA NIC on these, and docs/harness.md shows both. Any other
// device can use this header alone.

#ifndef CQCHECK_KERNEL_GUEST_DEVICE_H_
#define CQCHECK_KERNEL_GUEST_DEVICE_H_

#include "kernel/guest/harness.h"

struct pci_dev;

// ---- Registers. ----

// readl(), writeq(), their relaxed forms, ioread32(), __iowrite64_copy(),
// memcpy_toio() and their kin call these. Other threads may run before and
// after, and a copy is one step. Like any thread, `write` may not yet see a
// store that the driver has not ordered before it.
//
// Neither may block. Where one is null, reads give 0 or writes do nothing.
struct cq_registers {
  u64 (*read)(u64 offset, int bytes);
  void (*write)(u64 offset, u64 value, int bytes);
};

// In cq_setup() only. The result is both the region's physical address and what
// ioremap() makes of that. The region takes no room in a state.
void __iomem* cq_add_registers(u64 bytes, const struct cq_registers* registers);

// For a `write`: the driver has pushed a copy of this memory through registers.
// So the device has those bytes, even if a store to them is delayed.
void cq_was_pushed(const void* memory, size_t bytes);

// In cq_setup() only. The driver's probe may enable it, and ask for as many as
// `vectors` interrupts. The number of each is that of its vector.
struct pci_dev* cq_add_pci_device(int vectors);
void cq_set_bar(struct pci_dev* device, int bar, void __iomem* start,
                u64 bytes);

// ---- DMA. A bus address is not the CPU's address of the same memory. ----
//
// dma_alloc_coherent() aligns to the power of two of pages that holds the size,
// and a dma_pool as it was asked to. Either may fail, and is only as long as
// was asked for. There can be 32 streaming mappings, which never fail.

// The memory that the device reads or writes now. It breaks memory-safe unless
// all of that is mapped.
void* cq_dma(u64 bus_address, size_t bytes);
// The same with no check, as the condition of a wait needs.
void* cq_dma_unchecked(u64 bus_address);

// From now on a larger dma_alloc_coherent() fails, even in the set-up, as when
// memory is fragmented.
void cq_limit_coherent_memory(size_t bytes);

// In cq_setup() only. Declares no-free-before-stop, which is broken if the
// driver frees or unmaps a range for which `is_in_use` returns true.
void cq_watch_dma(bool (*is_in_use)(u64 bus_address, size_t bytes));

// ---- Interrupts. There can be 8, each unshared and first requested in the
// set-up. ----

// The handler that request_irq() was given runs at some later time, in a thread
// of its own. Interrupts that come before it starts are merged. In the set-up,
// it runs at once if it can.
void cq_interrupt(int irq);

// ---- Firmware. ----

// For a stand-in of the function with which the driver sends a command. Other
// threads may run before and after `run(argument)`, whose result is returned.
// Otherwise that is -EIO if the command is refused, -ETIMEDOUT if it runs and
// its reply is lost, or -ENODEV if the device is dead.
int cq_run_command(int (*run)(void*), void* argument);
// The same for a command that destroys something. A driver has no way to cope
// if that fails, so it fails only without the assumption teardown-succeeds.
int cq_run_teardown(int (*run)(void*), void* argument);

// In cq_setup() only. Declares the bound failed_commands, and returns it.
int cq_failing_commands(int for_check, int for_fuzz);
// Whether that bound lets another command fail.
bool cq_commands_may_fail(void);

// From now on commands fail, registers read as all ones and ignore writes, and
// no interrupt is raised.
void cq_kill_device(void);
bool cq_device_is_dead(void);
// Whether the device is dead, or a command has failed.
bool cq_device_has_failed(void);
// How many commands have failed in this thread, other than by a death.
int cq_own_failed_commands(void);

#endif  // CQCHECK_KERNEL_GUEST_DEVICE_H_
