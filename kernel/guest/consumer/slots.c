// How full the consumer's work queues are. It keeps count only with `depth`.

// For each QP and side.
static struct slots {
  u32 taken, given_back;
} all_slots[2][2];

static struct slots* slots_of(const struct queue_pair* pair,
                              enum cq_side side) {
  return &all_slots[pair - pairs][side];
}

static void watch_slots(void) {
  for (int i = 0; i < set.qps; ++i) {
    for (enum cq_side side = CQ_SEND;
         side <= (set.receives ? CQ_RECV : CQ_SEND); ++side) {
      cq_watch_ring(side == CQ_SEND ? "consumer.sends" : "consumer.receives",
                    all_slots[i][side].taken, all_slots[i][side].given_back,
                    set.depth);
    }
  }
}

static int room_in(const struct queue_pair* pair, enum cq_side side) {
  const struct slots* slots = slots_of(pair, side);
  return set.depth == 0 ? INT_MAX
                        : set.depth - (int)(slots->taken - slots->given_back);
}

static bool has_room_to_send(void* pair) { return room_in(pair, CQ_SEND) > 0; }

static void take_slot(struct request* request) {
  if (set.depth != 0) {
    request->holds_slot = true;
    ++slots_of(pair_of(request->stream), request->facts.side)->taken;
  }
}

static void give_slot_back(struct request* request) {
  if (set.depth != 0 && request->holds_slot) {
    request->holds_slot = false;
    ++slots_of(pair_of(request->stream), request->facts.side)->given_back;
  }
}

static void give_back_slots_up_to(struct request* completed) {
  if (set.depth != 0) {
    for_each_given_back_with(completed, earlier) { give_slot_back(earlier); }
    give_slot_back(completed);
  }
}

// A RESET or a destroy empties the QP's queues, but not an SRQ.
static void end_life(struct queue_pair* pair) {
  ++pair->life;
  for_each_request(request) {
    if (set.depth != 0 && request->stage == POSTED &&
        pair_of(request->stream) == pair) {
      give_slot_back(request);
    }
  }
}
