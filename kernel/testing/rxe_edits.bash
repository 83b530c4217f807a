# shellcheck shell=bash
# Bugs to plant in rxe, one for each of the contract's main rules.

rxe=drivers/infiniband/sw/rxe

succeed_once_sent() {
  edit $rxe/rxe_req.c update_wqe_state wqe_state_pending wqe_state_done
}

# The send task may be in the middle of a request.
flush_from_modify() {
  edit $rxe/rxe_qp.c rxe_qp_from_attr 'rxe_qp_error\(qp\);' \
    'rxe_qp_error(qp); rxe_completer(qp);'
}

ignore_fences() { edit $rxe/rxe_req.c rxe_wqe_is_fenced IB_SEND_FENCE 0; }

# fail_at PATTERN: the pause that follows it in the requester becomes an error.
fail_at() {
  edit $rxe/rxe_req.c rxe_requester "$1\\s*\\Kgoto exit;" \
    '{ wqe->status = IB_WC_LOC_QP_OP_ERR; goto err; }'
}

fail_at_full_window() { fail_at 'wait_psn = 1;'; }
fail_at_skb_limit() { fail_at 'need_req_skb = 1;'; }
fail_at_read_depth() { fail_at 'check_init_depth\(qp, wqe\)\)'; }
