-- Send queues of Q reliable-connected QPs that share one completion queue.
-- Same state graph as qpflush.pml.
--
-- Software posts requests to a ring. Hardware transmits them packet by packet,
-- takes cumulative acks, and may fail the oldest unacked request. The poller
-- retires requests by PSN. After an error, deferred work stops the hardware and
-- only then lets software flush what is left; the QP can then be reset.
--
-- Checked: no success before the ack, no flush before the hardware stops,
-- completion in posting order. Run with deadlock detection off: a ring full of
-- acked, unsignalled requests is stuck by design.

const -- bench/run rewrites these lines
  Q: 1;           -- queue pairs
  D: 2;           -- ring depth
  M: 8;           -- PSN modulus; keep M >= 4 * D for serial-number comparison
  C: 2;           -- completion queue depth
  EARLY_FLUSH: 0; -- 1 injects the bug: flush once the error CQE is polled

type
  qpn_t: 0 .. Q - 1;
  index_t: 0 .. 2 * D - 1; -- free-running; the slot is index % D
  psn_t: 0 .. M - 1;

  slot_t: record -- all zero when free
    packets: 0 .. 2;
    signalled: boolean;
    last_psn: psn_t;
    acked: boolean; -- ghost: the peer has acked every packet
    id: index_t;    -- ghost: position in posting order
  end;

  qp_t: record
    sw: enum { READY, ERR_PENDING, FLUSHING };
    hw: enum { RUNNING, FAULTED, STOPPED }; -- FAULTED still reads the ring
    prod: index_t;    -- next request to post
    hw_tx: index_t;   -- next request to transmit
    hw_ack: index_t;  -- oldest unacked request
    cons: index_t;    -- next request to complete
    post_psn: psn_t;  -- first PSN of the next request posted
    tx_psn: psn_t;    -- PSN of the next packet transmitted
    next_id: index_t; -- ghost: the id that must complete next
    ring: array [0 .. D - 1] of slot_t;
  end;

  cqe_t: record -- all zero when free
    failed: boolean;
    qpn: qpn_t;
    psn: psn_t; -- last PSN acked, or first PSN of the failed request
  end;

var
  qps: array [qpn_t] of qp_t;
  cq: array [0 .. C - 1] of cqe_t; -- oldest first
  cq_len: 0 .. C;

procedure push_cqe(failed: boolean; qpn: qpn_t; psn: psn_t);
begin
  cq[cq_len].failed := failed;
  cq[cq_len].qpn := qpn;
  cq[cq_len].psn := psn;
  cq_len := cq_len + 1;
end;

procedure pop_cqe();
begin
  for i: 0 .. C - 1 do
    if i + 1 < cq_len then cq[i] := cq[i + 1]; end;
  end;
  cq_len := cq_len - 1;
  clear cq[cq_len];
end;

-- Hand the oldest request back to the application.
procedure complete(var qp: qp_t);
begin
  assert qp.ring[qp.cons % D].packets != 0 &
         qp.ring[qp.cons % D].id = qp.next_id "in-order completion";
  clear qp.ring[qp.cons % D];
  qp.cons := (qp.cons + 1) % (2 * D);
  qp.next_id := (qp.next_id + 1) % (2 * D);
end;

-- Does the oldest CQE report success for the oldest request of its QP?
function covered(): boolean;
begin
  alias qp: qps[cq[0].qpn] do
    return qp.cons != qp.prod &
      (cq[0].psn + 2 * M - (cq[0].failed ? 1 : 0)
         - qp.ring[qp.cons % D].last_psn) % M < M / 2;
  end;
end;

startstate begin
  clear qps;
  clear cq;
  cq_len := 0;
end;

ruleset q: qpn_t do alias qp: qps[q] do
  ruleset signalled: boolean; packets: 1 .. 2 do
    rule "post" qp.sw != FLUSHING & qp.prod != (qp.cons + D) % (2 * D) ==>
    begin
      alias slot: qp.ring[qp.prod % D] do
        slot.packets := packets;
        slot.signalled := signalled;
        slot.last_psn := (qp.post_psn + packets - 1) % M;
        slot.id := qp.prod;
      end;
      qp.post_psn := (qp.post_psn + packets) % M;
      qp.prod := (qp.prod + 1) % (2 * D);
    end;
  end;

  rule "hw_transmit" qp.hw != STOPPED & qp.hw_tx != qp.prod ==>
  begin
    if qp.ring[qp.hw_tx % D].last_psn = qp.tx_psn then
      qp.hw_tx := (qp.hw_tx + 1) % (2 * D);
    end;
    qp.tx_psn := (qp.tx_psn + 1) % M;
  end;

  -- One ack covers n requests and raises one CQE if any of them is signalled.
  ruleset n: 1 .. D do
    rule "hw_ack" qp.hw = RUNNING & cq_len < C &
                  (qp.hw_tx + 2 * D - qp.hw_ack) % (2 * D) >= n ==>
    var signalled: boolean;
    begin
      signalled := false;
      for i := 0 to n - 1 do
        alias slot: qp.ring[(qp.hw_ack + i) % D] do
          slot.acked := true;
          signalled := signalled | slot.signalled;
        end;
      end;
      if signalled then
        push_cqe(false, q, qp.ring[(qp.hw_ack + n - 1) % D].last_psn);
      end;
      qp.hw_ack := (qp.hw_ack + n) % (2 * D);
    end;
  end;

  rule "hw_fail" qp.hw = RUNNING & cq_len < C & qp.hw_ack != qp.hw_tx ==>
  begin
    alias slot: qp.ring[qp.hw_ack % D] do
      push_cqe(true, q, (slot.last_psn + M + 1 - slot.packets) % M);
    end;
    qp.hw := FAULTED;
  end;

  rule "work_stop_hw" qp.sw = ERR_PENDING & qp.hw != STOPPED ==>
  begin
    qp.hw := STOPPED;
  end;

  rule "work_allow_flush" qp.sw = ERR_PENDING & qp.hw = STOPPED ==>
  begin
    qp.sw := FLUSHING;
  end;

  rule "flush" (qp.sw = FLUSHING | (EARLY_FLUSH = 1 & qp.sw = ERR_PENDING)) &
               qp.cons != qp.prod ==>
  begin
    assert qp.hw = STOPPED "no flush before the hardware stops";
    complete(qp);
  end;

  rule "reset" qp.sw = FLUSHING & qp.cons = qp.prod ==>
  begin
    clear qp;
  end;
end; end;

rule "poll_retire" cq_len > 0 & covered() ==>
begin
  alias qp: qps[cq[0].qpn] do
    assert qp.ring[qp.cons % D].acked "no success before the ack";
    complete(qp);
  end;
end;

rule "poll_done" cq_len > 0 & !cq[0].failed & !covered() ==>
begin
  pop_cqe();
end;

rule "poll_error" cq_len > 0 & cq[0].failed & !covered() ==>
begin
  complete(qps[cq[0].qpn]);
  qps[cq[0].qpn].sw := ERR_PENDING;
  pop_cqe();
end;
