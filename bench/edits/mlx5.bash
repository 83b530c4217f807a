# shellcheck shell=bash disable=SC2154  # bench/upstream sets the variables.
# mlx5's bugs, for bench/upstream, and its functions, for bench/reach. A comment after a `bug` line
# names the property that the bug breaks.

mlx5=drivers/infiniband/hw/mlx5
mlx5_core=drivers/net/ethernet/mellanox/mlx5/core

# The functions for signatures, UC and LSO are left out, but not the lines that call them.
# shellcheck disable=SC2034  # bench/reach reads it.
mlx5_paths=(
  "$mlx5"/wr.c:{mlx5_ib_post_send,mlx5_ib_post_recv,mlx5r_wq_overflow,mlx5r_ring_db}
  "$mlx5"/wr.c:{begin_wqe,mlx5r_begin_wqe,mlx5r_finish_wqe,send_ieth}
  "$mlx5"/wr.c:{handle_qpt_rc,handle_qpt_ud,handle_qpt_hw_gsi,handle_rdma_op}
  "$mlx5"/wr.c:{handle_local_inv,handle_reg_mr,set_reg_wr,set_linv_wr}
  "$mlx5"/wr.c:{set_raddr_seg,set_datagram_seg,set_data_ptr_seg,set_data_inl_seg}
  "$mlx5"/wr.c:{set_reg_umr_seg,set_reg_mkey_seg,set_linv_umr_seg,set_linv_mkey_seg}
  "$mlx5"/srq.c:{mlx5_ib_post_srq_recv,mlx5_ib_free_srq_wqe}
  "$mlx5"/gsi.c:{mlx5_ib_gsi_post_send,mlx5_ib_gsi_post_recv,mlx5_ib_add_outstanding_wr,get_tx_qp}
  "$mlx5"/gsi.c:{handle_single_completion,generate_completions}
  "$mlx5"/cq.c:{mlx5_ib_poll_cq,mlx5_poll_one,get_sw_cqe,handle_good_req,handle_responder}
  "$mlx5"/cq.c:{handle_atomics,get_umr_comp,mlx5_handle_error_cqe,poll_soft_wc,mlx5_ib_generate_wc}
  "$mlx5"/cq.c:{mlx5_ib_arm_cq,mlx5_ib_cq_comp,notify_soft_wc_handler}
  "$mlx5"/cq.c:{mlx5_ib_poll_sw_comp,sw_comp,__mlx5_ib_cq_clean,mlx5_ib_cq_clean}
  "$mlx5"/qp.c:{mlx5_ib_drain_sq,mlx5_ib_drain_rq,handle_drain_completion}
  "$mlx5"/main.c:mlx5_ib_handle_internal_error
  "$mlx5_core"/eq.c:{mlx5_eq_comp_int,mlx5_eq_cq_get}
)

# ---- Bugs that were fixed upstream. ----

# The flush after the device's death counts requests, and not blocks.
mlx5_flush_by_count() {
  edit $mlx5/cq.c sw_comp '\(is_send\) \? wq->last_poll : wq->tail' 'wq->tail'
}

# Poll compares a CQE's QP number with the verbs' qp_num.
mlx5_verbs_qp_number() {
  edit $mlx5/cq.c mlx5_poll_one 'trans_qp.base.mqp.qpn' 'ibqp.qp_num'
}

# A refused GSI send wraps the producer index.
mlx5_gsi_index_wraps() {
  edit $mlx5/gsi.c mlx5_ib_gsi_post_send 'gsi->outstanding_pi--;' \
    'gsi->outstanding_pi--; gsi->outstanding_pi %= gsi->cap.max_send_wr;'
}

# Undoes core-free-cq: the CQ's work is cancelled before pre_destroy_cq().
mlx5_cancel_before_destroy() {
  local core=drivers/infiniband/core/cq.c
  edit $core ib_free_cq "if \\(cq->device->ops.pre_destroy_cq\\) $braces" ''
  edit $core ib_free_cq '(?=rdma_dim_destroy)' 'cq->device->ops.pre_destroy_cq(cq); '
}

mlx5_umr_no_barrier() { drop_recovery_barrier; }

mlx5_umr_no_recovery() {
  edit "$umr" mlx5r_umr_post_send_wait "mlx5r_umr_recover$parentheses" 0
  edit "$umr" mlx5r_umr_post_send_wait 'IB_WC_WR_FLUSH_ERR\)\s*\Kcontinue;' \
    '{ err = -EFAULT; break; }'
}

bug mlx5_flush_by_count mlx5 '6.12 7.3' adds 'registrations=true death'  # memory-safe
bug mlx5_verbs_qp_number mlx5 '6.12 7.3' adds 'qp_type=gsi qps=2'  # memory-safe
bug mlx5_gsi_index_wraps mlx5 '6.12 7.3' adds 'qp_type=gsi depth'  # eventually-completes
bug mlx5_cancel_before_destroy mlx5 '6.12 7.3' adds 'receives=true destroy'  # memory-safe
bug mlx5_umr_no_barrier mlx5-umr '6.1 6.12 7.3' adds -  # eventually-completes
bug mlx5_umr_no_recovery mlx5-umr '6.1 6.12 7.3' adds -  # failure-is-isolated

# ---- Fixes for bugs that the tree has. ----

mlx5_error_moves_last_poll() {
  edit $mlx5/cq.c mlx5_poll_one 'if \(opcode == MLX5_CQE_REQ_ERR\) \{[^}]*\K' \
    'wq->last_poll = wq->w_list[idx].next;'
}

mlx5_ring_for_accepted_wqe() {
  edit $mlx5/wr.c mlx5_ib_post_send '(?=int num_sge;)' 'void *accepted = NULL; '
  edit $mlx5/wr.c mlx5_ib_post_send 'skip_psv:\K' ' accepted = ctrl;'
  edit $mlx5/wr.c mlx5_ib_post_send 'mlx5r_ring_db\(qp, nreq, \Kctrl' accepted
}

mlx5_test_death_under_lock() {
  edit $mlx5/wr.c mlx5_ib_post_send '(?=for \(nreq = 0;)' \
    'if (mdev->state == MLX5_DEVICE_STATE_INTERNAL_ERROR && !drain) {
      spin_unlock_irqrestore(&qp->sq.lock, flags);
      *bad_wr = wr;
      return -EIO;
    }'
}

bug mlx5_error_moves_last_poll mlx5 '6.12 7.3' removes 'failures=1 death'  # at-most-once
bug mlx5_ring_for_accepted_wqe mlx5 '6.12 7.3' removes 'malformed=true lists'  # device-is-obeyed
bug mlx5_test_death_under_lock mlx5 '6.12 7.3' removes 'registrations=true death'  # eventually-completes

# ---- Planted bugs. ----

mlx5_ring='qp->db.db[MLX5_SND_DBR] = cpu_to_be32(qp->sq.cur_post + DIV_ROUND_UP(size, 4));
  mlx5_write64((__be32 *)ctrl, qp->bf.bfreg->map);'

mlx5_doorbell_before_wqe() {
  edit $mlx5/wr.c mlx5r_finish_wqe '(?=ctrl->opmod_idx_opcode)' \
    "ctrl->qpn_ds = cpu_to_be32(size | qp->trans_qp.base.mqp.qpn << 8); $mlx5_ring"
}

mlx5_doorbell_before_wr_id() {
  edit $mlx5/wr.c mlx5r_finish_wqe '(?=qp->sq.wrid)' "$mlx5_ring"
}

mlx5_doorbell_before_record() {
  edit $mlx5/wr.c mlx5r_ring_db 'qp->db.db[^;]*;' ''
  edit $mlx5/wr.c mlx5r_ring_db '(?=bf->offset \^=)' \
    'qp->db.db[MLX5_SND_DBR] = cpu_to_be32(qp->sq.cur_post); '
}

mlx5_receive_before_wr_id() {
  edit $mlx5/wr.c mlx5_ib_post_recv '(?=qp->rq.wrid)' \
    'WRITE_ONCE(*qp->db.db, cpu_to_be32(qp->rq.head + nreq + 1)); barrier(); '
}

# The driver makes up a flush as soon as it has decided on ERR.
mlx5_flush_before_stop() {
  edit $mlx5/qp.c __mlx5_ib_modify_qp '(?=op = optab)' \
    'if (new_state == IB_QPS_ERR && qp->sq.head != qp->sq.tail) {
      struct ib_wc wc = {.wr_id = qp->sq.wrid[qp->sq.last_poll % qp->sq.wqe_cnt],
                         .status = IB_WC_WR_FLUSH_ERR, .qp = ibqp};
      mlx5_ib_generate_wc(&send_cq->ibcq, &wc);
    }'
}

mlx5_free_before_stop() {
  edit $mlx5/qp.c destroy_qp_common '\bdestroy_qp\(dev, qp, base, udata\);' ''
  edit $mlx5/qp.c destroy_qp_common '(?=if \(qp->state != IB_QPS_RESET)' \
    'destroy_qp(dev, qp, base, udata); '
}

mlx5_flush_as_success() {
  edit $mlx5/cq.c mlx5_handle_error_cqe IB_WC_WR_FLUSH_ERR IB_WC_SUCCESS
}

mlx5_software_flush_as_success() { edit $mlx5/cq.c sw_comp IB_WC_WR_FLUSH_ERR IB_WC_SUCCESS; }

mlx5_dropped_completion() {
  edit $mlx5/cq.c mlx5_poll_one "handle_responder$parentheses;\\K" ' goto repoll;'
}

mlx5_no_arm() { edit $mlx5/cq.c mlx5_ib_arm_cq "mlx5_cq_arm$parentheses" '(void)uar_page'; }
mlx5_no_arm_count() { edit $mlx5_core/eq.c mlx5_eq_comp_int '\+\+cq->arm_sn;' ''; }

mlx5_no_event_after_death() {
  edit $mlx5/main.c mlx5_ib_handle_internal_error "mcq->comp$parentheses;" ''
}

mlx5_no_clean_at_destroy() {
  edit $mlx5/qp.c destroy_qp_common 'if \(!udata\)' 'if (0)'
}

mlx5_no_wait_for_handler() {
  edit $mlx5_core/cq.c mlx5_core_destroy_cq "synchronize_irq$parentheses;" ''
}

# mlx5_unlock FILE FUNCTION
mlx5_unlock() {
  edit "$1" "$2" "spin_lock_irqsave$parentheses;" 'local_irq_save(flags);'
  edit "$1" "$2" "spin_unlock_irqrestore$parentheses;" 'local_irq_restore(flags);'
}
mlx5_no_lock_in_post() { mlx5_unlock $mlx5/wr.c mlx5_ib_post_send; }
mlx5_no_lock_in_poll() { mlx5_unlock $mlx5/cq.c mlx5_ib_poll_cq; }

bug mlx5_doorbell_before_wqe mlx5 '6.12 7.3' adds ''  # wqe-is-valid
bug mlx5_doorbell_before_wr_id mlx5 '6.12 7.3' adds ''  # memory-safe
bug mlx5_doorbell_before_record mlx5 '6.12 7.3' adds ''  # eventually-completes
bug mlx5_receive_before_wr_id mlx5 '6.12 7.3' adds 'receives=true lists'  # memory-safe
bug mlx5_flush_before_stop mlx5 '6.12 7.3' adds ''  # no-flush-before-stop
bug mlx5_free_before_stop mlx5 '6.12 7.3' adds 'receives=true destroy'  # no-free-before-stop
bug mlx5_flush_as_success mlx5 '6.12 7.3' adds ''  # no-success-before-ack
bug mlx5_software_flush_as_success mlx5 '6.12 7.3' adds 'receives=true death'  # no-success-before-ack
bug mlx5_dropped_completion mlx5 '6.12 7.3' adds 'receives=true lists'  # eventually-completes
bug mlx5_no_arm mlx5 '6.12 7.3' adds ''  # eventually-completes
bug mlx5_no_arm_count mlx5 '6.12 7.3' adds ''  # eventually-completes
bug mlx5_no_event_after_death mlx5 '6.12 7.3' adds 'registrations=true death'  # eventually-completes
bug mlx5_no_clean_at_destroy mlx5 '6.12 7.3' adds 'qps=2 destroy'  # memory-safe
bug mlx5_no_wait_for_handler mlx5 '6.12 7.3' adds 'receives=true destroy'  # memory-safe
bug mlx5_no_lock_in_post mlx5 '6.12 7.3' adds posters=2  # wqe-is-valid
bug mlx5_no_lock_in_poll mlx5 '6.12 7.3' adds resets=1  # at-most-once
