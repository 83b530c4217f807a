-- Two-phase commit (Gray and Lamport, "Consensus on Transaction Commit"), one
-- rule per action of the TLA+ TwoPhase specification. Same state graph as
-- twophase.pml: 6^N + 4^N + 2^N states.
--
-- As in the specification, messages are never removed, so receiving one again
-- is a self-loop, and self-loops count as transitions.

const
  N: 3; -- resource managers (bench/run rewrites this line)

type
  rm_t: 0 .. N - 1;

var
  rm_state: array [rm_t] of enum { WORKING, PREPARED, COMMITTED, ABORTED };
  tm_state: enum { TM_INIT, TM_COMMITTED, TM_ABORTED };
  tm_prepared: array [rm_t] of boolean;
  -- The set of messages sent so far.
  msg_prepared: array [rm_t] of boolean;
  msg_commit: boolean;
  msg_abort: boolean;

startstate begin
  for r: rm_t do
    rm_state[r] := WORKING;
    tm_prepared[r] := false;
    msg_prepared[r] := false;
  end;
  tm_state := TM_INIT;
  msg_commit := false;
  msg_abort := false;
end;

rule "TMCommit" tm_state = TM_INIT & forall r: rm_t do tm_prepared[r] end ==>
begin
  tm_state := TM_COMMITTED;
  msg_commit := true;
end;

rule "TMAbort" tm_state = TM_INIT ==>
begin
  tm_state := TM_ABORTED;
  msg_abort := true;
end;

ruleset r: rm_t do
  rule "TMRcvPrepared" tm_state = TM_INIT & msg_prepared[r] ==>
  begin
    tm_prepared[r] := true;
  end;

  rule "RMPrepare" rm_state[r] = WORKING ==>
  begin
    rm_state[r] := PREPARED;
    msg_prepared[r] := true;
  end;

  rule "RMChooseToAbort" rm_state[r] = WORKING ==>
  begin
    rm_state[r] := ABORTED;
  end;

  rule "RMRcvCommitMsg" msg_commit ==>
  begin
    rm_state[r] := COMMITTED;
  end;

  rule "RMRcvAbortMsg" msg_abort ==>
  begin
    rm_state[r] := ABORTED;
  end;
end;

invariant "TCConsistent"
  !(exists r: rm_t do rm_state[r] = COMMITTED end &
    exists r: rm_t do rm_state[r] = ABORTED end);
