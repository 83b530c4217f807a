# shellcheck shell=bash
# Bugs to plant in siw, one for each of the contract's three main rules.
: "${siw?}" "${parentheses?}"  # The caller sets these.

complete_read_when_sent() {
  edit "$siw/siw_qp_tx.c" siw_qp_sq_process 'case SIW_OP_READ_LOCAL_INV:' \
    'case SIW_OP_READ_LOCAL_INV: { struct siw_sqe copy = wqe->sqe;
      siw_sqe_complete(qp, &copy, 0, SIW_WC_SUCCESS); }'
}

# The flush no longer waits for the transmit thread to let go of the QP.
flush_while_sending() {
  edit "$siw/siw_verbs.c" siw_verbs_modify_qp "down_write$parentheses;" ''
  edit "$siw/siw_verbs.c" siw_verbs_modify_qp "up_write$parentheses;" ''
}

ignore_fences() {
  edit "$siw/siw_verbs.c" siw_post_send 'wr->send_flags & IB_SEND_FENCE' 0
}
