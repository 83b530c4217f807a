# shellcheck shell=bash disable=SC2154  # bench/upstream sets the variables.
# rxe's bugs, for bench/upstream and bench/review-time. bench/upstream.tsv names each upstream fix.
# A comment after a `bug` line names the property that the bug breaks.

# shellcheck source=kernel/testing/rxe_edits.bash
source "$root/kernel/testing/rxe_edits.bash"

# ---- Bugs that were fixed upstream. ----

flush_status() {
  edit $rxe/rxe_req.c rxe_requester 'wqe->status = IB_WC_WR_FLUSH_ERR;' ''
}
bug flush_status rxe 6.1 adds modify_to_err=true  # no-success-before-ack

good_prefix() {
  edit $rxe/rxe_verbs.c rxe_post_send_kernel 'if \(good\)' 'if (good && !err)'
}
bug good_prefix rxe '6.12 7.3' adds lists=true  # eventually-completes

local_fence() {
  edit $rxe/rxe_req.c rxe_do_local_ops '(?=rxe_sched_task)' \
    'if (wqe->wr.send_flags & IB_SEND_SIGNALED) '
}
bug local_fence rxe 6.1 adds registrations=true  # eventually-completes

bad_opcode() {
  edit $rxe/rxe_req.c rxe_requester 'opcode < 0\)\) \{[^}]*\Kgoto err;' 'goto exit;'
}
bug bad_opcode rxe '6.1 6.12 7.3' adds registrations=true  # eventually-completes

split_state() {
  edit $rxe/rxe_req.c rxe_requester 'qp->req.state = QP_STATE_ERROR;' ''
}
bug split_state rxe 6.1 adds 'wrs=3 drain=false reads=false bad_lkeys'  # nothing-runs-after-failure

# This loses no wake-up: the handler's call on the next line answers an arming that is erased.
cq_notify() {
  edit $rxe/rxe_cq.c rxe_cq_post "queue_advance_producer$parentheses;\\K" \
    ' spin_unlock_irqrestore(&cq->cq_lock, flags);'
  edit $rxe/rxe_cq.c rxe_cq_post "spin_unlock_irqrestore$parentheses;(?=\\s*return 0)" ''
}
bug cq_notify rxe '6.12 7.3' adds 'receives=true poller=own'  # one-handler-at-a-time

cq_tasklet() {
  edit $rxe/rxe_cq.c rxe_cq_post "tasklet_schedule$parentheses" \
    'cq->ibcq.comp_handler(&cq->ibcq, cq->ibcq.cq_context)'
}
bug cq_tasklet rxe 6.1 removes 'destroy=true early'  # memory-safe

timer_ref() {
  edit $rxe/rxe_comp.c retransmit_timer 'if \(!rxe_get\(qp\)\)\s*return;' ''
  edit $rxe/rxe_comp.c retransmit_timer 'rxe_put\(qp\);' ''
}
bug timer_ref rxe '6.12 7.3' adds 'destroy=true early'  # no-warning

task_drain() {
  edit $rxe/rxe_task.c do_task 'task->state != TASK_STATE_DRAINING' true
}
bug task_drain rxe '6.12 7.3' adds 'resets=1 iterations=0'  # no-warning

rnr_retry() {
  edit $rxe/rxe_comp.c rxe_completer 'wait_for_rnr_timer = 1' 'need_retry = 1'
}
bug rnr_retry rxe '6.1 6.12 7.3' adds rnr_naks=  # error-has-cause

resend_stall() {
  edit $rxe/rxe_req.c rxe_requester 'err != -EAGAIN' true
}
bug resend_stall rxe 6.1 removes drops=

read_nak() {
  edit $rxe/rxe_comp.c check_psn 'pkt->opcode == IB_OPCODE_RC_ACKNOWLEDGE' false
}
bug read_nak rxe '6.12 7.3' adds revoke=true  # wc-is-accurate

read_retry() {
  edit $rxe/rxe_comp.c check_psn 'WR_ATOMIC_OR_READ_MASK\)\s*\Kreturn COMPST_ERROR_RETRY;' \
    '{ qp->comp.psn = pkt->psn; return COMPST_ERROR_RETRY; }'
}
bug read_retry rxe '6.1 6.12 7.3' adds 'losses=1 lengths=2'  # error-has-cause

read_replay() { edit $rxe/rxe_resp.c read_reply '!res->replay' true; }
bug read_replay rxe '6.1 6.12 7.3' adds losses=2  # no-warning

last_wqe() {
  edit $rxe/rxe_resp.c flush_recv_queue 'notify && qp->ibqp.event_handler' false
}
bug last_wqe rxe '6.12 7.3' adds srq=true  # eventually-completes

create_fail() {
  edit $rxe/rxe_comp.c flush_send_queue 'if \(!qp->sq.queue\)\s*return;' ''
  edit $rxe/rxe_resp.c flush_recv_queue 'if \(!qp->rq.queue\)\s*return;' ''
}
bug create_fail rxe '6.12 7.3' adds spares=true  # memory-safe

double_unlock() {
  edit $rxe/rxe_qp.c rxe_qp_to_attr 'cond_resched\(\);\s*\} \Kelse' ''
}
bug double_unlock rxe '6.12 7.3' adds 'sqd=true queries=1'  # no-warning

rd_atomic() {
  edit $rxe/rxe_qp.c rxe_qp_from_attr "rxe_disable_task$parentheses;" ''
  edit $rxe/rxe_qp.c rxe_qp_from_attr "rxe_enable_task$parentheses;" ''
}
bug rd_atomic rxe '6.12 7.3' adds inbound_reads=1  # memory-safe

# ---- A patch that review turned down, and bugs of our own. ----

rejected_patch() {
  fail_at_full_window
  fail_at_skb_limit
  fail_at_read_depth
}

bug rejected_patch rxe '6.1 6.12 7.3' adds window=0
bug fail_at_full_window rxe '6.1 6.12 7.3' adds window=0  # error-has-cause
bug fail_at_skb_limit rxe '6.1 6.12 7.3' adds skbs=0  # error-has-cause
bug fail_at_read_depth rxe '6.1 6.12 7.3' adds 'wrs=2 drain=false'  # error-has-cause
bug succeed_once_sent rxe '6.1 6.12 7.3' adds 'drain=true fences'  # no-success-before-ack
bug flush_from_modify rxe '6.12 7.3' adds 'drain=true fences'  # no-flush-before-stop
bug ignore_fences rxe '6.1 6.12 7.3' adds 'drain=true fences'  # fenced-order
