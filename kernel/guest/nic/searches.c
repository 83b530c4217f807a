// The default searches that a NIC adds to the consumer's.

// Beside the consumer's abilities, a search may need these of the NIC.
enum { WITH_FAULTS = CQ_ALL_ABILITIES + 1, WITH_DEATH = 2 * WITH_FAULTS };

// A driver has a path for each queue and each CQ, so most of these repeat one
// of the consumer's with receives, or with two CQs.
static const struct {
  u32 needs;
  const char* settings;
} nic_searches[] = {
    {0, "wrs<=2 reads=false receives=true failures=1 drain=false"},
    {0, "wrs<=1 unsignaled=true failures=1"},
    {0, "wrs<=1 reads=false failed_commands=1"},
    {WITH_FAULTS, "wrs<=1 reads=false faults=1 events=true"},
    {WITH_DEATH, "wrs<=1 reads=false receives=true death=true"},
    {WITH_DEATH | CQ_TWO_CQS,
     "wrs<=1 reads=false receives=true shared_cq=false death=true drain=false"},
    {CQ_TWO_POSTERS,
     "wrs<=2 writes=false reads=false receives=true posters=2 drain=false"},
    {CQ_TWO_POSTERS | CQ_SRQ,
     "wrs<=2 writes=false reads=false receives=true posters=2 srq=true "
     "drain=false"},
    {CQ_TWO_POSTERS | CQ_MODIFY | CQ_POLLERS,
     "wrs<=2 reads=false receives=true posters=2 modify_to_err=true "
     "poller=direct drain=false"},
    {CQ_RESET | CQ_TWO_CQS | CQ_POLLERS,
     "wrs<=2 reads=false receives=true resets=1 shared_cq=false poller=direct "
     "drain=false"},
    {CQ_RESET | CQ_TWO_QPS | CQ_POLLERS,
     "wrs<=2 reads=false qps=2 resets=1 poller=direct drain=false"},
    {CQ_RESET | CQ_SRQ | CQ_FULL_QUEUES | CQ_POLLERS,
     "wrs<=2 writes=false reads=false receives=true srq=true depth=1 resets=1 "
     "poller=direct drain=false"},
    {CQ_DESTROY | CQ_TWO_CQS | CQ_POLLERS,
     "wrs<=1 reads=false receives=true destroy=true shared_cq=false "
     "poller=direct drain=false"},
    {CQ_DESTROY | CQ_TWO_QPS | CQ_POLLERS,
     "wrs<=2 reads=false qps=2 destroy=true poller=direct drain=false"},
    {WITH_FAULTS | CQ_DESTROY | CQ_POLLERS,
     "wrs=0 faults=1 events=true destroy=true poller=direct drain=false"},
    {CQ_MODIFY | CQ_POLLERS,
     "wrs<=2 reads=false unsignaled=true modify_to_err=true poller=direct "
     "drain=false"},
};

static void declare_searches(u32 lacks) {
  lacks |= (nic->write_qp_event == NULL) * WITH_FAULTS |
           (nic->handle_death == NULL) * WITH_DEATH;
  for (int i = 0; i < ARRAY_SIZE(nic_searches); ++i) {
    if ((nic_searches[i].needs & lacks) == 0) {
      cq_default_search(nic_searches[i].settings);
    }
  }
}
