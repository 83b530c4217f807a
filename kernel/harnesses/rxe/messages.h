// Tells the contract what becomes of each request, from the packets that leave
// and arrive. It reads none of the completer's state.

#ifndef CQCHECK_KERNEL_HARNESSES_RXE_MESSAGES_H_
#define CQCHECK_KERNEL_HARNESSES_RXE_MESSAGES_H_

#include "kernel/harnesses/rxe/datagrams.h"

enum { MAX_MESSAGES = 16 };

struct message {
  const struct cq_request* request;  // Null in an unused entry.
  u32 first_psn;
  u32 next_psn;  // The first that has had no answer.
  u32 last_psn;
  bool needs_data;  // A READ or an atomic, which no later ACK can complete.
};

static struct message sent[MAX_MESSAGES];
static struct message inbound[MAX_MESSAGES];
static bool lacks_memory;  // An allocation may fail, at either end.
// Set if requests may be resent. A fatal NAK, which the peer does not repeat,
// may then be lost or ignored, and one delay may cost several RNR retries.
static bool may_miss_nak;
static bool may_run_out;  // Retries may run out although the peer answers.
static int times_not_ready;
static bool posts_in_order;
static int runs_only_requests, stops_at_failure;

#define for_each_message(message, table) \
  for (struct message* message = table;  \
       message < table + MAX_MESSAGES && message->request != NULL; ++message)

static void forget_messages(void) {
  memset(sent, 0, sizeof(sent));
  memset(inbound, 0, sizeof(inbound));
}

static u32 packets_of(const struct cq_request* request) {
  return has_datagrams() ? 1 : max(DIV_ROUND_UP(request->length, MTU), 1U);
}

// Does nothing if the request is there already.
static void add_message(struct message* table, const struct cq_request* request,
                        u32 psn, bool needs_data) {
  int count = 0;
  for_each_message(message, table) {
    if (message->request == request) {
      return;
    }
    ++count;
  }
  if (count == MAX_MESSAGES) {
    cq_give_up("more than 16 messages are sent one way");
  }
  table[count].request = request;
  table[count].first_psn = psn;
  table[count].next_psn = psn;
  table[count].last_psn = psn + packets_of(request) - 1;
  table[count].needs_data = needs_data;
}

static bool has_been_sent(const struct cq_request* request) {
  for_each_message(message, sent) {
    if (message->request == request) {
      return true;
    }
  }
  return request->opcode == IB_WR_REG_MR || request->opcode == IB_WR_LOCAL_INV;
}

// The driver may skip a request only if that request has failed.
static void judge_first_packet(const struct cq_request* request) {
  const struct cq_request* earlier;
  bool skips = false;
  for (int n = 0; (earlier = cq_nth_request(local.qp, CQ_SEND, n)) != NULL;
       ++n) {
    if (earlier == request) {
      cq_check(stops_at_failure, !skips,
               "a request is sent, and an earlier one never was");
      return;
    }
    skips |= !has_been_sent(earlier);
  }
}

// On the way out, rxe does not use the end of an skb's control block.
#define request_in(skb) (((const struct cq_request**)(&(skb)->cb + 1))[-1])

static void note_request(struct sk_buff* skb,
                         const struct rxe_pkt_info* packet) {
  const struct cq_request* request = cq_request_of(packet->wqe->wr.wr_id);
  request_in(skb) = request;
  if (request != NULL) {
    if (posts_in_order && !has_been_sent(request)) {
      judge_first_packet(request);
    }
    add_message(sent, request, packet->psn,
                packet->mask & RXE_READ_OR_ATOMIC_MASK);
  } else if (packet->wqe->wr.wr_id == 0) {
    // A drain's marker is no request either, but it has a wr_id.
    cq_check(runs_only_requests, false, "a request that nobody posted is sent");
  }
}

static bool is_answered(const struct message* message) {
  return psn_compare(message->next_psn, message->last_psn) > 0;
}

// Null for a PSN from before a RESET.
static const struct cq_request* request_with(u32 psn) {
  for_each_message(message, sent) {
    if (psn_compare(psn, message->first_psn) >= 0 &&
        psn_compare(psn, message->last_psn) <= 0) {
      return message->request;
    }
  }
  return NULL;
}

// Called once no more answers will come, so any request may run out of retries.
static void note_silence(void) {
  for_each_message(message, sent) {
    cq_may_fail(message->request, IB_WC_RETRY_EXC_ERR);
  }
}

static void note_nak(u32 psn, u8 syndrome) {
  const struct cq_request* request = request_with(psn);
  const enum ib_wc_status status =
      syndrome == AETH_NAK_INVALID_REQ   ? IB_WC_REM_INV_REQ_ERR
      : syndrome == AETH_NAK_REM_ACC_ERR ? IB_WC_REM_ACCESS_ERR
                                         : IB_WC_REM_OP_ERR;
  if ((syndrome & AETH_TYPE_MASK) == AETH_RNR_NAK) {
    if (may_miss_nak || times_not_ready > RNR_RETRIES) {
      cq_may_fail(request, IB_WC_RNR_RETRY_EXC_ERR);
    }
  } else if (syndrome != AETH_NAK_PSN_SEQ_ERROR) {
    if (may_miss_nak) {
      cq_may_fail(request, status);
    } else {
      cq_failed(request, status);
    }
  }
}

// Any response acknowledges the SENDs and WRITEs before it.
static void note_response(struct rxe_pkt_info* packet) {
  const bool has_data = packet->opcode != IB_OPCODE_RC_ACKNOWLEDGE;
  const bool is_nak =
      !has_data && (aeth_syn(packet) & AETH_TYPE_MASK) != AETH_ACK;
  const u32 end_psn = packet->psn + !is_nak;
  for_each_message(message, sent) {
    const bool advances =
        message->needs_data
            ? has_data && psn_compare(packet->psn, message->next_psn) == 0
            : psn_compare(end_psn, message->last_psn) > 0;
    if (advances && !is_answered(message)) {
      message->next_psn =
          1 + (message->needs_data ? message->next_psn : message->last_psn);
      if (is_answered(message)) {
        cq_finished(message->request);
      }
    }
  }
  if (is_nak) {
    note_nak(packet->psn, aeth_syn(packet));
  }
}

// A packet is about to be given to the driver.
static void note_arrival(struct rxe_pkt_info* packet) {
  if (!(packet->mask & RXE_REQ_MASK)) {
    note_response(packet);
    return;
  }
  for_each_message(message, inbound) {
    if (psn_compare(packet->psn, message->last_psn) == 0) {
      cq_received(message->request, IB_WC_RECV, message->request->length);
    }
  }
}

static void declare_rules(void) {
  posts_in_order = cq_consumer_setting("posters") == 1;
  runs_only_requests = cq_contract_property("no-flush-before-stop");
  stops_at_failure = cq_property(
      "nothing-runs-after-failure",
      "Once a request has failed before it was sent, no later one is sent.",
      "a request of a lone poster is sent");
  // Some settings send nothing, so the property need not be exercised.
  cq_rule_out("nothing-runs-after-failure");
}

#endif  // CQCHECK_KERNEL_HARNESSES_RXE_MESSAGES_H_
