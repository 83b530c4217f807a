// hns's default searches. The generic NIC's search with a dead device is too
// large here, since each step of a drain may meet each step of the reset.

static const char* const searches[] = {
    // What is posted.
    "wrs<=1 sends=true receives=true unsignaled=true",
    "wrs<=2 writes=false sends=true unsignaled=true fences=true "
    "fenced_reads=true drain=false",
    "wrs<=1 immediates=true receives=true atomics=true signal_all=true "
    "drain=false",
    "wrs<=2 reads=false registrations=true unsignaled=true drain=false",
    "wrs<=1 sends=true receives=true lengths=2 more_lengths=2 sges=2 "
    "inlines=true frees=true drain=false",
    "wrs<=2 bad_lkeys=true bad_rkeys=true events=true drain=false",
    "wrs<=2 reads=false receives=true malformed=true lists=true drain=false",
    "wrs=3 reads=false depth=2 unsignaled=true lists=true drain=false",
    "wrs=5 reads=false depth=1 drain=false",
    "wrs=5 writes=false reads=false receives=true depth=1 shared_cq=false "
    "drain=false",
    "wrs<=2 sends=true receives=true lengths=2 more_lengths=1 sges=2 "
    "malformed=true qp_type=ud drain=false",
    "wrs<=1 sends=true receives=true inlines=true qp_type=gsi",
    "wrs<=1 reads=false receives=true srq=true",
    "wrs=3 writes=false reads=false receives=true srq=true depth=2 lists=true "
    "malformed=true drain=false",

    // Who posts and polls.
    "wrs<=1 poller=direct", "wrs<=1 reads=false poller=softirq",
    "wrs<=2 reads=false unsignaled=true poller=own drain=false",
    "wrs<=1 reads=false receives=true poller=own",
    "wrs<=2 reads=false receives=true posters=2 drain=false",
    "wrs<=2 reads=false receives=true posters=2 modify_to_err=true drain=false",
    "wrs<=2 writes=false reads=false receives=true posters=2 srq=true "
    "drain=false",
    "wrs=3 reads=false handler_posts=true poller=softirq drain=false",
    "wrs<=1 reads=false receives=true shared_cq=false",
    "wrs<=1 reads=false cq_pool=true drain=false",

    // Errors and flushes.
    "wrs<=2 reads=false receives=true unsignaled=true modify_to_err=true "
    "lists=true "
    "drain=false",
    "wrs<=2 reads=false receives=true failures=1 drain=false",
    "wrs<=1 reads=false unsignaled=true failures=1",
    "wrs<=1 reads=false receives=true faults=1 events=true drain=false",
    "wrs<=1 reads=false failed_commands=1",
    "wrs<=1 reads=false failed_allocations=1",
    "wrs<=1 reads=false queries=1 modify_to_err=true live_modify=true "
    "drain=false",

    // RESET and destroy. A direct CQ has no late interrupt to end the run.
    "wrs<=2 reads=false receives=true resets=1 drain=false",
    "wrs<=1 reads=false resets=1 queries=1 poller=own "
    "drain=false",
    "wrs<=1 reads=false resets=1 modify_to_err=true drain=false",
    "wrs<=2 reads=false receives=true resets=1 shared_cq=false poller=direct "
    "drain=false",
    "wrs<=2 writes=false reads=false receives=true srq=true depth=1 resets=1 "
    "poller=direct drain=false",
    "wrs<=2 reads=false qps=2 resets=1 poller=direct drain=false",
    "wrs<=1 reads=false receives=true destroy=true",
    "wrs<=1 reads=false receives=true modify_to_err=true destroy=true "
    "shared_cq=false poller=direct drain=false",
    "wrs<=2 reads=false qps=2 destroy=true poller=direct drain=false",
    "wrs<=1 reads=false receives=true srq=true destroy=true shared_cq=false "
    "poller=direct drain=false",
    "wrs<=1 sends=true qp_type=gsi destroy=true poller=direct drain=false",
    "wrs=0 faults=1 events=true destroy=true drain=false",
    "wrs=0 spares=true registrations=true srq=true destroy=true drain=false "
    "failed_allocations=1",

    // A reset of the device.
    "wrs<=2 reads=false receives=true death=true drain=false",
    "wrs<=1 reads=false receives=true shared_cq=false death=true drain=false",
    "wrs<=1 reads=false death=true poller=own drain=false",
    "wrs<=2 reads=false death=true poller=softirq drain=false",
    "wrs<=1 reads=false death=true destroy=true frees=true poller=direct "
    "drain=false",
    "wrs=0 death=true queries=1 drain=false", "wrs=0 death=true",
    "wrs<=1 reads=false receives=true depth=3 death=true preempt=false",
    "wrs<=1 reads=false depth=3 death=true poller=softirq preempt=false",
    "wrs<=1 reads=false death=true poller=direct preempt=false",

    // Other devices.
    "wrs<=1 reads=false receives=true lengths=2 sges=2 hip08=true",
    "wrs=4 reads=false receives=true depth=1 records=false drain=false",
    "wrs<=1 reads=false receives=true srq=true records=false hip08=true "
    "drain=false",
    "wrs<=2 reads=false modify_to_err=true owner_mode=true drain=false",
    "wrs=3 reads=false depth=2 owner_mode=true drain=false"};

static void declare_searches(void) {
  for (int i = 0; i < ARRAY_SIZE(searches); ++i) {
    cq_default_search(searches[i]);
  }
  cq_also_fuzz("hip08=true registrations=false records=false");
  cq_also_fuzz("failed_allocations=2");
  cq_also_fuzz("owner_mode=true");
}
