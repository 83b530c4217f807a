# shellcheck shell=bash disable=SC2154  # bench/reviews.bash sets the variables.
# Harmless patches to rxe. Most touch a function that has one of the bugs in bench/findings/.

rxe=drivers/infiniband/sw/rxe

# ---- Renames. ----

rxe_rename_static() {
  rename_all $rxe __reserve_if_idle rxe_reserve_task
  rename_all $rxe do_task rxe_do_task
}
harmless rxe_rename_static rxe '6.12 7.3' rename ''

rxe_rename_global() {
  rename_all $rxe rxe_pool_get_index rxe_pool_lookup
  mail 'RDMA/rxe: Rename rxe_pool_get_index()'
  rename_all $rxe rxe_comp_queue_pkt rxe_queue_response
  mail 'RDMA/rxe: Rename rxe_comp_queue_pkt()'
}
harmless rxe_rename_global rxe '6.12 7.3' rename ''

rxe_rename_member() {
  rename_all $rxe wait_fence fenced
  rename_local $rxe/rxe_verbs.c rxe_post_send_kernel good posted
}
harmless rxe_rename_member rxe '6.12 7.3' rename 'drain=true fences'

# ---- Moved functions. ----

rxe_move_within_file() {
  move_function $rxe/rxe_req.c rxe_wqe_is_fenced $rxe/rxe_req.c rxe_requester
  move_function $rxe/rxe_task.c rxe_sched_task $rxe/rxe_task.c rxe_cleanup_task
}
harmless rxe_move_within_file rxe '6.12 7.3' move ''

rxe_move_queue_packet() {
  move_function $rxe/rxe_comp.c rxe_comp_queue_pkt $rxe/rxe_recv.c rxe_rcv_pkt
}
harmless rxe_move_queue_packet rxe '6.12 7.3' move ''

rxe_move_error() { move_function $rxe/rxe_qp.c rxe_qp_error $rxe/rxe_comp.c rxe_completer; }
harmless rxe_move_error rxe '6.12 7.3' move ''

# ---- Split functions. ----

# This is where a request's error is lost.
rxe_split_error_exit() {
  split_function $rxe/rxe_req.c rxe_requester \
    'qp->req.wqe_index =[^;]*;\s*wqe->state = wqe_state_error;\s*rxe_qp_error\(qp\);' \
    'static void rxe_fail_wqe(struct rxe_qp *qp, struct rxe_send_wqe *wqe)' 'rxe_fail_wqe(qp, wqe);'
}
harmless rxe_split_error_exit rxe '6.12 7.3' split bad_lkeys=true

# The warning and the use after free move into the new functions.
rxe_split_schedule() {
  split_function $rxe/rxe_task.c rxe_sched_task 'WARN_ON[^;]*;' \
    'static void rxe_assert_qp_held(struct rxe_task *task)' 'rxe_assert_qp_held(task);'
  mail 'RDMA/rxe: Name the check of the reference'
  split_function $rxe/rxe_task.c rxe_sched_task 'if \(__reserve_if_idle[^;]*;' \
    'static void rxe_sched_task_locked(struct rxe_task *task)' 'rxe_sched_task_locked(task);'
  mail 'RDMA/rxe: Split out the locked part of rxe_sched_task()'
}
harmless rxe_split_schedule rxe '6.12 7.3' split ''

# ---- Reordered statements. ----

rxe_reorder_packet_info() {
  swap $rxe/rxe_req.c rxe_requester 'pkt.opcode ='
  swap $rxe/rxe_req.c rxe_requester 'pkt.mask ='
}
harmless rxe_reorder_packet_info rxe '6.12 7.3' reorder ''

rxe_reorder_reset() {
  swap $rxe/rxe_qp.c rxe_qp_reset 'qp->req.need_retry ='
  swap $rxe/rxe_qp.c rxe_qp_reset 'qp->resp.msn ='
}
harmless rxe_reorder_reset rxe '6.12 7.3' reorder resets=1

# ---- Logging and statistics. ----

rxe_log_errors() {
  add_line $rxe/rxe_qp.c rxe_qp_error spin_unlock_irqrestore 'rxe_info_qp(qp, "is now in ERR\n");'
  add_line $rxe/rxe_comp.c do_complete queue_advance_consumer \
    'ibdev_dbg(qp->ibqp.device, "request retired, with%s a CQE\n", post ? "" : "out");'
}
harmless rxe_log_errors rxe '6.12 7.3' logging bad_lkeys=true

rxe_count_flushes() {
  edit $rxe/rxe_hw_counters.h '' '(?=\tRXE_NUM_OF_COUNTERS)' $'\tRXE_CNT_SEND_FLUSHED,\n'
  edit $rxe/rxe_hw_counters.c '' '(?=\};)' $'\t[RXE_CNT_SEND_FLUSHED].name        =  "sends_flushed",\n'
  add_line $rxe/rxe_comp.c flush_send_wqe 'err = rxe_cq_post' \
    'rxe_counter_inc(to_rdev(qp->ibqp.device), RXE_CNT_SEND_FLUSHED);'
}
harmless rxe_count_flushes rxe '6.12 7.3' statistics ''

rxe_count_per_cpu() {
  edit $rxe/rxe_cq.c '' '#include "rxe_queue.h"\n\K' $'\nDEFINE_PER_CPU(u64, rxe_cqes_posted);\n'
  add_line $rxe/rxe_cq.c rxe_cq_post queue_advance_producer 'this_cpu_inc(rxe_cqes_posted);'
}
harmless rxe_count_per_cpu rxe '6.12 7.3' statistics ''
