-- Records events, progress or an intent, for the lease's holder alone.
local run = leased(A.id, A.token)
if not run then return LOST end
append_events(run)
-- Some apps ask for the login only after a few steps, which say nothing about the password.
if A.past_login and (A.met_login or record('app', run.app).breaker ~= 'login_failed') then
  close_breaker(run)
  admit()
end
-- Checked here, not in Python: a cancel or a claim may come between a worker's read and its write.
if A.intent and run.cancel then return {blocked_by = 'cancelled'} end
if A.intent and run.holder then return {blocked_by = 'claimed'} end
if A.progress then
  db('HSET', 'body:' .. run.id, 'progress', A.progress)
  set(run, {written = A.written, pending = A.pending or false, wrote = A.writes and 1 or nil})
end
