# shellcheck shell=bash disable=SC2154  # bench/upstream sets the variables.
# The bugs of siw and of the core, for bench/upstream. bench/upstream.tsv names each upstream fix. A
# comment after a `bug` line names the property that the bug breaks.

all='6.1 6.12 7.3'
core=drivers/infiniband/core

siw_fence() {
  edit "$siw/siw_qp_rx.c" siw_check_tx_fence 'siw_orq_empty\(qp\)' 1
}
bug siw_fence siw "$all" adds ord=2  # fenced-order

siw_destroy_wait() {
  edit "$siw/siw_verbs.c" siw_destroy_qp "wait_for_completion$parentheses;" ''
}
bug siw_destroy_wait siw "$all" adds destroy=true  # memory-safe

# siw has drains of its own, which only flush, and it refuses posts in ERR. The
# harness has its own table of operations, so the hooks go in with the first QP.
siw_drain() {
  local side
  for side in sq rq; do
    edit "$siw/siw_verbs.c" '' '\n(?=int siw_create_qp\()' "
      static void only_flush_$side(struct ib_qp *base) {
        down_write(&to_siw_qp(base)->state_lock);
        siw_${side}_flush(to_siw_qp(base));
        up_write(&to_siw_qp(base)->state_lock);
      }"$'\n'
    edit "$siw/siw_verbs.c" siw_create_qp '(?=siw_dbg\()' \
      "base_dev->ops.drain_$side = only_flush_$side; "
  done
  edit "$siw/siw_verbs.c" siw_rq_flush_wr 'while \(wr\)' \
    'if (bad_wr) *bad_wr = wr; return -ENOTCONN; while (wr)'
  edit "$siw/siw_verbs.c" siw_sq_flush_wr 'while \(wr\)' \
    'if (bad_wr) *bad_wr = wr; return -ENOTCONN; while (wr)'
}
bug siw_drain siw "$all" adds 'wrs=2 fences=true'  # drain-is-complete

siw_rx_stall() {
  edit "$siw/siw_qp_rx.c" siw_get_trailer '(?=skb_copy_bits)' \
    'if (avail < srx->fpdu_part_rem) return -EAGAIN; '
}
bug siw_rx_stall siw "$all" adds splits=1  # eventually-completes

siw_rx_null() {
  edit "$siw/siw_qp_rx.c" siw_tcp_rx_data 'qp->rx_fpdu &&' ''
}
bug siw_rx_null siw "$all" adds bad_frames=true  # memory-safe

siw_rresp_bound() {
  edit "$siw/siw_qp_rx.c" siw_proc_rresp 'fpdu_part_rem > wqe->bytes' \
    'fpdu_part_rem > UINT_MAX / 2'
}
bug siw_rresp_bound siw "$all" adds bad_frames=true  # memory-safe

siw_write_space() {
  edit "$siw/siw_qp.c" siw_qp_llp_write_space "read_lock$parentheses;" ''
  edit "$siw/siw_qp.c" siw_qp_llp_write_space "read_unlock$parentheses;" ''
  edit "$siw/siw_qp.c" siw_qp_llp_write_space 'if \(cep\)' ''
}
bug siw_write_space siw "$all" adds 'stalls=1 destroy=true'  # memory-safe

core_free_cq() {
  edit "$core/cq.c" ib_free_cq 'cq->device->ops.pre_destroy_cq\(cq\)' 0
  edit "$core/cq.c" ib_free_cq '(?=rdma_dim_destroy)' \
    'if (cq->device->ops.pre_destroy_cq) cq->device->ops.pre_destroy_cq(cq); '
}
bug core_free_cq core "$all" adds 'receives=true destroy=true'  # memory-safe

# Only the direct poller tells this from the tree's own core-srq-drain, which has the same cause.
core_srq_drain() {
  edit "$core/verbs.c" ib_drain_qp "__ib_drain_srq$parentheses" '(void)__ib_drain_srq'
}
bug core_srq_drain core '6.12 7.3' adds 'shared_cq=false poller=direct'  # drain-is-complete

core_dim() {
  edit "$core/cq.c" ib_free_cq 'rdma_dim_destroy\(cq\);' ''
  edit "$core/cq.c" ib_free_cq '(?=kfree\(cq->wc)' 'rdma_dim_destroy(cq); '
}
bug core_dim core "$all" adds moderation=true  # memory-safe

core_pool_unwind() {
  edit "$core/cq.c" ib_alloc_cqs 'list_for_each_entry_safe\(cq, n,' '(void)n; list_for_each_entry(cq,'
}
bug core_pool_unwind core "$all" adds cq_pool=true  # memory-safe

# ---- A bug of our own. ----

# The receive path takes this lock too, in a softirq.
siw_plain_lock() {
  edit "$siw/siw_cq.c" siw_reap_cqe "spin_lock_irqsave$parentheses" 'flags = 0; spin_lock(&cq->lock)'
  edit "$siw/siw_cq.c" siw_reap_cqe "spin_unlock_irqrestore$parentheses" '(void)flags; spin_unlock(&cq->lock)'
}
bug siw_plain_lock siw "$all" adds 'wrs=2 fences=true'
