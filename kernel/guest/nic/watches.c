// How far a run has got round the rings, for `fuzz` to steer by and to show.
// Each follows from the rest of the state, and so adds none.

static u8 send_laps, receive_laps, cq_laps;

static u8 laps_of(const struct cq_ring* ring, u32 position) {
  return min_t(u32, position / ring->slots, U8_MAX);
}

static void note_cq_position(const struct cq_ring* ring, u32 position) {
  cq_laps = max(cq_laps, laps_of(ring, position));
}

static void note_queue_position(enum cq_side side, const struct cq_ring* ring,
                                u32 position) {
  u8* laps = side == CQ_SEND ? &send_laps : &receive_laps;
  *laps = max(*laps, laps_of(ring, position));
}

static void declare_watches(void) {
  cq_watch("send_laps", send_laps);
  cq_watch("receive_laps", receive_laps);
  cq_watch("cq_laps", cq_laps);
}
