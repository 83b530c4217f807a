// What the NIC takes for granted, and what it checks of the driver.

static const struct cq_nic* nic;
static u32 assumed;  // A set of enum cq_nic_assumption.
static u32 local_key;
static int wqe_is_valid, device_is_obeyed;

static bool assumes(enum cq_nic_assumption assumption) {
  return assumed & BIT(assumption);
}

static void declare_assumptions(void) {
  static const struct {
    const char *name, *guarantee, *otherwise;
  } all[CQ_NIC_ASSUMPTIONS] = {
      [CQ_MODIFY_STOPS] = {"modify-stops",
                           "A QP has stopped by the reply to a move to ERR",
                           "finish the send that it has begun, later"},
      [CQ_RESET_STOPS] =
          {"reset-stops",
           "A QP has stopped by the reply to a RESET or a destroy",
           "read the buffer of the send that it has begun, later"},
      [CQ_ERROR_STOPS] =
          {"error-stops",
           "Both of a QP's queues have stopped by an error's CQE",
           "run the other queue for a while"},
      [CQ_DEATH_STOPS] =
          {"death-stops", "A device that is known to be dead does no more DMA",
           "read the buffer of the send that it has begun, later"},
      [CQ_ARM_SEES_UNPOLLED] =
          {"arm-sees-unpolled",
           "Arming a CQ that has unpolled CQEs raises an event",
           "raise one only for the next CQE"},
      [CQ_EVENT_COMES_WITH_CQE] = {
          "event-comes-with-cqe",
          "A completion event is in memory by the reply to any later command",
          "write it at any later time, even after the CQ is destroyed"}};
  for (int i = 0; i < CQ_NIC_ASSUMPTIONS; ++i) {
    if (nic->assumes[i].source != NULL &&
        cq_assumption(all[i].name, nic->assumes[i].evidence, all[i].guarantee,
                      all[i].otherwise, nic->assumes[i].source)) {
      assumed |= BIT(i);
    }
  }
}

static void declare_rules(void) {
  wqe_is_valid = cq_property(
      "wqe-is-valid",
      "The NIC is shown each request once, in order, as a WQE that is whole "
      "and stays so until it has ended.",
      "one is fetched");
  device_is_obeyed =
      cq_property("device-is-obeyed",
                  "Commands and doorbells name objects that exist, in a state "
                  "that allows them, and no CQ overruns.",
                  "a doorbell rings or a CQE is written");
}

void cq_nic_require(bool holds, const char* clause) {
  if (cq_self() != CQ_MAX_THREADS) {
    cq_check(device_is_obeyed, holds, clause);
  } else if (!holds) {
    cq_give_up(clause);
  }
}

static bool has_remote_range(enum ib_wr_opcode opcode) {
  return opcode == IB_WR_RDMA_WRITE || opcode == IB_WR_RDMA_WRITE_WITH_IMM ||
         opcode == IB_WR_RDMA_READ || opcode == IB_WR_RDMA_READ_WITH_INV ||
         opcode == IB_WR_ATOMIC_CMP_AND_SWP ||
         opcode == IB_WR_ATOMIC_FETCH_AND_ADD;
}

// Only iWARP need have a READ that invalidates, though another NIC may.
static bool has_bad_opcode(const struct cq_request* request) {
  return request->flaw == CQ_BAD_OPCODE ||
         (request->opcode == IB_WR_RDMA_READ_WITH_INV &&
          !rdma_protocol_iwarp(request->qp->device, 1));
}

// What is wrong with the WQE of this request, or null. A driver may signal and
// fence more than it is asked to, and may copy any small payload.
static const char* mismatch(const struct cq_wqe* wqe,
                            const struct cq_request* request) {
  if (has_bad_opcode(request) || request->flaw == CQ_TOO_MANY_SGES) {
    return NULL;
  }
  const bool is_send = request->side == CQ_SEND;
  if (wqe->is_unknown || (is_send && wqe->opcode != request->opcode)) {
    return "the NIC fetches a WQE that has the wrong opcode";
  }
  if (wqe->length != request->length || wqe->is_scattered ||
      (wqe->address != (u64)request->buffer && !wqe->is_inline)) {
    return "the NIC fetches a WQE that has the wrong buffer";
  }
  if (request->is_inline && !wqe->is_inline) {
    return "the NIC fetches a WQE that is not inline, as its request is";
  }
  if (wqe->has_lkey && wqe->lkey != local_key &&
      request->opcode != IB_WR_RDMA_READ_WITH_INV) {
    return "the NIC fetches a WQE that has the wrong lkey";
  }
  if (is_send && has_remote_range(wqe->opcode) && wqe->length != 0 &&
      (cq_request_at(wqe->remote_address) != request ||
       wqe->rkey != (request->flaw == CQ_BAD_RKEY ? CQ_WRONG_KEY : CQ_RKEY))) {
    return "the NIC fetches a WQE that has the wrong remote address or key";
  }
  const bool swaps = wqe->opcode == IB_WR_ATOMIC_CMP_AND_SWP;
  if (is_send && (swaps || wqe->opcode == IB_WR_ATOMIC_FETCH_AND_ADD) &&
      (wqe->compare_add != CQ_COMPARE_ADD || (swaps && wqe->swap != CQ_SWAP))) {
    return "the NIC fetches an atomic that has the wrong operands";
  }
  if (is_send && ((request->signaled && !wqe->signaled) ||
                  (request->fenced && !wqe->fenced))) {
    return "the NIC fetches a WQE that lacks its signal or its fence";
  }
  return NULL;
}

// Null if the WQE is the driver's own or a drain's marker, or is wrong.
static const struct cq_request* identify(const struct cq_nic_qp* qp,
                                         enum cq_side side,
                                         const struct cq_wqe* wqe) {
  if (qp->qp == NULL || wqe->is_padding) {
    return NULL;
  }
  const struct cq_request* request =
      cq_fetch_request(qp->qp, side, wqe->address ?: wqe->remote_address);
  const char* wrong = request != NULL ? mismatch(wqe, request)
                      : wqe->length == 0 && cq_fetch_marker(qp->qp, side)
                          ? NULL
                          : "the NIC fetches a WQE that nobody has posted";
  cq_check(wqe_is_valid, wrong == NULL, wrong);
  return request;
}
