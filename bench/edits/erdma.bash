# shellcheck shell=bash disable=SC2154  # bench/upstream sets the variables.
# erdma's bugs, for bench/upstream, and its functions, for bench/reach.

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
