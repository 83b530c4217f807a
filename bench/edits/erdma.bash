# shellcheck shell=bash disable=SC2154  # bench/upstream sets the variables.
# erdma's bugs, for bench/upstream, and its functions, for bench/reach. A comment after a `bug` line
# names the property that the bug breaks.

erdma=drivers/infiniband/hw/erdma

# shellcheck disable=SC2034  # bench/reach reads it.
erdma_paths=(
  "$erdma"/erdma_qp.c:{erdma_post_send,erdma_push_one_sqe,fill_sgl,fill_inline_data,kick_sq_db}
  "$erdma"/erdma_qp.c:{init_send_sqe_rc,init_send_sqe_ud,erdma_post_recv,erdma_post_recv_one}
  "$erdma"/erdma_qp.c:{erdma_modify_qp_state_to_stop,erdma_modify_qp_state_rocev2,erdma_reset_qp}
  "$erdma"/erdma_cq.c:{erdma_poll_cq,erdma_poll_one_cqe,get_next_valid_cqe,erdma_process_ud_cqe}
  "$erdma"/erdma_cq.c:{erdma_req_notify_cq,notify_cq,erdma_remove_cqes_of_qp}
  "$erdma"/erdma_verbs.c:erdma_flush_worker
)

# ---- Bugs that were fixed upstream. ----

erdma_no_reflush_from_send() {
  edit $erdma/erdma_qp.c erdma_post_send 'qp->flags & ERDMA_QP_IN_FLUSHING' 0
}
erdma_no_reflush_from_recv() {
  edit $erdma/erdma_qp.c erdma_post_recv 'qp->flags & ERDMA_QP_IN_FLUSHING' 0
}

erdma_no_reflush_from_modify() {
  edit $erdma/erdma_qp.c erdma_modify_qp_state_rocev2 "mod_delayed_work$parentheses" ''
}

erdma_no_reflush() {
  erdma_no_reflush_from_send
  erdma_no_reflush_from_recv
  erdma_no_reflush_from_modify
}

bug erdma_no_reflush erdma '6.12 7.3' adds ''  # eventually-completes
bug erdma_no_reflush_from_modify erdma '6.12 7.3' adds modify_to_err  # eventually-completes
bug erdma_no_reflush_from_send erdma '6.12 7.3' adds ''  # eventually-completes
bug erdma_no_reflush_from_recv erdma '6.12 7.3' adds modify_to_err  # eventually-completes

# ---- Fixes for bugs that the tree has. ----

erdma_record_receive_first() {
  edit $erdma/erdma_qp.c erdma_post_recv_one 'writeq\(' \
    'qp->kern_qp.rwr_tbl[qp->kern_qp.rq_pi % qp->attrs.rq_size] = recv_wr->wr_id; writeq('
  edit $erdma/erdma_qp.c erdma_post_recv_one 'hw_rq_db\);\K[^;]*rwr_tbl[^;]*;' ''
}

bug erdma_record_receive_first erdma '6.1 6.12 7.3' removes 'receives=true lists'  # memory-safe

# ---- Planted bugs. ----

erdma_doorbell_before_wqe() {
  edit $erdma/erdma_qp.c erdma_push_one_sqe '\*entry = wqe_hdr;' \
    'writeq(FIELD_PREP(ERDMA_SQE_HDR_QPN_MASK, QP_ID(qp)) | *pi, qp->kern_qp.hw_sq_db); *entry = wqe_hdr;'
}

erdma_doorbell_before_record() {
  edit $erdma/erdma_qp.c erdma_push_one_sqe 'qp->kern_qp.swr_tbl[^;]*;' ''
  edit $erdma/erdma_qp.c erdma_post_send "kick_sq_db$parentheses;" \
    'kick_sq_db(qp, sq_pi); qp->kern_qp.swr_tbl[first % qp->attrs.sq_size] = wr->wr_id;'
  edit $erdma/erdma_qp.c erdma_post_send 'while \(wr\) \{' 'while (wr) { u16 first = sq_pi;'
}

# Poll makes up a flush as soon as the driver has decided on ERR.
erdma_flush_before_stop() {
  edit $erdma/erdma_qp.c erdma_modify_qp_state_rocev2 'ret = modify_qp_cmd' \
    'struct erdma_kqp *k = &qp->kern_qp;
    if (params->state == ERDMA_QPS_ROCEV2_ERROR && k->sq_ci != k->sq_pi) {
      struct ib_wc wc = {.wr_id = k->swr_tbl[k->sq_ci % qp->attrs.sq_size],
                         .status = IB_WC_WR_FLUSH_ERR, .qp = &qp->ibqp};
      wc.wr_cqe->done(&qp->scq->ibcq, &wc);
    }
    ret = modify_qp_cmd'
}

erdma_free_before_stop() {
  edit $erdma/erdma_verbs.c erdma_destroy_qp 'req.qpn =' \
    'dma_free_coherent(&dev->pdev->dev, qp->attrs.rq_size << RQE_SHIFT, qp->kern_qp.rq_buf,
                      qp->kern_qp.rq_buf_dma_addr);
    qp->kern_qp.rq_buf = NULL; req.qpn ='
}

erdma_flush_as_success() {
  edit $erdma/erdma_cq.c '' 'ERDMA_WC_FLUSH_ERR, \KIB_WC_WR_FLUSH_ERR' IB_WC_SUCCESS
}

erdma_dropped_completion() {
  edit $erdma/erdma_cq.c erdma_poll_one_cqe 'wc->byte_len =' \
    'if (opcode == ERDMA_OP_RECEIVE && !syndrome) return ERDMA_POLLCQ_NO_QP; wc->byte_len ='
}

erdma_no_arm() { edit $erdma/erdma_cq.c notify_cq 'ERDMA_CQDB_ARM_MASK, \K1' 0; }

erdma_stale_arm() { edit $erdma/erdma_eq.c erdma_ceq_completion_handler 'cmdsn\+\+' cmdsn; }

erdma_no_missed_events() {
  edit $erdma/erdma_cq.c erdma_req_notify_cq IB_CQ_REPORT_MISSED_EVENTS 0
}

erdma_one_lap() {
  edit $erdma/erdma_cq.c get_next_valid_cqe 'return owner\K[^?]*' ' && cq->kern_cq.ci < cq->depth '
}
erdma_no_lkey() { edit $erdma/erdma_qp.c erdma_post_recv_one 'rqe->stag =[^;]*' ''; }

# erdma_post_before_error COUNT SGES: a move to ERR first posts WRITEs of its own.
erdma_post_before_error() {
  edit $erdma/erdma_verbs.c erdma_modify_qp 'down_write' \
    "for (int i = 0; attr->qp_state == IB_QPS_ERR && i < $1; i++) {
      struct ib_sge sge = {.length = 1, .lkey = ibqp->pd->local_dma_lkey};
      struct ib_rdma_wr own = {.wr = {.sg_list = &sge, .num_sge = $2}};
      ib_post_send(ibqp, &own.wr, NULL);
    }
    down_write"
}
erdma_write_in_drain() { erdma_post_before_error 1 1; }
erdma_two_markers() { erdma_post_before_error 2 0; }

erdma_marker_rings_backwards() {
  edit $erdma/erdma_qp.c erdma_post_send 'kick_sq_db\(qp, \Ksq_pi' 'wr->num_sge ? sq_pi : sq_pi - 3'
}

# Once any modify has failed, each send is refused, and so is a drain's marker.
erdma_no_drain_after_failure() {
  edit $erdma/erdma_verbs.c erdma_modify_qp 'up_write' 'if (ret) qp->attrs.max_send_sge = 0; up_write'
  edit $erdma/erdma_qp.c erdma_post_send 'if \(\K\(u16\)' '!qp->attrs.max_send_sge || (u16)'
}

# erdma_unlock FILE FUNCTION
erdma_unlock() {
  edit "$1" "$2" "spin_lock_irqsave$parentheses;" ''
  edit "$1" "$2" "spin_unlock_irqrestore$parentheses;" ''
}
erdma_no_lock_in_post() { erdma_unlock $erdma/erdma_qp.c erdma_post_send; }
erdma_no_lock_in_post_recv() { erdma_unlock $erdma/erdma_qp.c erdma_post_recv; }
erdma_no_lock_in_poll() { erdma_unlock $erdma/erdma_cq.c erdma_poll_cq; }

bug erdma_doorbell_before_wqe erdma '6.1 6.12 7.3' adds ''  # wqe-is-valid
bug erdma_doorbell_before_record erdma '6.1 6.12 7.3' adds ''  # memory-safe
bug erdma_flush_before_stop erdma '6.12 7.3' adds ''  # no-flush-before-stop
bug erdma_free_before_stop erdma '6.1 6.12 7.3' adds destroy  # no-free-before-stop
bug erdma_flush_as_success erdma '6.1 6.12 7.3' adds ''  # no-success-before-ack
bug erdma_dropped_completion erdma '6.1 6.12 7.3' adds 'receives=true lists'  # eventually-completes
bug erdma_no_arm erdma '6.1 6.12 7.3' adds ''  # eventually-completes
bug erdma_stale_arm erdma '6.1 6.12 7.3' adds 'poller=softirq'  # eventually-completes
bug erdma_no_missed_events erdma '6.1 6.12 7.3' adds 'poller=softirq'  # eventually-completes
bug erdma_no_lock_in_post erdma '6.1 6.12 7.3' adds posters=2  # wqe-is-valid
bug erdma_no_lock_in_post_recv erdma '6.1 6.12 7.3' adds 'receives=true posters=2'  # wqe-is-valid
bug erdma_one_lap erdma '6.1 6.12 7.3' adds 'wrs=5 reads'  # eventually-completes
bug erdma_no_lkey erdma '6.1 6.12 7.3' adds 'sends=true receives=true lengths'  # wqe-is-valid
bug erdma_write_in_drain erdma '6.1 6.12 7.3' adds ''  # wqe-is-valid
bug erdma_two_markers erdma '6.1 6.12 7.3' adds ''  # wqe-is-valid
bug erdma_marker_rings_backwards erdma '6.1 6.12 7.3' adds ''  # device-is-obeyed
bug erdma_no_lock_in_poll erdma '6.12 7.3' adds resets=1  # at-most-once
