-- Parks a run for a person if it is not parked yet, and says what has happened since.
local run = leased(A.id, A.token)
if not run then return LOST end
append_events(run)

local function unpark(state)
  unlock(run, '!')
  set(run, {patience = false, parked_until = false})
  db('HDEL', 'body:' .. run.id, 'handoff')
  db('HSET', 'work:' .. run.worker, run.id, 'running')
  set_status(run, 'running')
  return {state = state, epoch = run.epoch}
end

if A.handoff then
  set(run, {patience = A.timeout_ms, parked_until = now + A.timeout_ms})
  db('HSET', 'body:' .. run.id, 'handoff', A.handoff)
  if A.frees_slot then db('HSET', 'work:' .. run.worker, run.id, 'parked') end
  set_status(run, 'waiting_operator')
  -- A parked run must not stay the app's probe, or all the app's other runs would wait for it.
  close_breaker(run)
  admit()
end

if run.cancel then return unpark('cancelled') end
-- Decided here, so that a claim either comes in time or is refused.
if not run.holder and number(run.parked_until) <= now then return unpark('unanswered') end

if A.answered and A.answered == run.wish_id then
  local request = run.wish
  if A.refusal then
    -- The reason may quote what the person typed, so it goes to them alone.
    audit_run(run, request .. '_refused', run.holder)
    answer_hand_back(run, A.refusal)
  else
    audit_run(run, request == 'resume' and 'resumed' or 'verified', run.holder)
    answer_hand_back(run)
    return unpark(request)
  end
end

-- The inbox is emptied whenever the lock changes hands, so all this is the present holder's.
return {
  state = 'parked', epoch = run.epoch, holder = run.holder,
  hand_back_request = run.wish, hand_back_id = run.wish_id,
  inputs = db('LPOP', 'inbox:' .. run.id, 500) or {},
  watchers = redis.call('PUBSUB', 'NUMSUB', 'dh1:frames:' .. run.id)[2],
}
