// ionic's default searches. The generic NIC's searches that drain after a fault
// are too large here, since both the driver and the NIC wake the poller. Some
// searches post only SENDs, so that their causes hide none with WRITEs.

static const char* const searches[] = {
    // Posting.
    "wrs<=1 sends=true receives=true unsignaled=true immediates=true "
    "inlines=true",
    "wrs<=2 fences=true fenced_reads=true unsignaled=true drain=false",
    "wrs<=2 reads=false atomics=true drain=false",
    "wrs<=2 reads=false registrations=true unsignaled=true late_acks=true "
    "drain=false",
    "wrs<=1 sends=true receives=true lengths=2 sges=2 frees=true drain=false",
    "wrs<=2 reads=false receives=true malformed=true lists=true drain=false",
    "wrs=3 reads=false depth=2 unsignaled=true drain=false",
    "wrs=4 reads=false depth=1 signal_all=true drain=false",
    "wrs=4 writes=false reads=false receives=true depth=1 shared_cq=false "
    "drain=false",
    "wrs<=2 reads=false posters=2 drain=false",
    "wrs<=2 writes=false reads=false receives=true posters=2 drain=false",
    "wrs<=2 reads=false qps=2 udmas=2 eq_budget=1 drain=false",
    "wrs<=2 sends=true receives=true immediates=true qp_type=ud drain=false",
    "wrs<=1 sends=true receives=true qp_type=gsi",
    // Polling and arming.
    "wrs=3 reads=false unsignaled=true late_acks=true poller=direct "
    "drain=false",
    "wrs<=2 reads=false poller=softirq drain=false",
    "wrs<=2 reads=false handler_posts=true poller=softirq drain=false",
    "wrs<=2 reads=false unsignaled=true poller=own drain=false",
    "wrs<=1 reads=false receives=true poller=own",
    // Failures, and ERR.
    "wrs<=2 reads=false receives=true failures=1 drain=false",
    "wrs<=2 reads=false bad_lkeys=true bad_rkeys=true late_acks=true "
    "drain=false",
    "wrs<=1 reads=false unsignaled=true failures=1",
    "wrs<=2 reads=false receives=true faults=1 events=true poller=direct "
    "drain=false",
    "wrs<=1 reads=false receives=true faults=1 events=true drain=false",
    "wrs<=2 reads=false receives=true modify_to_err=true drain=false",
    "wrs<=1 reads=false receives=true modify_to_err=true flush_cqes=true "
    "drain=false",
    "wrs<=2 reads=false posters=2 modify_to_err=true drain=false",
    "wrs<=2 reads=false unsignaled=true modify_to_err=true poller=direct "
    "drain=false",
    "wrs<=1 receives=true shared_cq=false",
    "wrs<=2 writes=false reads=false sends=true failures=1 shared_cq=false "
    "poller=direct drain=false",
    "wrs<=1 reads=false queries=1 modify_to_err=true live_modify=true "
    "drain=false",
    "wrs<=1 writes=false reads=false sends=true failed_commands=1",
    "wrs<=1 writes=false reads=false sends=true death=true",
    "wrs<=1 reads=false receives=true death=true shared_cq=false drain=false",
    // RESET, and destroying.
    "wrs<=2 reads=false receives=true resets=1 shared_cq=false "
    "failed_allocations=0 poller=direct drain=false",
    "wrs<=2 reads=false resets=1 modify_to_err=true failed_allocations=0 "
    "drain=false",
    "wrs<=2 reads=false qps=2 resets=1 failed_allocations=0 poller=direct "
    "drain=false",
    "wrs<=1 reads=false resets=1 queries=1 poller=own drain=false",
    "wrs<=1 reads=false receives=true destroy=true",
    "wrs<=1 reads=false receives=true modify_to_err=true destroy=true "
    "shared_cq=false poller=direct drain=false",
    "wrs<=2 reads=false qps=2 destroy=true poller=direct drain=false",
    "wrs=0 faults=1 events=true destroy=true poller=direct drain=false",
    "wrs=0 death=true destroy=true poller=direct drain=false",
    "wrs=0 spares=true registrations=true udmas=2 destroy=true poller=direct "
    "drain=false",
    "wrs=0 spares=true failed_commands=1 failed_allocations=0 destroy=true "
    "poller=direct drain=false",
    "wrs=0 qp_type=gsi destroy=true poller=direct drain=false",
    "wrs=0 cq_pool=true spares=true destroy=true drain=false",
};
