# shellcheck shell=bash disable=SC2154  # The drivers' files set the variables.
# Barriers to take out of each driver, for bench/upstream.

# ---- The read barrier after a CQE's owner bit. ----

drop_read_barrier() { edit "$1" "$2" '\b(dma_)?rmb\(\);' ''; }

erdma_no_read_barrier() { drop_read_barrier "$erdma/erdma_cq.c" erdma_poll_one_cqe; }
mana_no_read_barrier() { drop_read_barrier "$mana_gdma" mana_gd_read_cqe; }
hns_no_read_barrier() { drop_read_barrier "$hns_v2" hns_roce_v2_poll_one; }
ionic_no_read_barrier() { drop_read_barrier "$ionic_data" ionic_next_cqe; }
irdma_no_read_barrier() { drop_read_barrier "$irdma/uk.c" irdma_uk_cq_poll_cmpl; }
mlx5_no_read_barrier() { drop_read_barrier "$mlx5/cq.c" mlx5_poll_one; }

bug erdma_no_read_barrier erdma '6.1 6.12 7.3' adds 'wrs=5 reads'
bug mana_no_read_barrier mana 7.3 adds qp_type=ud
bug hns_no_read_barrier hns '6.12 7.3' adds ''
bug irdma_no_read_barrier irdma '6.12 7.3' adds poller=direct
bug mlx5_no_read_barrier mlx5 '6.12 7.3' adds ''

# ---- A relaxed doorbell, with no write barrier. ----

erdma_relaxed_doorbell() { edit "$erdma/erdma_qp.c" kick_sq_db writeq writeq_relaxed; }

# writeq() has a barrier of its own.
mana_no_second_barrier() { edit "$mana_gdma" mana_gd_ring_doorbell '\bwmb\(\);' ''; }

mana_relaxed_doorbell() {
  mana_no_second_barrier
  edit "$mana_gdma" mana_gd_ring_doorbell writeq writeq_relaxed
}

hns_relaxed_doorbell() {
  edit "$hns/hns_roce_device.h" hns_roce_write64_k writeq writeq_relaxed
}

ionic_relaxed_doorbell() {
  edit "$ionic_data" ionic_post_send_common 'ionic_dbell_ring\(' 'RELAXED_RING('
  edit "$ionic_data" '' '(?=#define)' \
    $'#define RELAXED_RING(page, type, value) writeq_relaxed(value, &(page)[type])\n'
}

irdma_relaxed_doorbell() {
  edit "$irdma/uk.c" irdma_uk_qp_post_wr writel writel_relaxed
}

# mlx5's doorbell is a raw write already.
mlx5_relaxed_doorbell() {
  edit "$mlx5/wr.c" mlx5r_ring_db '\bwmb\(\);' 'barrier();'
  edit "$mlx5/wr.c" mlx5r_ring_db '\bwmb\(\);' 'barrier();'
}

bug erdma_relaxed_doorbell erdma '6.1 6.12 7.3' adds ''
bug mana_relaxed_doorbell mana 7.3 adds qp_type=ud
bug hns_relaxed_doorbell hns '6.12 7.3' adds 'unsignaled=true lists=true'
bug irdma_relaxed_doorbell irdma 7.3 adds lists=true
bug mlx5_relaxed_doorbell mlx5 '6.12 7.3' adds ''

# ---- Plain accesses to the indices of rxe's queues. ----

redefine_for_queues() {
  edit "$rxe/rxe_queue.h" '' '#define RXE_QUEUE_H\n\K' "#undef $1"$'\n'"#define $1$2"$'\n'
}

rxe_no_acquire() { redefine_for_queues smp_load_acquire '(from) (*(from))'; }
rxe_no_release() { redefine_for_queues smp_store_release '(to, value) (*(to) = (value))'; }

bug rxe_no_acquire rxe '6.1 6.12 7.3' adds 'reads=false receives=true'
bug rxe_no_release rxe '6.1 6.12 7.3' adds eager_peer

# ---- Barriers that nothing needs. ----

bug mana_no_second_barrier mana 7.3 keeps qp_type=ud
# The colour shares its word with the QP's number. The rest of the CQE is read
# under a lock that is found through that.
bug ionic_no_read_barrier ionic 7.3 keeps ''
# The queue's lock is released between the WQE and the doorbell.
bug ionic_relaxed_doorbell ionic 7.3 keeps ''
