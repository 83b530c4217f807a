# shellcheck shell=bash disable=SC2154  # bench/upstream sets the variables.
# irdma's bugs, for bench/upstream, and its functions, for bench/reach. A comment after a `bug` line
# names the property that the bug breaks.

irdma=drivers/infiniband/hw/irdma

# shellcheck disable=SC2034  # bench/reach reads it.
irdma_paths=(
  "$irdma"/verbs.c:{irdma_post_send,irdma_post_recv,irdma_post_srq_recv}
  "$irdma"/uk.c:irdma_uk_{send,rdma_write,rdma_read,inline_send,inline_rdma_write}
  "$irdma"/uk.c:irdma_uk_{atomic_fetch_add,atomic_compare_swap,stag_local_invalidate}
  "$irdma"/uk.c:irdma_uk_{qp_post_wr,post_receive,srq_post_receive}
  "$irdma"/uk.c:irdma_{qp_get_next_send_wqe,qp_get_next_recv_wqe,srq_get_next_recv_wqe}
  "$irdma"/uk.c:irdma_{nop_1,clr_wqes,set_fragment,copy_inline_data}
  "$irdma"/ctrl.c:{irdma_sc_mr_fast_register,irdma_sc_qp_flush_wqes}
  "$irdma"/verbs.c:{irdma_poll_cq,__irdma_poll_cq,irdma_poll_one,irdma_process_cqe}
  "$irdma"/uk.c:irdma_uk_{cq_poll_cmpl,cq_request_notification,clean_cq}
  "$irdma"/verbs.c:{irdma_req_notify_cq,irdma_flush_worker}
  "$irdma"/hw.c:{irdma_flush_wqes,irdma_hw_flush_wqes}
  "$irdma"/utils.c:irdma_{generate_flush_completions,generated_cmpls,comp_handler}
)

# ---- Bugs that were fixed upstream. ----

irdma_nop_flush() {
  edit $irdma/utils.c irdma_generate_flush_completions "if \\([^()]*OP_NOP\\) $braces" ''
}

irdma_flush_opcode() {
  edit $irdma/utils.c irdma_generate_flush_completions \
    'IRDMAQPSQ_OPCODE, \Kwqe_qword' IRDMAQPSQ_OPCODE
}

irdma_no_software_flush() {
  edit $irdma/verbs.c irdma_flush_worker "irdma_generate_flush_completions$parentheses" '(void)iwqp'
}

irdma_double_arm() {
  edit $irdma/verbs.c irdma_req_notify_cq '\|\| \Kpromo_event' 'promo_event || true'
}

# The doorbell is skipped if the shadow area shows the device behind this WQE.
irdma_skipped_doorbell() {
  edit $irdma/uk.c irdma_uk_qp_post_wr 'writel\(' \
    'if (!qp->conn_wqes || qp->shadow_area[0] >= qp->conn_wqes) writel('
  edit $irdma/uk.c irdma_uk_qp_post_wr 'wqe_alloc_db\);\K' ' qp->conn_wqes = qp->sq_ring.head;'
}

irdma_extended_valid_bit() {
  edit $irdma/uk.c irdma_uk_cq_poll_cmpl 'qword7(?=\);\s*if \(!peek_head)' qword3
}

irdma_opcode_from_queue_bit() {
  edit $irdma/uk.c irdma_uk_cq_poll_cmpl 'op_type = \(u8\)FIELD_GET\(\KIRDMACQ_OP' IRDMA_CQ_SQ
}

# The CQs are cleaned last, by when a poll may have met the dead QP.
irdma_poll_destroy() {
  edit $irdma/verbs.c '' "if \\(iwqp->iwscq\\) (?=\\{\\s*irdma_clean_cqes)$braces" ''
  edit $irdma/verbs.c '' 'irdma_remove_push_mmap_entries\(iwqp\);[^}]*?irdma_free_qp_rsrc\(iwqp\);\K' \
    ' irdma_clean_cqes(iwqp, iwqp->iwscq); irdma_clean_cqes(iwqp, iwqp->iwrcq);'
}

bug irdma_poll_destroy irdma '6.12 7.3' adds destroy  # memory-safe
bug irdma_nop_flush irdma '6.12 7.3' adds 'sges=2 modify_to_err'  # memory-safe
bug irdma_flush_opcode irdma '6.12 7.3' adds 'sges=2 modify_to_err'  # memory-safe
bug irdma_no_software_flush irdma '6.12 7.3' adds 'drain=true receives=true unsignaled'  # eventually-completes
bug irdma_double_arm irdma '6.12 7.3' adds wrs=4  # eventually-completes
bug irdma_skipped_doorbell irdma 7.3 adds atomics=true  # eventually-completes
bug irdma_extended_valid_bit irdma '6.12 7.3' adds qp_type=ud  # eventually-completes
bug irdma_opcode_from_queue_bit irdma '6.12 7.3' adds immediates  # wc-is-accurate

# ---- Planted bugs. ----

irdma_doorbell_before_wqe() {
  edit $irdma/verbs.c irdma_post_send "irdma_uk_qp_post_wr$parentheses" '(void)0'
  edit $irdma/uk.c irdma_uk_rdma_write '(?=dma_wmb)' 'irdma_uk_qp_post_wr(qp); '
}

irdma_doorbell_before_record() {
  edit $irdma/uk.c irdma_qp_get_next_send_wqe 'wrid = \Kinfo->wr_id' 0
  edit $irdma/uk.c irdma_uk_rdma_write 'if \(post_sq\)' \
    'irdma_uk_qp_post_wr(qp); qp->sq_wrtrk_array[wqe_idx].wrid = info->wr_id; if (post_sq)'
}

irdma_flush_before_stop() {
  edit $irdma/verbs.c irdma_modify_qp_roce '(?=if \(irdma_hw_modify_qp)' \
    'if (attr->qp_state == IB_QPS_ERR) irdma_generate_flush_completions(iwqp); '
}

irdma_free_before_stop() {
  edit $irdma/utils.c irdma_cqp_qp_destroy_cmd 'cqp_request\([^,]*, \Ktrue' false
}

irdma_flush_as_success() {
  edit $irdma/verbs.c irdma_flush_err_to_ib_wc_status IB_WC_WR_FLUSH_ERR IB_WC_SUCCESS
}

irdma_dropped_completion() {
  edit $irdma/verbs.c irdma_poll_one '(?=irdma_process_cqe)' \
    'if (cur_cqe->q_type == IRDMA_CQE_QTYPE_RQ && !cur_cqe->error) return -EFAULT; '
}

irdma_no_arm() { edit $irdma/uk.c irdma_uk_cq_request_notification 'arm_next = \K1' 0; }

irdma_no_clean() { edit $irdma/verbs.c irdma_clean_cqes "irdma_uk_clean_cq$parentheses" '(void)ukcq'; }

# irdma_unlock FUNCTION RELEASES
irdma_unlock() {
  local release
  edit $irdma/verbs.c "$1" "spin_lock_irqsave$parentheses;" ''
  for ((release = 0; release < $2; ++release)); do
    edit $irdma/verbs.c "$1" "spin_unlock_irqrestore$parentheses;" ''
  done
}
irdma_no_lock_in_post() { irdma_unlock irdma_post_send 2; }
irdma_no_lock_in_poll() { irdma_unlock irdma_poll_cq 1; }

bug irdma_doorbell_before_wqe irdma '6.12 7.3' adds lists=true  # eventually-completes
bug irdma_doorbell_before_record irdma '6.12 7.3' adds 'unsignaled=true poller=own'  # memory-safe
bug irdma_flush_before_stop irdma '6.12 7.3' adds 'drain=true receives=true unsignaled'  # no-flush-before-stop
bug irdma_free_before_stop irdma '6.12 7.3' adds destroy  # no-free-before-stop
bug irdma_flush_as_success irdma '6.12 7.3' adds 'drain=true receives=true unsignaled'  # no-success-before-ack
bug irdma_dropped_completion irdma '6.12 7.3' adds lists=true  # eventually-completes
bug irdma_no_arm irdma '6.12 7.3' adds lists=true  # eventually-completes
bug irdma_no_clean irdma '6.12 7.3' adds destroy  # memory-safe
bug irdma_no_lock_in_post irdma '6.12 7.3' adds posters=2  # wqe-is-valid
bug irdma_no_lock_in_poll irdma '6.12 7.3' adds destroy  # memory-safe
