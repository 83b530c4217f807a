# shellcheck shell=bash disable=SC2154  # bench/upstream sets the variables.
# hns's bugs, for bench/upstream, and its functions, for bench/reach. A comment after a `bug` line
# names the property that the bug breaks.

hns=drivers/infiniband/hw/hns
hns_v2=$hns/hns_roce_hw_v2.c

# shellcheck disable=SC2034  # bench/reach reads it.
hns_paths=(
  "$hns_v2":{hns_roce_v2_post_send,check_send_valid,calc_wr_sge_num,get_immtdata,to_hr_opcode}
  "$hns_v2":{set_rc_wqe,set_rc_opcode,set_rwqe_data_seg,set_data_seg_v2,set_extend_sge}
  "$hns_v2":{set_frmr_seg,set_atomic_seg,set_rc_inl,check_inl_data_len,fill_ext_sge_inl_data}
  "$hns_v2":{set_ud_wqe,set_ud_opcode,fill_ud_av,update_sq_db,write_dwqe,hns_roce_write512}
  "$hns_v2":{hns_roce_v2_post_recv,check_recv_valid,fill_rq_wqe,fill_recv_sge_to_wqe,update_rq_db}
  "$hns_v2":{hns_roce_v2_post_srq_recv,check_post_srq_valid,get_srq_wqe_idx,fill_wqe_idx}
  "$hns_v2":{update_srq_db,hns_roce_free_srq_wqe}
  "$hns_v2":{hns_roce_v2_poll_cq,hns_roce_v2_poll_one,get_sw_cqe_v2,get_cur_qp,get_cqe_status}
  "$hns_v2":{fill_send_wc,fill_recv_wc,update_cq_db,hns_roce_v2_sw_poll_cq,sw_comp}
  "$hns_v2":{hns_roce_v2_req_notify_cq,left_sw_wc,__hns_roce_v2_cq_clean,clear_qp}
  "$hns_v2":{v2_set_flushed_fields,hns_roce_v2_drain_sq,hns_roce_v2_drain_rq}
  "$hns_v2":{hns_roce_push_drain_wr,handle_drain_completion}
  "$hns"/hns_roce_qp.c:{flush_cqe,init_flush_work,flush_work_handle,hns_roce_flush_cqe}
  "$hns"/hns_roce_qp.c:hns_roce_wq_overflow
  "$hns"/hns_roce_main.c:{hns_roce_handle_device_err,check_and_get_armed_cq}
)

# ---- Planted bugs. ----

# hns_ring_early PATTERN: rings for each send, at that place in its post.
hns_ring_early() {
  edit $hns_v2 hns_roce_v2_post_send "$1" \
    'qp->sq.head += nreq + 1; update_sq_db(hr_dev, qp); qp->sq.head -= nreq + 1; '
}

hns_doorbell_before_wqe() { hns_ring_early '(?=if \(ibqp->qp_type == IB_QPT_RC\))'; }
bug hns_doorbell_before_wqe hns '6.12 7.3' adds bad_lkeys=true  # wqe-is-valid

hns_doorbell_before_record() {
  edit $hns_v2 hns_roce_v2_post_recv 'hr_qp->rq.wrid\[wqe_idx\] = [^;]*;' \
    'hr_qp->rq.head += nreq + 1; update_rq_db(hr_dev, hr_qp); hr_qp->rq.head -= nreq + 1;
     hr_qp->rq.wrid[wqe_idx] = wr->wr_id;'
}
bug hns_doorbell_before_record hns '6.12 7.3' adds 'receives=true failures=1'  # eventually-completes

# Software flushes as soon as a reset is announced.
hns_flush_before_stop() {
  edit $hns_v2 hns_roce_v2_poll_cq '== HNS_ROCE_DEVICE_STATE_UNINIT' \
    '!= HNS_ROCE_DEVICE_STATE_INITED'
}
bug hns_flush_before_stop hns '6.12 7.3' adds 'receives=true death=true drain=false'  # no-flush-before-stop

hns_free_before_stop() {
  edit $hns_v2 hns_roce_v2_destroy_qp_common "modify_qp_is_ok$parentheses" false
}
bug hns_free_before_stop hns '6.12 7.3' adds 'modify_to_err=true destroy=true'  # no-free-before-stop

hns_flush_as_success() {
  edit $hns_v2 get_cqe_status 'V2_WR_FLUSH_ERR, \KIB_WC_WR_FLUSH_ERR' IB_WC_SUCCESS
}
bug hns_flush_as_success hns '6.12 7.3' adds 'modify_to_err=true lists=true'  # no-success-before-ack

# A full batch loses its last completion.
hns_dropped_completion() {
  edit $hns_v2 hns_roce_v2_poll_cq 'return \Knpolled' 'npolled - (npolled > 1)'
}
bug hns_dropped_completion hns '6.12 7.3' adds bad_lkeys=true  # eventually-completes

hns_no_arm() {
  edit $hns_v2 hns_roce_v2_req_notify_cq "hns_roce_write64$parentheses;" ''
}
bug hns_no_arm hns '6.12 7.3' adds bad_lkeys=true  # eventually-completes

# hns_unlock FUNCTION: removes its spinlock.
hns_unlock() {
  edit $hns_v2 "$1" "spin_lock_irqsave$parentheses;" ''
  edit $hns_v2 "$1" "spin_unlock_irqrestore$parentheses;" ''
}

hns_no_post_lock() { hns_unlock hns_roce_v2_post_send; }
bug hns_no_post_lock hns '6.12 7.3' adds posters=2  # device-is-obeyed

hns_no_poll_lock() { hns_unlock hns_roce_v2_poll_cq; }
bug hns_no_poll_lock hns '6.12 7.3' adds 'qps=2 destroy=true'  # at-most-once, memory-safe

# ---- Bugs that were fixed upstream. ----

hns_dwqe_flush() {
  edit $hns_v2 write_dwqe "if \\(unlikely\\(qp->state == IB_QPS_ERR\\)\\) $braces" ''
}
bug hns_dwqe_flush hns '6.12 7.3' adds 'modify_to_err=true lists=true'  # eventually-completes

hns_flush_destroy() {
  edit $hns_v2 hns_roce_v2_destroy_qp "set_bit$parentheses;" ''
  edit $hns_v2 hns_roce_v2_destroy_qp "\\tflush_work$parentheses;" ''
}
bug hns_flush_destroy hns '6.12 7.3' adds 'modify_to_err=true destroy=true'  # device-is-obeyed

hns_soft_wc_arm() {
  edit $hns_v2 hns_roce_v2_req_notify_cq 'return 1;' 'return 0;'
}
bug hns_soft_wc_arm hns '6.12 7.3' adds 'death=true poller=softirq drain=false'  # eventually-completes

hns_drain_reset() {
  edit $hns_v2 '' '\.drain_rq = \w+,\s*\.drain_sq = \w+,' ''
}
bug hns_drain_reset hns 7.3 adds 'death=true preempt=false'  # drain-is-complete

hns_drain_hang() {
  edit $hns_v2 handle_drain_completion "wait_for_completion$parentheses;" \
    'wait_for_completion_timeout(&drain->done, 30 * HZ);'
}
bug hns_drain_hang hns 7.3 removes failed_commands=1  # eventually-completes

hns_doorbell_in_err() {
  edit $hns_v2 update_sq_db "flush_cqe$parentheses;\\s*\\}\\K else" ''
}
bug hns_doorbell_in_err hns '6.12 7.3' adds 'modify_to_err=true lists=true'  # device-is-obeyed

hns_cq_event() {
  edit $hns/hns_roce_cq.c hns_roce_cq_event "xa_lock$parentheses;" ''
  edit $hns/hns_roce_cq.c hns_roce_cq_event "xa_unlock$parentheses;" ''
}
bug hns_cq_event hns '6.12 7.3' adds 'faults=1 events=true destroy=true'  # memory-safe

hns_initial_arm() { edit $hns_v2 hns_roce_v2_write_cqc NO_ARMED REG_NXT_CEQE; }
bug hns_initial_arm hns '6.12 7.3' adds poller=direct  # no-warning

hns_clean_size() { edit $hns_v2 __hns_roce_v2_cq_clean 'hr_cq->cqe_size' 'sizeof(*cqe) / 2'; }
bug hns_clean_size hns '6.12 7.3' adds 'qps=2 destroy=true'

hns_clean_full() { edit $hns_v2 __hns_roce_v2_cq_clean 'if \(prod_index \K>' '=='; }
bug hns_clean_full hns '6.12 7.3' adds 'depth=1 resets=1'
