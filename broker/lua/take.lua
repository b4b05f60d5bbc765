-- Begins an attempt. A message is only a hint: of all who get one for a run, one gets the lease.
local run = record('run', A.id)
if not run then return end
local app = record('app', run.app)

-- The token is the caller's own, so a call that is sent again gets the same lease.
if not leased(A.id, A.token) then
  if run.place ~= 'admitted' then return end
  local batch = controlling_batch(run)
  local slot_fits = (app.limit == nil) == (run.seat == nil)
    and (not run.seat or number(run.seat) < number(app.limit))
  -- Things may have changed while the message waited.
  if (run.routed or A.worker) ~= A.worker then return end
  if app_blocked(app) or (app.trips and app.probe ~= run.id) or not slot_fits or past_deadline(run)
    or batch.paused or batch.cancelled or not alive(A.worker)
    or db('HEXISTS', 'slots:' .. run.queue, A.worker) == 0 then
    requeue(run)
    admit()
    return
  end

  db('ZREM', 'admitted:' .. run.queue, run.id)
  db('ZADD', 'leases', now + A.lease_ms, run.id)
  db('HSET', 'work:' .. A.worker, run.id, 'running')
  db('HSET', 'body:' .. run.id, 'evidence', A.evidence)
  if run.seat then set_session_slot(app.id, run.seat, {worker = A.worker, run = run.id}) end
  if app.interval then
    -- Allow for some of the delivery delay, or the app's rate would never be reached.
    local slot = math.max(number(app.next_start), now - math.min(app.interval / 2, 50))
    set(app, {next_start = slot + app.interval, starting = false})
  end
  set(run, {
    place = false, missing = false, lease = A.token, worker = A.worker, started = run.started or now,
    epoch = number(run.epoch) + 1, attempts = number(run.attempts) + 1,
  })
  set_status(run, 'running')
  admit()
end

return {
  run = view(run, 'order', 'progress'), now = now, probe = app.probe == run.id,
  profile = db('GET', 'profile:' .. run.app), revision = app.revision,
  unsettled_ms = run.pending and math.max(0, settled_at(run) - now) or 0,
}
