# shellcheck shell=bash disable=SC2154  # bench/upstream sets the variables.
# ionic's bugs, for bench/upstream, and its functions, for bench/reach. A comment after a `bug` line
# names the property that the bug breaks.

ionic_data=drivers/infiniband/hw/ionic/ionic_datapath.c
ionic_control=drivers/infiniband/hw/ionic/ionic_controlpath.c
ionic_admin=drivers/infiniband/hw/ionic/ionic_admin.c

# shellcheck disable=SC2034  # bench/reach reads it.
ionic_paths=(
  "$ionic_data":ionic_post_{send,recv}{,_common}
  "$ionic_data":ionic_prep_{inline,pld,base,common,sq_wqe,rq_wqe,recv}
  "$ionic_data":ionic_prep_{send,send_ud,rdma,atomic,inv,reg,one_rc,one_ud}
  "$ionic_data":ionic_poll_{cq,vcq_cq,recv,send,send_many}
  "$ionic_data":ionic_{next_cqe,peek_send,validate_cons,comp_msn,comp_npg}
  "$ionic_data":ionic_{req_notify_cq,req_notify_vcq_cq,reserve_cq,reserve_sync_cq}
  "$ionic_data":ionic_flush_{send,recv}{,_many}
  "$ionic_control":ionic_{flush_qp,notify_flush_cq,notify_qp_cqs,clean_cq,reset_qp}
  "$ionic_admin":ionic_flush_qs
)

# ---- Bugs that were fixed upstream. ----

# Undoes the upstream fix for queue numbers on a device with one DMA engine. The other fixes that
# were found, to user mappings, packet headers, allocation flags, timeouts, port queries and
# removal, have not been tried.
ionic_striped_numbers() {
  local function
  for function in ionic_bitid_to_qid ionic_qid_to_bitid; do
    edit "${ionic_data%/*}/ionic_res.h" $function '!qgrp_shift' 0
  done
}

bug ionic_striped_numbers ionic 7.3 adds 'gsi destroy'

# ---- Fixes for bugs that the tree has. ----

ionic_keep_atomic_operands() {
  edit $ionic_data ionic_prep_atomic "return ionic_prep_common$parentheses;" \
    'meta->len = sizeof(u64); ionic_prep_base(qp, &wr->wr, meta, wqe); return rc;'
  edit $ionic_data ionic_prep_atomic 'struct ionic_v1_wqe \*wqe;\K' ' int rc = 0;'
}

ionic_rewind_doorbells() {
  edit $ionic_control ionic_reset_qp 'qp->sq.prod =' 'qp->sq_old_prod = qp->sq.prod ='
  edit $ionic_control ionic_reset_qp 'qp->rq.prod =' 'qp->rq_old_prod = qp->rq.prod ='
}

ionic_keep_flushing() {
  edit $ionic_data ionic_poll_vcq_cq 'spin_unlock_irqrestore' \
    'cq->flush = !list_empty(&cq->flush_sq) || !list_empty(&cq->flush_rq); spin_unlock_irqrestore'
}

ionic_unlink_before_put() {
  local object
  for object in qp cq; do
    edit $ionic_admin ionic_flush_qs "list_del\\(&$object->ibkill_flush_ent\\);" ''
    edit $ionic_admin ionic_flush_qs "(?=kref_put\\(&$object)" "list_del(&$object->ibkill_flush_ent); "
  done
}

ionic_unmap_whole_pages() {
  edit $ionic_control ionic_query_qp_cmd 'query_rqdma, \Ksizeof\(\*query_rqbuf\)' PAGE_SIZE
  edit $ionic_control ionic_query_qp_cmd 'query_sqdma, \Ksizeof\(\*query_sqbuf\)' PAGE_SIZE
}

bug ionic_keep_atomic_operands ionic 7.3 removes atomics  # wqe-is-valid
bug ionic_rewind_doorbells ionic 7.3 removes 'receives=true resets=1'  # eventually-completes
bug ionic_keep_flushing ionic 7.3 removes 'failures=1 shared_cq=false'  # eventually-completes
bug ionic_unlink_before_put ionic 7.3 removes 'death=true destroy'  # memory-safe
bug ionic_unmap_whole_pages ionic 7.3 removes live_modify  # no-warning

# ---- Planted bugs. ----

ionic_ring_sq='ionic_dbell_ring(to_ionic_ibdev(qp->ibqp.device)->lif_cfg.dbpage,
  to_ionic_ibdev(qp->ibqp.device)->lif_cfg.sq_qtype,
  qp->sq.dbell | ionic_queue_next(&qp->sq, qp->sq.prod));'

ionic_doorbell_before_wqe() {
  edit $ionic_data ionic_prep_rdma "ionic_prep_sq_wqe$parentheses;\\K" " $ionic_ring_sq"
}

# The wr_id is stored once the locks are gone, since the poller takes them too.
ionic_doorbell_before_record() {
  edit $ionic_data ionic_prep_base 'meta->wrid = wr->wr_id;' 'meta->wrid = 0;'
  edit $ionic_data ionic_post_send_common 'int spend, rc = 0;\K' \
    ' u64 id = wr->wr_id; u16 place = qp->sq.prod;'
  edit $ionic_data ionic_post_send_common '(?=if \(notify &&)' 'qp->sq_meta[place].wrid = id; '
}

ionic_flush_before_stop() {
  edit $ionic_control ionic_modify_qp '(?=rc = ionic_modify_qp_cmd)' \
    'if (attr->qp_state == IB_QPS_ERR) { ionic_flush_qp(dev, qp); ionic_notify_qp_cqs(dev, qp); } '
}

ionic_flush_before_lif_reset() {
  edit $ionic_admin ionic_kill_rdma_admin '(?=rc = ionic_rdma_reset_devcmd)' \
    'ionic_kill_ibdev(dev, false); '
}

ionic_free_before_stop() {
  edit $ionic_control ionic_destroy_qp "ionic_qp_sq_destroy$parentheses;" ''
  edit $ionic_control ionic_destroy_qp '(?=rc = ionic_destroy_qp_cmd)' 'ionic_qp_sq_destroy(dev, ctx, qp); '
}

ionic_no_wait_for_destroy() {
  edit $ionic_control ionic_destroy_qp_cmd "ionic_admin_wait$parentheses" 0
}

ionic_flush_as_success() { edit $ionic_data ionic_flush_send IB_WC_WR_FLUSH_ERR IB_WC_SUCCESS; }

# The rest of a merged ACK's sends are forgotten once the budget is used up.
ionic_dropped_completion() { edit $ionic_data ionic_poll_vcq_cq 'if \(peek\)' 'if (0)'; }

ionic_no_arm() { edit $ionic_data ionic_req_notify_vcq_cq IONIC_CQ_RING_ARM IONIC_CQ_RING_SOL; }

# With no lock at all it is caught too, but the search has millions of states.
ionic_lock_dropped_in_post() {
  edit $ionic_data ionic_prep_base '(?=ionic_queue_produce)' \
    'spin_unlock(&qp->sq_lock); spin_lock(&qp->sq_lock); '
}

ionic_no_lock_in_poll() {
  edit $ionic_data ionic_poll_vcq_cq "spin_lock_irqsave$parentheses" 'local_irq_save(irqflags)'
  edit $ionic_data ionic_poll_vcq_cq "spin_unlock_irqrestore$parentheses" 'local_irq_restore(irqflags)'
}

ionic_no_colour_flip() { edit $ionic_data ionic_poll_vcq_cq 'cq->color = [^;]*;' ''; }
ionic_no_wake_for_flush() { edit $ionic_data ionic_post_send_common 'notify = true;' ''; }
ionic_ignored_flush_cqe() { edit $ionic_data ionic_comp_npg 'qp->sq_flush_rcvd = true;' ''; }
ionic_no_clean_at_reset() {
  edit $ionic_control ionic_clean_cq "ionic_v1_cqe_clean$parentheses" '(void)0'
}

bug ionic_doorbell_before_wqe ionic 7.3 adds ''  # wqe-is-valid
bug ionic_doorbell_before_record ionic 7.3 adds ''  # eventually-completes
bug ionic_flush_before_stop ionic 7.3 adds ''  # no-flush-before-stop
bug ionic_flush_before_lif_reset ionic 7.3 adds 'receives=true death'  # no-flush-before-stop
bug ionic_free_before_stop ionic 7.3 adds 'receives=true destroy'  # no-free-before-stop
bug ionic_no_wait_for_destroy ionic 7.3 adds 'qps=2 destroy'  # no-free-before-stop
bug ionic_flush_as_success ionic 7.3 adds ''  # no-success-before-ack
bug ionic_dropped_completion ionic 7.3 adds 'late_acks=true poller=direct'  # eventually-completes
bug ionic_no_arm ionic 7.3 adds ''  # eventually-completes
bug ionic_lock_dropped_in_post ionic 7.3 adds posters=2  # wqe-is-valid
bug ionic_no_lock_in_poll ionic 7.3 adds 'qps=2 destroy'  # memory-safe
bug ionic_no_colour_flip ionic 7.3 adds ''  # eventually-completes
bug ionic_no_wake_for_flush ionic 7.3 adds ''  # eventually-completes
bug ionic_ignored_flush_cqe ionic 7.3 adds 'events=true drain=false'  # eventually-completes
bug ionic_no_clean_at_reset ionic 7.3 adds 'receives=true resets=1'  # no-success-before-ack
