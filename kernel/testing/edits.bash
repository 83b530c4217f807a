# shellcheck shell=bash
# Edits to a copy of a kernel tree, in $tree. Each replaces what is there with
# code of our own, so it gives the same result whether or not a bug is fixed.

siw=drivers/infiniband/sw/siw
umr=drivers/infiniband/hw/mlx5/umr.c

# edit FILE FUNCTION PATTERN REPLACEMENT: replaces the first match of a Perl
# pattern within the function's definition; or, for '', within the file.
edit() {
  FUNCTION=$2 PATTERN=$3 REPLACEMENT=$4 perl -0777 -i -pe '
    my $before = $ENV{FUNCTION} eq "" ? ""
      : qr/^\w[^\n;(]*\b$ENV{FUNCTION}\([^;{]*\{(?:(?!^\}).)*?/ms;
    s/$before\K$ENV{PATTERN}/$ENV{REPLACEMENT}/s or $failed = 1;
    END { $? ||= $failed }' "${tree:?}/$1" ||
    fail "an edit no longer applies: nothing in $1 ${2:+of $2 }matches $3"
}

# A parenthesised expression, and a braced block.
readonly parentheses='(?<p>\((?:[^()]++|(?&p))*\))'
readonly braces='(?<b>\{(?:[^{}]++|(?&b))*\})'

# flush_current_if CONDITION: when siw's flush completes the request in hand.
flush_current_if() {
  edit $siw/siw_qp.c siw_sq_flush \
    "if $parentheses(?=[^;]*siw_sqe_complete\\(qp, &wqe)" "if ($1)"
}

plant_double_completion() { flush_current_if 'wqe != NULL'; }

# A READ is already on the ORQ, unless it is waiting for room there.
fix_double_completion() {
  flush_current_if 'tx_type(wqe) != SIW_OP_READ || qp->tx_ctx.orq_fence'
}

# declare_flags DECLARATION: of two flags that different threads write.
declare_flags() {
  edit $siw/siw.h '' '\w+ orq_fence\b[^;]*;' ''
  edit $siw/siw.h '' '\w+ tx_suspend\b[^;]*;' "$1"
}

plant_shared_byte() { declare_flags 'u8 tx_suspend:1; u8 orq_fence:1;'; }
fix_shared_byte() { declare_flags 'u8 tx_suspend; u8 orq_fence;'; }

drop_missed_events() {
  edit $siw/siw_verbs.c siw_req_notify_cq 'IB_CQ_REPORT_MISSED_EVENTS' 0
}

drop_recovery_barrier() {
  edit $umr mlx5r_umr_recover "mlx5r_umr_post_send$parentheses" 0
  edit $umr mlx5r_umr_recover "wait_for_completion$parentheses" '(void)0'
}

drop_recovery_gate() {
  edit $umr mlx5r_umr_post_send_wait \
    "if \\([^()]*STATE_RECOVER\\) $braces" ''
}

# The waiter may have returned by the time that its status is stored.
store_status_late() {
  edit $umr mlx5r_umr_done "complete$parentheses;" \
    'complete(&context->done); context->status = wc->status;'
}
