// As much of a PCI function as a driver's probe needs.

#include <linux/pci.h>

#include "kernel/guest/device.h"

struct function {
  struct pci_dev device;
  struct pci_bus bus;
  int vectors;
};

static int vectors_of(struct pci_dev* device) {
  return container_of(device, struct function, device)->vectors;
}

struct pci_dev* cq_add_pci_device(int vectors) {
  struct function* function = kzalloc(sizeof(*function), GFP_KERNEL);
  struct pci_dev* device = &function->device;
  function->vectors = vectors;
  device->bus = &function->bus;
  device->dev.init_name = "0000:01:00.0";
  device->dev.dma_parms = &device->dma_parms;
  device->error_state = pci_channel_io_normal;
  return device;
}

void cq_set_bar(struct pci_dev* device, int bar, void __iomem* start,
                u64 bytes) {
  device->resource[bar] = (struct resource){.start = (u64)start,
                                            .end = (u64)start + bytes - 1,
                                            .flags = IORESOURCE_MEM};
}

CQ_DEFINE(int, pci_select_bars, (struct pci_dev * device, long flags)) {
  int bars = 0;
  for (int bar = 0; bar < PCI_STD_NUM_BARS; ++bar) {
    bars |= (device->resource[bar].flags & flags) != 0 ? BIT(bar) : 0;
  }
  return bars;
}

CQ_DEFINE(int, pci_alloc_irq_vectors_affinity,
          (struct pci_dev * device, int least, int most, int kinds)) {
  if (vectors_of(device) < least) {
    return -ENOSPC;
  }
  device->msix_enabled = (kinds & PCI_IRQ_MSIX) != 0;
  return min(vectors_of(device), most);
}
CQ_ALIAS(pci_alloc_irq_vectors, pci_alloc_irq_vectors_affinity);

CQ_DEFINE(int, pci_irq_vector, (struct pci_dev * device, int vector)) {
  return vector < vectors_of(device) ? vector : -EINVAL;
}

CQ_IGNORE(pci_dev_put);
CQ_IGNORE(pci_disable_device);
CQ_IGNORE(pci_enable_device);
CQ_IGNORE(pci_free_irq_vectors);
CQ_IGNORE(pci_release_regions);
CQ_IGNORE(pci_release_selected_regions);
CQ_IGNORE(pci_request_regions);
CQ_IGNORE(pci_request_selected_regions);
CQ_IGNORE(pci_set_master);
