# shellcheck shell=bash disable=SC2154  # bench/upstream sets the variables.
# mana's bugs, for bench/upstream, and its functions, for bench/reach. A comment after a `bug` line
# names the property that the bug breaks.

mana=drivers/infiniband/hw/mana
mana_gdma=drivers/net/ethernet/microsoft/mana/gdma_main.c

# shellcheck disable=SC2034  # bench/reach reads it.
mana_paths=(
  "$mana"/wr.c:{mana_ib_post_send,mana_ib_post_send_ud,mana_ib_post_recv,mana_ib_post_recv_ud}
  "$mana"/cq.c:{mana_ib_poll_cq,mana_handle_cqe,handle_ud_sq_cqe,handle_ud_rq_cqe}
  "$mana"/cq.c:{mana_process_completions,fill_verbs_from_shadow_wqe}
  "$mana"/cq.c:{mana_ib_arm_cq,mana_ib_cq_handler,mana_drain_gsi_sqs}
  "$mana_gdma":{mana_gd_post_work_request,mana_gd_write_client_oob,mana_gd_write_sgl,mana_gd_get_wqe_ptr}
  "$mana_gdma":{mana_gd_wq_ring_doorbell,mana_gd_ring_doorbell,mana_gd_ring_cq}
  "$mana_gdma":{mana_gd_poll_cq,mana_gd_read_cqe}
)

# ---- A bug that was fixed upstream. ----

mana_gsi_drain() {
  edit $mana/device.c mana_ib_remove "mana_drain_gsi_sqs$parentheses" '(void)0'
}
bug mana_gsi_drain mana 7.3 adds 'wrs<=2 death=true'  # eventually-completes

# ---- Planted bugs. ----

mana_doorbell_before_wqe() {
  edit $mana_gdma mana_gd_post_work_request 'head = wq->head;\K' '
	wq->head += wqe_size / GDMA_WQE_BU_SIZE;
	mana_gd_wq_ring_doorbell(wq->gdma_dev->gdma_context, wq);
	wq->head = head;'
}
bug mana_doorbell_before_wqe mana 7.3 adds qp_type=ud  # wqe-is-valid

mana_doorbell_before_record() {
  edit $mana/wr.c mana_ib_post_send_ud "mana_gd_wq_ring_doorbell$parentheses;" ''
  edit $mana/wr.c mana_ib_post_send_ud '(?=shadow_wqe = shadow_queue_producer_entry)' \
    'mana_gd_wq_ring_doorbell(mdev_to_gc(mdev), queue); '
}
bug mana_doorbell_before_record mana 7.3 adds qp_type=ud  # eventually-completes

# A move to ERR gets a flush, in the wrong place.
mana_flush_before_stop() {
  edit $mana/cq.c mana_drain_gsi_sqs IB_WC_GENERAL_ERR IB_WC_WR_FLUSH_ERR
  edit $mana/qp.c mana_ib_gd_modify_qp '(?=err = mana_gd_send_request)' \
    'if (attr->qp_state == IB_QPS_ERR) mana_drain_gsi_sqs(mdev); '
}
bug mana_flush_before_stop mana 7.3 adds modify_to_err=true  # no-flush-before-stop

mana_free_before_stop() {
  edit $mana/qp.c mana_ib_destroy_ud_qp "mana_ib_gd_destroy_ud_qp$parentheses;" ''
  edit $mana/qp.c mana_ib_destroy_ud_qp '(?=return 0;)' 'mana_ib_gd_destroy_ud_qp(mdev, qp); '
}
bug mana_free_before_stop mana 7.3 adds 'wrs<=2 destroy=true poller=direct'  # no-free-before-stop

mana_flush_succeeds() {
  edit $mana/cq.c mana_drain_gsi_sqs IB_WC_GENERAL_ERR IB_WC_SUCCESS
}
bug mana_flush_succeeds mana 7.3 adds 'removal=true poller=own'  # no-success-before-ack

# Of the sends that one poll finds, it returns only the last.
mana_dropped_completion() {
  edit $mana/cq.c mana_process_completions 'wc_index\+\+;' \
    'wc_index += !shadow_queue_get_next_to_consume(&qp->shadow_sq);'
}
bug mana_dropped_completion mana 7.3 adds qp_type=ud  # in-order

mana_no_arm() { edit $mana/cq.c mana_ib_arm_cq SET_ARM_BIT 0; }
bug mana_no_arm mana 7.3 adds 'wrs<=2 poller=own'  # no-lost-wakeup

mana_no_poll_lock() {
  edit $mana/cq.c mana_ib_poll_cq "spin_lock_irqsave$parentheses;" ''
  edit $mana/cq.c mana_ib_poll_cq "spin_unlock_irqrestore$parentheses;" '(void)flags;'
}
bug mana_no_poll_lock mana 7.3 adds 'wrs<=2 destroy=true poller=direct'  # memory-safe

# ---- A fix for a bug that the tree has. ----

# The CQ's lock stands in for one of the QP's own.
mana_no_post_lock() {
  local side
  for side in send recv; do
    edit $mana/wr.c mana_ib_post_$side "(?=err = mana_ib_post_${side}_ud)" \
      "{ unsigned long flags;
	spinlock_t *lock = &container_of(ibqp->${side}_cq, struct mana_ib_cq, ibcq)->cq_lock;
	spin_lock_irqsave(lock, flags); "
    edit $mana/wr.c mana_ib_post_$side "mana_ib_post_${side}_ud$parentheses;\\K" \
      ' spin_unlock_irqrestore(lock, flags); }'
  done
}
bug mana_no_post_lock mana 7.3 removes 'wrs<=2 posters=2'  # wqe-is-valid
