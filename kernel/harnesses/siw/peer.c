// The TCP socket under a siw QP, and the peer behind it. They tell the contract
// what really becomes of each request. iWARP has no acknowledgement of its own,
// so a WRITE or a SEND has finished once TCP has taken all of it.

// A frame holds a little less than the consumer's MTU.
enum { MTU = 64, SEGMENT_BYTES = MTU + 16, MAX_READS = 8 };

enum fault {
  NO_FAULT,
  BAD_VERSION,
  TOO_LONG,    // A SEND or a READ response overfills its buffer.
  NO_RECEIVE,  // A SEND finds none.
};

// What the peer is sending, a frame at a time.
struct message {
  const struct cq_request* request;  // The READ or the receive that it is for.
  u64 address;
  u32 key;
  u16 length;
  u16 sent;
  u8 opcode;
  u8 fault;
};

struct connection {
  struct tcp_sock tcp;
  struct socket socket;
  struct siw_qp* qp;
  bool is_closed;
  bool is_broken;
  bool is_destroying;

  // What the peer owes: READ responses, and then perhaps a TERMINATE.
  struct message owed[MAX_READS + 1];
  u8 owed_count;
  bool has_refused;
  u8 sends;
  u8 reads;
  u8 unanswered_reads;

  // The frame that is arriving. TCP may deliver it in two pieces.
  struct message message;
  union iwarp_hdr header;
  struct sk_buff piece;
  u16 frame_bytes;
  u16 first_piece_bytes;
  u16 arrived;
  u16 consumed;
};

static int inbound, ird, stalls, splits;
static bool inbound_rdma, socket_may_fail, peer_may_err;
static int socket_is_open;
static u32 inbound_length;
static u32 inbound_key;
static u8 inbound_buffer[MTU];

static struct sock* sock_of(struct connection* connection) {
  return (struct sock*)&connection->tcp;
}

// ---- The socket. ----

static void owe(struct connection* connection, struct message message) {
  if (connection->owed_count == ARRAY_SIZE(connection->owed)) {
    cq_give_up("siw has more READs outstanding than any `ord` allows");
  }
  if (!connection->has_refused) {
    connection->owed[connection->owed_count++] = message;
  }
  connection->has_refused |= message.opcode == RDMAP_TERMINATE;
}

static void take_frame(struct connection* connection,
                       const union iwarp_hdr* header,
                       const struct cq_request* request) {
  const u8 opcode = __rdmap_get_opcode((struct iwarp_ctrl*)&header->ctrl);
  const bool is_last = header->ctrl.ddp_rdmap_ctrl & DDP_FLAG_LAST;
  const struct iwarp_rdma_rreq* read = &header->rreq;
  if (opcode == RDMAP_RDMA_READ_REQ) {
    const bool is_refused = be32_to_cpu(read->source_stag) == CQ_WRONG_KEY;
    owe(connection,
        (struct message){
            request, be64_to_cpu(read->sink_to), be32_to_cpu(read->sink_stag),
            is_refused ? 0 : be32_to_cpu(read->read_size),
            .opcode = is_refused ? RDMAP_TERMINATE : RDMAP_RDMA_READ_RESP});
    return;
  }
  if (opcode == RDMAP_RDMA_WRITE &&
      be32_to_cpu(header->rwrite.sink_stag) == CQ_WRONG_KEY) {
    owe(connection, (struct message){.opcode = RDMAP_TERMINATE});
  }
  if (is_last) {
    connection->unanswered_reads -= opcode == RDMAP_RDMA_READ_RESP;
    cq_finished(request);
  }
}

// Returns how many bytes the socket takes, or an errno.
static int room_for(struct connection* connection, size_t bytes) {
  static const char* const names[] = {"takes_all", "is_full", "takes_half"};
  if (socket_may_fail && !connection->is_broken && cq_maybe("socket_fails")) {
    socket_may_fail = false;
    connection->is_broken = true;
    cq_faulted(&connection->qp->base_qp);
  }
  if (connection->is_broken) {
    return -EPIPE;
  }
  const int choice = stalls > 0 ? cq_choose("socket", names, 3) : 0;
  if (choice == 0) {
    return bytes;
  }
  --stalls;
  connection->socket.flags = BIT(SOCK_NOSPACE);
  return choice == 1 ? -EAGAIN : bytes / 2;
}

// Every frame but a TERMINATE is sent from the QP's context or from a buffer.
static bool is_terminate(const struct siw_qp* qp, const void* start) {
  return (u64)(start - (void*)qp) >= sizeof(*qp) &&
         (u64)(start - (void*)inbound_buffer) >= sizeof(inbound_buffer) &&
         cq_request_at((u64)start) == NULL;
}

// siw offers the whole rest of a frame in each call.
CQ_DEFINE(int, kernel_sendmsg,
          (struct socket * to, struct msghdr* message, struct kvec* parts,
           size_t count, size_t bytes)) {
  cq_yield("kernel_sendmsg");
  struct connection* connection = container_of(to, struct connection, socket);
  struct siw_iwarp_tx* sender = &connection->qp->tx_ctx;
  cq_check(socket_is_open, !connection->is_closed,
           "it sends on a socket that was released");
  if (is_terminate(connection->qp, parts[0].iov_base)) {
    return bytes;
  }
  const struct cq_request* request =
      __rdmap_get_opcode(&sender->pkt.ctrl) == RDMAP_RDMA_READ_RESP
          ? NULL
          : cq_request_of(sender->wqe_active.sqe.id);
  cq_uses(request);
  for (size_t i = 0; i < count; ++i) {
    cq_touch_bytes(parts[i].iov_base, parts[i].iov_len, CQ_READS);
  }
  const int taken = room_for(connection, bytes);
  if (taken == bytes) {
    take_frame(connection, &sender->pkt.hdr, request);
  } else if (taken == -EPIPE) {
    cq_failed(request, CQ_ANY_ERROR);
  }
  return taken;
}

CQ_DEFINE(void, sock_release, (struct socket * socket)) {
  container_of(socket, struct connection, socket)->is_closed = true;
}

// Payloads, pads and CRCs are zeros.
CQ_DEFINE(int, skb_copy_bits,
          (struct sk_buff * piece, int offset, u8* to, int bytes)) {
  struct connection* connection = container_of(piece, struct connection, piece);
  const int header_bytes = iwarp_pktinfo[connection->message.opcode].hdr_len;
  cq_uses(cq_request_at((u64)to));
  cq_touch_bytes(to, bytes, CQ_WRITES);
  for (int i = 0; i < bytes; ++i) {
    to[i] =
        offset + i < header_bytes ? ((u8*)&connection->header)[offset + i] : 0;
  }
  return 0;
}

// Reports what a frame means to the contract, before the driver can act on it.
static void report_frame(struct connection* connection) {
  const struct message* message = &connection->message;
  const bool is_whole = connection->arrived == connection->frame_bytes &&
                        message->sent == message->length;
  if (message->request != NULL &&
      (message->fault == TOO_LONG || message->opcode == RDMAP_TERMINATE)) {
    cq_failed(message->request,
              message->opcode == RDMAP_SEND ? IB_WC_LOC_LEN_ERR : CQ_ANY_ERROR);
  } else if (message->fault != NO_FAULT || message->opcode == RDMAP_TERMINATE) {
    cq_faulted(&connection->qp->base_qp);
  } else if (is_whole && message->opcode == RDMAP_SEND) {
    cq_received(message->request, IB_WC_RECV, message->length);
  } else if (is_whole) {
    cq_finished(message->request);
  }
}

// Bytes that siw does not consume are offered again when more arrive.
CQ_DEFINE(int, tcp_read_sock,
          (struct sock * from, read_descriptor_t* reader,
           sk_read_actor_t receive)) {
  struct connection* connection = (struct connection*)from;
  report_frame(connection);
  while (connection->consumed < connection->arrived) {
    const u16 end = connection->consumed < connection->first_piece_bytes
                        ? connection->first_piece_bytes
                        : connection->arrived;
    connection->piece.len = end;
    const int used = receive(reader, &connection->piece, connection->consumed,
                             end - connection->consumed);
    connection->consumed += max(used, 0);
    if (connection->consumed < end) {
      break;
    }
  }
  return 0;
}

// ---- The peer. ----

static void write_header(struct connection* connection, u16 payload) {
  const struct message* message = &connection->message;
  union iwarp_hdr* header = &connection->header;
  const int header_bytes = iwarp_pktinfo[message->opcode].hdr_len;
  header->ctrl = iwarp_pktinfo[message->opcode].ctrl;
  header->ctrl.mpa_len = cpu_to_be16(header_bytes - MPA_HDR_SIZE + payload);
  if (message->sent + payload < message->length) {
    header->ctrl.ddp_rdmap_ctrl &= ~DDP_FLAG_LAST;
  }
  if (message->fault == BAD_VERSION) {
    header->ctrl.ddp_rdmap_ctrl &= ~DDP_MASK_VERSION;
  }
  switch (message->opcode) {
    case RDMAP_SEND:
      header->send.ddp_msn = cpu_to_be32(connection->sends);
      header->send.ddp_mo = cpu_to_be32(message->sent);
      break;
    case RDMAP_RDMA_READ_REQ:
      header->rreq.ddp_qn = cpu_to_be32(RDMAP_UNTAGGED_QN_RDMA_READ);
      header->rreq.ddp_msn = cpu_to_be32(connection->reads);
      header->rreq.read_size = cpu_to_be32(inbound_length);
      header->rreq.source_stag = cpu_to_be32(inbound_key);
      header->rreq.source_to = cpu_to_be64((u64)inbound_buffer);
      break;
    case RDMAP_TERMINATE:
      header->terminate.ddp_qn = cpu_to_be32(RDMAP_UNTAGGED_QN_TERMINATE);
      header->terminate.ddp_msn = cpu_to_be32(1);
      break;
    default:
      header->rwrite.sink_stag = cpu_to_be32(message->key);
      header->rwrite.sink_to = cpu_to_be64(message->address + message->sent);
  }
  connection->frame_bytes = ALIGN(header_bytes + payload, 4) + MPA_CRC_SIZE;
}

static noinline u16 first_piece_of(const struct connection* connection) {
  static const char* const names[] = {"none", "early_in_header",
                                      "late_in_header", "halfway", "in_crc"};
  const u16 whole = connection->frame_bytes;
  const u16 cuts[] = {whole, 1,
                      iwarp_pktinfo[connection->message.opcode].hdr_len - 1,
                      whole / 2, whole - 1};
  const int cut = splits > 0 ? cq_choose("split", names, ARRAY_SIZE(names)) : 0;
  splits -= cut != 0;
  return cuts[cut];
}

static void arrive(struct connection* connection, u16 bytes) {
  connection->arrived = bytes;
  cq_softirq((void*)siw_qp_llp_data_ready, sock_of(connection));
}

// Returns whether siw has read the whole frame. If not, it reads no later one.
static noinline bool send_frame(struct connection* connection) {
  struct message* message = &connection->message;
  const u16 payload = min(message->length - message->sent, (int)MTU);
  write_header(connection, payload);
  message->sent += payload;
  connection->first_piece_bytes = first_piece_of(connection);
  arrive(connection, connection->first_piece_bytes);
  if (connection->arrived < connection->frame_bytes) {
    cq_yield("the rest of a frame arrives");
    arrive(connection, connection->frame_bytes);
  }
  const bool is_read = connection->consumed == connection->frame_bytes;
  memset(&connection->header, 0, sizeof(connection->header));
  connection->piece.len = connection->frame_bytes = 0;
  connection->first_piece_bytes = connection->arrived = connection->consumed =
      0;
  return is_read;
}

// iWARP has no flow control, so a peer sends only to a receive that is posted.
static const struct cq_request* next_receive(struct connection* connection) {
  const struct siw_qp* qp = connection->qp;
  const struct siw_srq* shared = qp->srq;
  const struct siw_rqe* entry =
      shared != NULL      ? &shared->recvq[shared->rq_get % shared->num_rqe]
      : qp->recvq != NULL ? &qp->recvq[qp->rq_get % qp->attrs.rq_size]
                          : NULL;
  return entry != NULL && entry->flags != 0 ? cq_request_of(entry->id) : NULL;
}

static bool may_request(struct connection* connection) {
  return inbound > 0 && !connection->is_destroying &&
         (inbound_rdma || next_receive(connection) != NULL);
}

enum move { RESPONDS, SENDS, WRITES, READS, RESTS };

// A SEND that is meant to find no receive must not meet one that is posted
// later.
static noinline enum move choose_move(struct connection* connection) {
  static const char* const names[] = {"responds", "SEND", "WRITE", "READ",
                                      "rests"};
  if (!may_request(connection)) {
    return RESPONDS;
  }
  const bool may_send = next_receive(connection) != NULL ||
                        (peer_may_err && !cq_consumer_setting("receives"));
  const bool may_read = inbound_rdma && connection->unanswered_reads < ird;
  return cq_choose_among("peer", names,
                         (connection->owed_count > 0) << RESPONDS |
                             may_send << SENDS | inbound_rdma << WRITES |
                             may_read << READS | BIT(RESTS));
}

static noinline void maybe_spoil(struct message* message) {
  static const char* const names[] = {"none", "bad_version", "too_long"};
  const bool has_buffer = message->request != NULL;
  if (message->opcode == RDMAP_SEND && !has_buffer) {
    message->fault = NO_RECEIVE;
  } else if (peer_may_err && message->opcode != RDMAP_TERMINATE) {
    message->fault = cq_choose("fault", names, has_buffer ? 3 : 2);
  }
  // Make it so long that another frame follows the one that overflows.
  if (message->fault == TOO_LONG) {
    message->length = message->request->length + 2 * MTU;
  }
  peer_may_err &= message->fault == NO_FAULT;
}

// Returns false if the peer sends nothing after all.
static noinline bool begin_message(struct connection* connection) {
  struct message* message = &connection->message;
  const enum move move = choose_move(connection);
  inbound = move == RESTS ? 0 : inbound - (move != RESPONDS);
  if (move == RESPONDS) {
    *message = connection->owed[0];
    memmove(connection->owed, connection->owed + 1,
            --connection->owed_count * sizeof(*message));
    memset(&connection->owed[connection->owed_count], 0, sizeof(*message));
  } else if (move == SENDS) {
    ++connection->sends;
    message->opcode = RDMAP_SEND;
    message->request = next_receive(connection);
    message->length = message->request != NULL ? message->request->length : 0;
    message->length -= message->length > 1;  // To catch a wrong byte_len.
  } else if (move == WRITES) {
    *message = (struct message){NULL, (u64)inbound_buffer, inbound_key,
                                inbound_length, .opcode = RDMAP_RDMA_WRITE};
  } else if (move == READS) {
    ++connection->reads;
    ++connection->unanswered_reads;
    message->opcode = RDMAP_RDMA_READ_REQ;
  } else {
    return false;
  }
  maybe_spoil(message);
  return true;
}

static bool has_something_to_send(void* argument) {
  struct connection* connection = argument;
  return !connection->is_closed && !connection->is_broken &&
         (connection->owed_count > 0 || may_request(connection));
}

static void peer(void* argument) {
  struct connection* connection = argument;
  for (bool is_heard = true; is_heard;) {
    cq_await("a frame arrives", has_something_to_send, connection);
    if (begin_message(connection)) {
      while ((is_heard = send_frame(connection)) &&
             connection->message.sent < connection->message.length) {
        cq_yield("the next frame arrives");
      }
    }
    memset(&connection->message, 0, sizeof(connection->message));
  }
}

static bool is_full(void* connection) {
  return ((struct connection*)connection)->socket.flags & BIT(SOCK_NOSPACE);
}

// Stands in for TCP's write-space callback, which siw's callback calls first.
static void has_room(struct sock* sock) {
  ((struct connection*)sock)->socket.flags = 0;
}

static void acknowledge(void* connection) {
  for (;;) {
    cq_await("the socket has room", is_full, connection);
    if (sock_of(connection)->sk_write_space != siw_qp_llp_write_space) {
      return;
    }
    cq_softirq((void*)siw_qp_llp_write_space, sock_of(connection));
  }
}
