// The consumer's bounds and features, its default searches, and the properties
// that a choice of settings rules out.

enum {
  MOST_IN_SHORT_RUN = 16,
  MAX_DEPTH = 1024,
  MAX_SGES = 2,
  INLINE_BYTES = 8
};
enum poller { SOFTIRQ, WORKQUEUE, DIRECT, OWN };
enum transport { RC, UD, GSI };

// Two more abilities, beside those of enum cq_ability.
enum { CONNECTED = CQ_ALL_ABILITIES + 1, ON_NIC = 2 * CONNECTED };

static struct cq_consumer harness;

static struct settings {
  int wrs, writes, reads, sends, receives, unsignaled, fences, drain;
  int fenced_reads, immediates, atomics, registrations;
  int lengths, more_lengths, empty, sges;
  int bad_lkeys, bad_rkeys, malformed, lists, depth;
  int modify_to_err, resets, destroy, frees, events;
  int poller, posters, qps, shared_cq, qp_type, srq;
  int queries, sqd, live_modify, spares, cq_pool, signal_all, inlines;
  int handler_posts;
} set;

static const char* const poller_names[] = {"softirq", "workqueue", "direct",
                                           "own"};
static const char* const transport_names[] = {"rc", "ud", "gsi"};

#define BOUND(name, needs, help, ...)                    \
  {                                                      \
    &set.name, needs, { #name, help, NULL, __VA_ARGS__ } \
  }
#define FEATURE(name, needs, help, ...)                              \
  {                                                                  \
    &set.name, needs, { #name, help, NULL, 0, 1, __VA_ARGS__, true } \
  }
#define ONE_OF(name, needs, help, names, first)                  \
  {                                                              \
    &set.name, needs, {                                          \
      #name, help, names, 0, ARRAY_SIZE(names) - 1, first, first \
    }                                                            \
  }

// A setting whose ability is lacking is not declared, and keeps its default for
// `check`.
static const struct setting {
  int* value;
  u32 needs;
  struct cq_parameter parameter;
} all_settings[] = {
    BOUND(wrs, 0, "Requests that the consumer may post", 0, CQ_MAX_REQUESTS, 2,
          8),
    FEATURE(writes, CONNECTED, "Post WRITEs", true, true),
    FEATURE(reads, CONNECTED, "Post READs", true, true),
    FEATURE(sends, 0, "Post SENDs", false, true),
    FEATURE(receives, 0, "Post receives, and drain them", false, true),
    FEATURE(unsignaled, 0, "Post unsignaled sends", false, true),
    FEATURE(fences, CONNECTED, "Post fenced sends, other than READs", false,
            true),
    FEATURE(drain, 0, "Drain the QP at the end", true, true),
    FEATURE(fenced_reads, CQ_FENCED_READS, "Post fenced READs", false, true),
    FEATURE(immediates, CQ_IMMEDIATES,
            "Post SENDs and WRITEs with immediate data", false, true),
    FEATURE(atomics, CQ_ATOMICS, "Post both atomic operations", false, true),
    FEATURE(registrations, CQ_REGISTRATIONS,
            "Post a REG_MR, and each kind of invalidation", false, true),
    BOUND(lengths, CQ_PAYLOADS,
          "Message lengths to try: of 1 packet (empty), 2 packets, and so on",
          1, 4, 1, 3),
    BOUND(more_lengths, CQ_PAYLOADS,
          "Powers of two to try as lengths too: the MTU, 1, those between, and "
          "then those above",
          0, 13, 0, 3),
    FEATURE(empty, CQ_PAYLOADS, "Try the length 0 even if there are others",
            true, true),
    BOUND(sges, CQ_PAYLOADS, "SGEs in a request", 1, MAX_SGES, 1, MAX_SGES),
    FEATURE(bad_lkeys, CQ_PAYLOADS, "One request may have a bad lkey", false,
            true),
    FEATURE(bad_rkeys, CQ_REMOTE_KEYS, "One request may have a bad rkey", false,
            true),
    FEATURE(
        malformed, CQ_MALFORMED,
        "One request may have too many SGEs, or an opcode that its QP lacks",
        false, true),
    FEATURE(lists, CQ_LISTS, "Post several requests in one call", false, true),
    BOUND(depth, CQ_FULL_QUEUES,
          "max_send_wr, which the consumer fills; 0 has room for everything", 0,
          MAX_DEPTH, 0, 4),
    FEATURE(modify_to_err, CQ_MODIFY, "Move a QP to ERR, and go on posting",
            false, true),
    BOUND(resets, CQ_RESET, "Moves to RESET, each followed by a move to RTS", 0,
          8, 0, 2),
    FEATURE(destroy, CQ_DESTROY, "Destroy the QPs, and then free the CQs",
            false, true),
    FEATURE(frees, CQ_FREEING, "Free each request in its completion handler",
            false, false),
    FEATURE(events, CQ_EVENTS, "Handle asynchronous events", false, true),
    ONE_OF(poller, CQ_POLLERS,
           "The CQs' poll context, or the consumer's own handler", poller_names,
           WORKQUEUE),
    BOUND(posters, CQ_TWO_POSTERS, "Threads that post, and share `wrs`", 1, 2,
          1, 1),
    BOUND(qps, CQ_TWO_QPS, "QPs, all on the same CQs", 1, 2, 1, 1),
    FEATURE(shared_cq, CQ_TWO_CQS, "One CQ takes sends and receives", true,
            true),
    ONE_OF(qp_type, CQ_DATAGRAMS, "QP type", transport_names, RC),
    FEATURE(srq, CQ_SRQ, "The first QP receives from an SRQ", false, false),
    BOUND(queries, CQ_QUERIES, "Calls of ib_query_qp()", 0, 8, 0, 0),
    FEATURE(sqd, CQ_SQD, "Move a QP to SQD, go on posting, and move it back",
            false, false),
    FEATURE(live_modify, CQ_LIVE_MODIFY, "Set a QP's attributes in RTS or SQD",
            false, false),
    FEATURE(spares, CQ_SPARES,
            "Make and destroy one more of each object, which may fail", false,
            false),
    FEATURE(cq_pool, CQ_POOL, "Take the CQs from the core's shared pool", false,
            false),
    FEATURE(signal_all, CQ_SIGNAL_ALL, "Every send is signaled (sq_sig_all)",
            false, false),
    FEATURE(inlines, CQ_INLINE, "Post SENDs and WRITEs inline", false, false),
    FEATURE(handler_posts, CQ_TWO_POSTERS,
            "The second poster is the completion handler", false, false),
};

// One search with everything would be too large, so each has a few features.
static const struct {
  u32 needs;
  const char* settings;
} default_searches[] = {
    {0, "wrs<=1 sends=true receives=true unsignaled=true"},
    {0,
     "wrs<=2 writes=false sends=true unsignaled=true fences=true drain=false"},
    {CQ_FENCED_READS, "wrs<=2 fenced_reads=true drain=false"},
    {CQ_IMMEDIATES, "wrs<=1 immediates=true"},
    {CQ_IMMEDIATES | ON_NIC,
     "wrs<=1 writes=false reads=false receives=true immediates=true "
     "drain=false"},
    {CQ_ATOMICS, "wrs<=2 reads=false atomics=true fences=true drain=false"},
    {CQ_REGISTRATIONS,
     "wrs<=2 reads=false registrations=true unsignaled=true fences=true "
     "drain=false"},
    {CQ_PAYLOADS,
     "wrs<=1 sends=true receives=true lengths=2 more_lengths=2 sges=2"},
    {CQ_PAYLOADS, "wrs<=2 bad_lkeys=true drain=false"},
    {CQ_REMOTE_KEYS, "wrs<=2 bad_rkeys=true drain=false"},
    {CQ_LISTS, "wrs<=2 receives=true lists=true drain=false"},
    {CQ_MALFORMED | CQ_LISTS,
     "wrs<=2 reads=false receives=true malformed=true lists=true drain=false"},
    {CQ_FULL_QUEUES, "wrs=3 reads=false depth=2 unsignaled=true drain=false"},
    // These are nearly serial, and wrap the smallest rings.
    {CQ_FULL_QUEUES | ON_NIC, "wrs=5 reads=false depth=1 drain=false"},
    {CQ_FULL_QUEUES | ON_NIC,
     "wrs=5 writes=false reads=false sends=false receives=true depth=1 "
     "shared_cq=false drain=false"},
    {CQ_MODIFY,
     "wrs<=2 reads=false receives=true modify_to_err=true drain=false"},
    {CQ_RESET, "wrs<=2 reads=false resets=1 drain=false"},
    {CQ_DESTROY, "wrs<=1 receives=true destroy=true"},
    {CQ_FREEING | CQ_PAYLOADS,
     "wrs<=1 reads=false receives=true lengths=2 empty=false frees=true"},
    {CQ_EVENTS | CQ_PAYLOADS,
     "wrs<=1 unsignaled=true bad_lkeys=true events=true"},
    {CQ_POLLERS, "wrs<=2 reads=false poller=softirq drain=false"},
    {CQ_POLLERS, "wrs<=1 poller=direct"},
    {CQ_TWO_POSTERS, "wrs<=2 reads=false posters=2 drain=false"},
    {CQ_TWO_QPS, "wrs<=2 reads=false qps=2 drain=false"},
    {CQ_TWO_CQS, "wrs<=1 receives=true shared_cq=false"},
    {CQ_DATAGRAMS, "wrs<=2 sends=true receives=true qp_type=ud drain=false"},
    {CQ_DATAGRAMS, "wrs<=1 sends=true receives=true qp_type=gsi"},
    {CQ_SRQ, "wrs<=1 receives=true srq=true"},
    {CQ_POLLERS, "wrs<=2 reads=false unsignaled=true poller=own drain=false"},
    {CQ_POLLERS, "wrs<=1 receives=true poller=own"},
    {CQ_POLLERS | CQ_RESET | CQ_QUERIES,
     "wrs<=1 reads=false resets=1 queries=1 poller=own drain=false"},
    {CQ_QUERIES | CQ_MODIFY | CQ_LIVE_MODIFY,
     "wrs<=1 reads=false queries=1 modify_to_err=true live_modify=true "
     "drain=false"},
    {CQ_SQD | CQ_LIVE_MODIFY,
     "wrs<=2 reads=false sqd=true live_modify=true drain=false"},
    {CQ_SPARES | CQ_DESTROY, "wrs=0 spares=true destroy=true drain=false"},
    {CQ_SPARES | CQ_DESTROY | CQ_REGISTRATIONS | CQ_SRQ,
     "wrs=0 spares=true registrations=true srq=true destroy=true drain=false"},
    {CQ_SPARES | CQ_DESTROY | CQ_POOL,
     "wrs<=1 reads=false cq_pool=true spares=true destroy=true drain=false"},
    {CQ_SIGNAL_ALL, "wrs<=1 signal_all=true"},
    {CQ_INLINE, "wrs<=1 reads=false sends=true inlines=true"},
    {CQ_TWO_POSTERS | CQ_POLLERS,
     "wrs=3 reads=false handler_posts=true poller=softirq drain=false"},
};

// In the order of enum cq_ability.
static const char* const ability_names[] = {
    "Payloads and bad lkeys: every request is empty",
    "Bad rkeys",
    "Malformed requests",
    "Fenced READs",
    "Immediate data",
    "Atomic operations",
    "Registering and invalidating memory",
    "Lists of requests",
    "A full send queue",
    "Posting in ERR",
    "RESET",
    "Destroying the QP and the CQ",
    "Freeing a request in its handler",
    "The softirq and direct pollers, and a handler of the consumer's own",
    "A second thread that posts",
    "A second QP",
    "A second CQ",
    "UD and GSI",
    "An SRQ",
    "Asynchronous events",
    "Querying a QP",
    "SQD",
    "Changing a connected QP's attributes",
    "Making objects after the set-up",
    "The pool of shared CQs",
    "sq_sig_all",
    "Inline sends",
    "Fuzzing queues of a real consumer's size"};
static_assert(BIT(ARRAY_SIZE(ability_names)) - 1 == CQ_ALL_ABILITIES);

// What follows `word` at the start of `text`, or null.
static const char* after(const char* text, const char* word) {
  for (; *word != '\0'; ++text, ++word) {
    if (*text != *word) {
      return NULL;
    }
  }
  return text;
}

static bool ends_word(const char* text) {
  return text != NULL && (*text == ' ' || *text == '\0');
}

// Null if there is none.
static const struct setting* setting_at(const char* text, char end) {
  for (int i = 0; i < ARRAY_SIZE(all_settings); ++i) {
    const char* rest = after(text, all_settings[i].parameter.name);
    if (rest != NULL && *rest == end) {
      return &all_settings[i];
    }
  }
  return NULL;
}

static const struct setting* find_setting(const char* text, char end) {
  const struct setting* setting = setting_at(text, end);
  if (setting == NULL) {
    cq_give_up("the harness names a setting that the consumer does not have");
  }
  return setting;
}

static int parse_value(const struct cq_parameter* parameter, const char* text) {
  static const char* const truths[] = {"false", "true"};
  const char* const* names = parameter->is_feature ? truths : parameter->names;
  int value = 0;
  if (names != NULL) {
    while (value <= parameter->max && !ends_word(after(text, names[value]))) {
      ++value;
    }
  } else {
    do {
      value = isdigit(*text) && value <= parameter->max
                  ? 10 * value + *text - '0'
                  : parameter->max + 1;
    } while (!ends_word(text) && !ends_word(++text));
  }
  if (value < parameter->min || value > parameter->max) {
    cq_give_up("first_search gives a setting a value that it cannot have");
  }
  return value;
}

static void take_first_search(const char* text) {
  for (const char* at = text; at != NULL && *at != '\0'; ++at) {
    if (*at != ' ' && (at == text || at[-1] == ' ')) {
      const struct setting* setting = find_setting(at, '=');
      *setting->value = parse_value(&setting->parameter,
                                    after(at, setting->parameter.name) + 1);
    }
  }
}

static bool is_able(u32 needs) { return (needs & harness.lacks) == 0; }

bool cq_has_long_runs(void) { return set.wrs > MOST_IN_SHORT_RUN; }

// Copies `words`, leaving out each lacking setting whose name is followed by
// `ending`.
static const char* without_lacking(const char* words, const char* ending,
                                   char* kept, size_t room) {
  char* end = kept;
  bool keeps = false;
  for (const char* at = words; *at != '\0'; ++at) {
    if (at == words || at[-1] == ' ') {
      const struct setting* setting = setting_at(at, '=');
      keeps = setting == NULL || is_able(setting->needs) ||
              after(after(at, setting->parameter.name), ending) == NULL;
    }
    if (end == kept + room - 1) {
      cq_give_up("a search's settings are too long");
    }
    if (keeps) {
      *end++ = *at;
    }
  }
  end -= end != kept && end[-1] == ' ';
  *end = '\0';
  return kept;
}

void cq_default_search(const char* settings) {
  char kept[512];
  CQ_TRAP(DEFAULT_SEARCH,
          without_lacking(settings, "=false", kept, sizeof(kept)), 0, 0, 0);
}

// With no RC, the values begin at UD and the default is GSI.
static int declare_datagram_type(struct cq_parameter parameter) {
  parameter.names += UD;
  parameter.max -= UD;
  parameter.check_default = (parameter.check_default ?: GSI) - UD;
  parameter.fuzz_default = GSI - UD;
  return CQ_TRAP(PARAMETER, &parameter, 0, 0, 0) + UD;
}

static void read_settings(void) {
  for (int i = 0; i < ARRAY_SIZE(all_settings); ++i) {
    *all_settings[i].value = all_settings[i].parameter.check_default;
  }
  if (harness.lacks_rc) {
    harness.lacks |= CONNECTED | CQ_REMOTE_KEYS | CQ_FENCED_READS | CQ_ATOMICS |
                     CQ_REGISTRATIONS;
    harness.lacks &= ~CQ_DATAGRAMS;
    set.writes = set.reads = false;
    set.sends = true;
    cq_leaves_out("RC");
  }
  take_first_search(harness.first_search);
  for (int i = 0; i < ARRAY_SIZE(all_settings); ++i) {
    struct cq_parameter parameter = all_settings[i].parameter;
    parameter.check_default = *all_settings[i].value;
    if (harness.lacks_rc && all_settings[i].value == &set.qp_type) {
      set.qp_type = declare_datagram_type(parameter);
    } else if (is_able(all_settings[i].needs)) {
      *all_settings[i].value = CQ_TRAP(PARAMETER, &parameter, 0, 0, 0);
    }
  }
  for (int i = 0; i < ARRAY_SIZE(default_searches); ++i) {
    if (!harness.own_searches && is_able(default_searches[i].needs)) {
      char kept[128];
      cq_default_search(without_lacking(default_searches[i].settings, "", kept,
                                        sizeof(kept)));
    }
  }
  for (int i = 0; i < ARRAY_SIZE(ability_names); ++i) {
    if (!is_able(BIT(i))) {
      cq_leaves_out(ability_names[i]);
    }
  }
  // The end of a move to SQD is an event, and the pool's CQs are the core's.
  set.events |= set.sqd;
  set.cq_pool &= set.poller == SOFTIRQ || set.poller == WORKQUEUE;
  set.unsignaled &= !set.signal_all;
  set.posters = set.handler_posts ? 2 : set.posters;
  // A datagram QP has only SENDs and receives.
  if (set.qp_type != RC) {
    set.sends |= set.writes || set.reads;
    set.writes = set.reads = set.atomics = set.registrations = false;
    set.fences = set.bad_rkeys = false;
  }
}

int cq_consumer_setting(const char* name) {
  return *find_setting(name, '\0')->value;
}

// Returns a set of CQ_SEES_*. CQEs are not judged for two posters on one QP,
// since neither's stream shows whether all the QP's sends are unsignaled.
static int what_is_seen(void) {
  const bool sees_cqes =
      harness.reports == CQ_SOFTWARE_DEVICE ||
      (harness.reports == CQ_HARDWARE_DEVICE && harness.reports_cqes);
  return (set.poller == DIRECT || set.poller == OWN) * CQ_SEES_POLLS |
         (set.poller == OWN) * CQ_SEES_SLEEP |
         (sees_cqes && set.posters <= set.qps) * CQ_SEES_CQES |
         (set.queries > 0) * CQ_SEES_STATES |
         (set.resets > 0 && is_able(CQ_QUERIES)) * CQ_SEES_RESETS;
}

static void rule_out_unless(bool may_arise, const char* property) {
  if (!may_arise) {
    cq_rule_out(property);
  }
}

// These properties need not be exercised, though the device may exercise them.
static void rule_out_properties(void) {
  const bool sends = set.wrs >= 1 && (set.writes || set.reads || set.sends);
  const bool overlaps = sends && set.wrs > set.posters && set.depth != 1;
  const bool fails = sends && (set.bad_lkeys || set.bad_rkeys);
  const bool flushes = sends && (set.drain || set.modify_to_err);
  rule_out_unless(sends, "no-success-before-ack");
  rule_out_unless(flushes || fails, "no-flush-before-stop");
  rule_out_unless(
      overlaps && set.reads && set.fences && (set.writes || set.sends),
      "fenced-order");
  rule_out_unless(overlaps, "in-order");
  rule_out_unless(set.wrs >= 1, "at-most-once");
  rule_out_unless(overlaps && set.unsignaled, "unsignaled-is-silent");
  rule_out_unless(flushes || fails, "error-has-cause");
  rule_out_unless(fails, "failure-is-reported");
  // A drain waits until there is room for its marker.
  rule_out_unless(overlaps && flushes && set.depth != 2, "error-is-final");
  rule_out_unless(set.poller == OWN ? overlaps : sends, "poll-within-budget");
  rule_out_unless(sends, "no-lost-wakeup");
  rule_out_unless(sends && set.unsignaled && set.depth != 1,
                  "quiet-when-unsignaled");
  rule_out_unless(set.modify_to_err, "terminal-is-final");
  if (set.poller == OWN) {
    rule_out_unless(sends, "one-handler-at-a-time");
  }
  rule_out_unless(set.drain, "drain-is-complete");
  rule_out_unless(sends, "wc-is-accurate");
  // A driver need refuse nothing, and need raise no event.
  cq_rule_out("refusal-is-accurate");
  cq_rule_out("event-is-accurate");
}
