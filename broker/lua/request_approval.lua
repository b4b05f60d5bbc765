-- Uses up an approval of this digest; or else parks the run to wait for one.
local run = leased(A.id, A.token)
if not run then return LOST end
append_events(run)

local function stop_waiting(state)
  clear_approval_request(run)
  if not run.patience then db('HSET', 'work:' .. run.worker, run.id, 'running') end
  set_status(run, run.patience and 'waiting_operator' or 'running')
  local reason = state == 'rejected' and db('HGET', 'body:' .. run.id, 'reason') or nil
  return {state = state, reason = reason}
end

if A.withdraw or run.cancel then return stop_waiting('cancelled') end
if run.rejected then return stop_waiting('rejected') end

local granted_until = number(db('HGET', 'grants:' .. run.id, A.digest))
db('HDEL', 'grants:' .. run.id, A.digest)
if granted_until > now then return stop_waiting('approved') end

local batch = run.control and record('batch', run.control)
if batch and batch.approver and batch.approver ~= run.by and batch.approved + A.ttl_ms > now
  -- 0.1.0 kept no roles, and let only an admin approve a batch.
  and has_role(cjson.decode(batch.approver_roles or '["admin"]'), A.roles) then
  audit_run(run, 'approved', batch.approver, batch.reason)
  return stop_waiting('approved')
end

if run.digest ~= A.digest then
  set(run, {
    digest = A.digest, roles = A.roles, asked_until = now + A.timeout_ms, grant_ms = A.ttl_ms,
  })
  db('HSET', 'body:' .. run.id, 'approval', A.approval)
  if A.frees_slot then db('HSET', 'work:' .. run.worker, run.id, 'parked') end
  set_status(run, 'waiting_approval')
  close_breaker(run)
  admit()
elseif number(run.asked_until) <= now then
  return stop_waiting('expired')
end
return {state = 'waiting'}
