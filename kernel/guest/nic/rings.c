// Rings in DMA memory, and decoded WQEs.

#include <linux/hash.h>

#include "kernel/guest/nic.h"

static u64 ring_bytes(const struct cq_ring* ring) {
  return (u64)ring->slots * ring->slot_bytes;
}

static u64 bus_address_in(const struct cq_ring* ring, u32 position,
                          u32 offset) {
  if (ring_bytes(ring) == 0) {
    cq_give_up("the NIC uses a ring whose size has not been set");
  }
  const u64 place = ring->start + ((u64)position * ring->slot_bytes + offset) %
                                      ring_bytes(ring);
  return ring->pages == NULL
             ? place
             : ring->pages[place / ring->page_bytes] + place % ring->page_bytes;
}

void* cq_slot(const struct cq_ring* ring, u32 position) {
  return cq_dma_unchecked(bus_address_in(ring, position, 0));
}

static void* checked_slot(const struct cq_ring* ring, u32 position) {
  return cq_dma(bus_address_in(ring, position, 0), ring->slot_bytes);
}

void* cq_fill_slot(const struct cq_ring* ring, u32 position) {
  return memset(checked_slot(ring, position), 0, ring->slot_bytes);
}

void cq_read_ring(const struct cq_ring* ring, u32 position, u32 offset,
                  void* to, u32 bytes) {
  while (bytes != 0) {
    const u32 part = min(bytes, ring->slot_bytes - offset % ring->slot_bytes);
    memcpy(to, cq_dma(bus_address_in(ring, position, offset), part), part);
    to += part;
    offset += part;
    bytes -= part;
  }
}

static u64 checksum_of(const struct cq_ring* ring, const struct cq_wqe* wqe) {
  u64 sum = 0;
  for (u32 slot = 0; slot < wqe->slots; ++slot) {
    const u32* words = checked_slot(ring, wqe->position + slot);
    for (u32 i = 0; i < ring->slot_bytes / sizeof(*words); ++i) {
      sum = rol64(sum ^ words[i], 5) * GOLDEN_RATIO_64;
    }
  }
  return sum;
}

static bool overlaps(u64 start, u64 bytes, u64 other, u64 other_bytes) {
  return start < other + other_bytes && other < start + bytes;
}

static bool ring_overlaps(const struct cq_ring* ring, u64 start, u64 bytes) {
  if (ring->pages == NULL) {
    return overlaps(start, bytes, ring->start, ring_bytes(ring));
  }
  for (u64 done = 0, part; done < ring_bytes(ring); done += part) {
    part = min(ring_bytes(ring) - done,
               ring->page_bytes - (ring->start + done) % ring->page_bytes);
    if (overlaps(start, bytes, bus_address_in(ring, 0, done), part)) {
      return true;
    }
  }
  return false;
}

// The consumer's SGEs are the parts of one buffer, in order.
void cq_add_sge(struct cq_wqe* wqe, u64 address, u32 length, u32 lkey) {
  if (length == 0) {
    return;
  }
  if (wqe->length == 0) {
    wqe->address = address;
  }
  wqe->is_scattered |= address != wqe->address + wqe->length;
  if (lkey == CQ_WRONG_KEY) {
    wqe->has_bad_lkey = true;
  } else {
    wqe->is_scattered |= wqe->has_lkey && wqe->lkey != lkey;
    wqe->has_lkey = true;
    wqe->lkey = lkey;
  }
  wqe->length += length;
}
