-- Ends an attempt whose run needs another. Its session is closed by now.
local run = leased(A.id, A.token)
if not run then return LOST end
append_events(run)
local app = record('app', run.app)
local outage = update_breaker(run, not A.wait_ms and A.code, A.past_login)
end_lease(run, now, false)
db('HSET', 'body:' .. run.id, 'error', A.error)

local wait = A.wait_ms
if not wait and outage and number(app.open) > 1 then
  -- A probe costs its run nothing while others wait too, so an outage can't use up a batch. The
  -- next probe is another run, in case the fault is this one's own.
  wait = math.min(math.max(number(app.retry_at) - now, 0), 30000) + 1000 * A.jitter
  local priority = math.floor(run.rank / PRIORITY_STEP)
  set(run, {rank = priority * PRIORITY_STEP + db('HINCRBY', 'fleet', 'sequence', 1)})
elseif not wait then
  set(run, {faults = number(run.faults) + 1})
  wait = math.min(1000 * 2 ^ run.faults, 60000) * A.jitter
end
retry_or_close(run, A.code, now + math.ceil(wait))
return attempt_outcome(run)
