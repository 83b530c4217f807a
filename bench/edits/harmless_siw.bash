# shellcheck shell=bash disable=SC2154  # bench/reviews.bash sets the variables.
# Harmless patches to siw. Most touch a function that has one of the bugs in bench/findings/.

# ---- Renames. ----

siw_rename_static() {
  rename_all "$siw" siw_activate_tx_from_sq siw_activate_next_sqe
  rename_all "$siw" siw_sq_resume siw_resume_tx
  rename_all "$siw" siw_rdmap_complete siw_finish_message
}
harmless siw_rename_static siw '6.12 7.3' rename ''

siw_rename_global() {
  rename_all "$siw" siw_sqe_complete siw_complete_sqe
  mail 'RDMA/siw: Rename siw_sqe_complete()'
  rename_all "$siw" siw_reap_cqe siw_poll_one
  mail 'RDMA/siw: Name siw_reap_cqe() as other drivers do'
  rename_all "$siw" siw_qp_llp_close siw_qp_close_stream
  mail 'RDMA/siw: Rename siw_qp_llp_close()'
}
harmless siw_rename_global siw '6.12 7.3' rename ''

siw_rename_member() { rename_all "$siw" orq_fence orq_blocked; }
harmless siw_rename_member siw '6.12 7.3' rename ord=2

siw_rename_locals() {
  rename_local "$siw/siw_qp.c" siw_sq_flush async_event flushed_any
  rename_local "$siw/siw_qp.c" siw_sqe_complete idx slot
  rename_local "$siw/siw_verbs.c" siw_post_send idx slot
}
harmless siw_rename_locals siw '6.12 7.3' rename ''

# ---- Moved functions. ----

siw_move_within_file() {
  move_function "$siw/siw_qp.c" siw_cq_notify_now "$siw/siw_qp.c" siw_qp_llp_data_ready
  move_function "$siw/siw_qp.c" siw_read_to_orq "$siw/siw_qp.c" siw_qp_mpa_rts
}
harmless siw_move_within_file siw '6.12 7.3' move ''

siw_move_flush() { move_function "$siw/siw_qp.c" siw_sq_flush "$siw/siw_qp_tx.c" siw_sq_resume; }
harmless siw_move_flush siw '6.12 7.3' move ''

siw_move_completions() {
  local function
  for function in siw_cq_notify_now siw_sqe_complete siw_rqe_complete; do
    move_function "$siw/siw_qp.c" $function "$siw/siw_cq.c" siw_reap_cqe
  done
  edit "$siw/siw_cq.c" '' '#include "siw.h"\n\K' $'#include "siw_verbs.h"\n'
}
harmless siw_move_completions siw '6.12 7.3' move ''

# ---- Split functions. ----

siw_split_flush() {
  split_function "$siw/siw_qp.c" siw_sq_flush "while \\(qp->attrs.orq_size\\) $braces" \
    'static void siw_orq_flush(struct siw_qp *qp)' 'siw_orq_flush(qp);' 'struct siw_sqe *sqe;'
  mail 'RDMA/siw: Flush the ORQ in a helper'
  split_function "$siw/siw_qp.c" siw_sq_flush "if \\(wqe->wr_status != SIW_WR_IDLE\\) $braces" \
    'static void siw_flush_current(struct siw_qp *qp, struct siw_wqe *wqe)' 'siw_flush_current(qp, wqe);'
  mail 'RDMA/siw: Flush the current WQE in a helper'
}
harmless siw_split_flush siw '6.12 7.3' split ''

# A post races with the lines on each side of the cut.
siw_split_close() {
  split_function "$siw/siw_qp.c" siw_qp_llp_close 'qp->rx_stream.rx_suspend =.*?sk = NULL;' \
    'static void siw_qp_suspend(struct siw_qp *qp)' 'siw_qp_suspend(qp);'
  split_function "$siw/siw_qp.c" siw_qp_llp_close 'siw_sq_flush\(qp\);\s*siw_rq_flush\(qp\);' \
    'static void siw_qp_flush(struct siw_qp *qp)' 'siw_qp_flush(qp);'
}
harmless siw_split_close siw '6.12 7.3' split ''

# Two threads can be in the handler at once.
siw_split_handler() {
  local call="siw_dbg_cq$parentheses;\\s*cq->base_cq.comp_handler\\([^;]*;"
  split_function "$siw/siw_qp.c" siw_sqe_complete "$call" \
    'static void siw_cq_call_handler(struct siw_cq *cq)' 'siw_cq_call_handler(cq);'
  edit "$siw/siw_qp.c" siw_rqe_complete "$call" 'siw_cq_call_handler(cq);'
}
harmless siw_split_handler siw '6.12 7.3' split receives=true

# These flags make a refused request complete.
siw_split_post() {
  split_function "$siw/siw_verbs.c" siw_post_send 'sqe->id =.*?SIW_WQE_READ_FENCE;' \
    $'static void siw_start_sqe(struct siw_qp *qp, struct siw_sqe *sqe,\n\t\t\t  const struct ib_send_wr *wr)' \
    'siw_start_sqe(qp, sqe, wr);'
}
harmless siw_split_post siw '6.12 7.3' split ''

# ---- Reordered statements. ----

siw_reorder_cqe() {
  swap "$siw/siw_qp.c" siw_sqe_complete 'cqe->opcode ='
  swap "$siw/siw_qp.c" siw_sqe_complete 'cqe->imm_data ='
}
harmless siw_reorder_cqe siw '6.12 7.3' reorder ''

siw_reorder_posts() {
  swap "$siw/siw_verbs.c" siw_post_send 'sqe->raddr ='
  swap "$siw/siw_verbs.c" siw_post_receive 'rqe->id ='
}
harmless siw_reorder_posts siw '6.12 7.3' reorder receives=true

# ---- Logging and statistics. ----

siw_log_debug() {
  add_line "$siw/siw_qp.c" siw_sq_flush 'qp->orq_get' 'siw_dbg_qp(qp, "ORQ flushed to %u\n", qp->orq_get);'
  add_line "$siw/siw_qp.c" siw_activate_tx_from_sq 'qp->sq_get' \
    'pr_debug("siw: QP %u starts request %u\n", qp_id(qp), qp->sq_get);'
}
harmless siw_log_debug siw '6.12 7.3' logging ''

siw_log_failure() {
  add_line "$siw/siw_qp_tx.c" siw_qp_sq_process 'siw_dbg_qp\(qp, "wqe type' \
    'pr_warn_ratelimited("siw: QP %u cannot send: %d\n", qp_id(qp), rv);'
  add_line "$siw/siw_qp.c" siw_qp_llp_close up_write \
    'ibdev_info(qp->base_qp.device, "QP %u is closed\n", qp_id(qp));'
}
harmless siw_log_failure siw '6.12 7.3' logging bad_lkeys=true

siw_count_atomically() {
  add_line "$siw/siw.h" siw_device 'atomic_t num_qp' 'atomic64_t sends_posted;'
  add_line "$siw/siw_verbs.c" siw_post_send 'qp->sq_put' 'atomic64_inc(&qp->sdev->sends_posted);'
  mail 'RDMA/siw: Count the sends that are posted'
  add_line "$siw/siw.h" siw_device 'atomic_t num_qp' 'atomic64_t tx_wakeups;'
  add_line "$siw/siw_qp_tx.c" siw_sq_start siw_qp_get 'atomic64_inc(&qp->sdev->tx_wakeups);'
  mail 'RDMA/siw: Count the wake-ups of the transmit threads'
}
harmless siw_count_atomically siw '6.12 7.3' statistics ''

# An idle poll counts too, so the counter grows without bound.
siw_count_under_lock() {
  add_line "$siw/siw.h" siw_cq 'u32 cq_get' 'u64 polls; /* Under the lock */'
  add_line "$siw/siw_cq.c" siw_reap_cqe spin_lock_irqsave 'cq->polls++;'
}
harmless siw_count_under_lock siw '6.12 7.3' statistics ''
