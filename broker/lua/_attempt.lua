-- How an attempt ends, and what becomes of its run.
--
-- An operator's hand-back request is stored in the run's fields `wish` and `wish_id`. The answer
-- '!' to one says that the lock was lost before the worker checked the screen.

local EXTRA_LOOKS = 3 -- attempts beyond the cap, to learn whether a write landed
local TRUST_MS = 60000
local DURATION_BOUNDS = {250, 500, 1000, 2500, 5000, 10000, 30000, 60000, 300000, 1800000}

local function answer_hand_back(run, refusal)
  if not run.wish_id then return end
  db('RPUSH', 'answer:' .. run.wish_id, refusal or '')
  db('PEXPIRE', 'answer:' .. run.wish_id, 120000)
  set(run, {wish = false, wish_id = false})
end

-- The ownership lock goes back to the robot, or to nobody while the run is parked.
local function unlock(run, refusal)
  answer_hand_back(run, refusal)
  if not run.holder then return end
  set(run, {holder = false, lapse_ms = false, epoch = run.epoch + 1})
  if run.patience then set(run, {parked_until = now + run.patience}) end
  clear_timer('lapse', run)
  db('DEL', 'inbox:' .. run.id)
  notify_worker(run.worker, run.id)
  publish_change(run)
end

-- The caller's run, if the caller holds its lock under that epoch; else a refusal.
local function run_locked_by(id, epoch, by)
  local run = record('run', id)
  if not run then return nil, no_run(id) end
  if run.holder ~= by or number(run.epoch) ~= epoch or not leased(id, run.lease)
    or number(db('ZSCORE', 'timers', 'lapse:' .. id)) <= now then
    return nil, refuse('conflict', 'You do not hold run ' .. id .. ' under epoch ' .. epoch
      .. '. The lock has lapsed or changed hands: claim the run again.')
  end
  set_timer('lapse', run, now + run.lapse_ms)
  return run
end

local function end_lease(run, ended, keep_session)
  unlock(run, '!')
  db('ZREM', 'leases', run.id)
  undo_admission(run, keep_session)
  db('HDEL', 'body:' .. run.id, 'handoff')
  set(run, {
    lease = false, epoch = run.epoch + 1, patience = false, parked_until = false,
    -- `stamp` is when the last attempt that recorded an intent ended. Settling is timed from it.
    stamp = run.wrote and ended or run.stamp or false, wrote = false,
  })
end

local function clear_approval_request(run)
  if not run.asked_until then return end
  set(run, {digest = false, roles = false, asked_until = false, grant_ms = false})
  db('HDEL', 'body:' .. run.id, 'approval')
  clear_timer('approval', run)
end

local function settled_at(run)
  return number(run.stamp) + number(record('app', run.app).settle_ms)
end

local function close_breaker(run)
  local app = record('app', run.app)
  -- A run that began before the breaker opened says nothing about the app now.
  if app.trips and app.probe ~= run.id then return end
  set(app, {trips = false, breaker = false, retry_at = false, probe = false})
  if app.login then set(app, {trusted_until = now + TRUST_MS}) end
end

-- Updates the app's circuit breaker as an attempt ends. True if the attempt failed only because of
-- an outage that was already known.
local function update_breaker(run, code, past_login)
  local app = record('app', run.app)
  if past_login then close_breaker(run) end
  if code ~= 'app_unreachable' and code ~= 'login_failed' then return false end
  local known = app.trips ~= nil
  if not known or app.probe == run.id then
    local trips = app.breaker == code and number(app.trips) or 0
    local pause = math.min(1000 * 2 ^ trips, 30000)
    if code == 'login_failed' then pause = math.min(10000 * 3 ^ trips, 1800000) end
    set(app, {trips = trips + 1, breaker = code, retry_at = now + pause, trusted_until = false})
  end
  return known and not past_login
end

local function retry_or_close(run, why, at)
  clear_approval_request(run)
  local cap = number(record('app', run.app).max_attempts) + (run.pending and EXTRA_LOOKS or 0)
  if run.pending == 'blind' or number(run.faults) >= cap then
    mark_closing(run, why)
  elseif run.cancel and not run.pending then
    mark_closing(run, 'cancelled')
  elseif run.rejected and not run.pending then
    mark_closing(run, 'approval_rejected')
  elseif past_deadline(run) then
    mark_closing(run, 'deadline_passed')
  else
    enqueue(run, at)
  end
end

local function count_finished(run)
  db('HINCRBY', 'counters', 'finished|' .. run.capability .. '|' .. run.app .. '|' .. run.status, 1)
  local minute = 'minute:' .. math.floor(now / 60000)
  if db('INCR', minute) == 1 then db('EXPIRE', minute, 90000) end
  if not run.duration then return end
  local bucket = 'inf'
  for i = #DURATION_BOUNDS, 1, -1 do
    if number(run.duration) <= DURATION_BOUNDS[i] then bucket = DURATION_BOUNDS[i] end
  end
  db('HINCRBY', 'counters', 'duration|' .. run.capability .. '|' .. bucket, 1)
  db('HINCRBY', 'counters', 'duration|' .. run.capability .. '|sum', run.duration)
end

local function count_streak(run)
  local batch = run.control and record('batch', run.control)
  if not batch or not batch.stop_after or run.status == 'aborted' then return end
  local failed = run.status == 'failure' or run.status == 'in_doubt'
  set(batch, {streak = failed and number(batch.streak) + 1 or 0})
  if batch.streak >= number(batch.stop_after) and not batch.paused then
    set(batch, {paused = 1})
    audit('batch_paused', batch.id, nil, nil, 'automatic', 1)
    if not batch.announced then add_batch_notice('batch_paused', batch) end
  end
end

-- The pack has the first `ending.entries` of the run's events. Any that came since stay in the list.
local function pack(run, ending)
  local dictionary, values = ending.dictionary, {'1'}
  if dictionary then db('HSETNX', 'dictionaries', dictionary[1], dictionary[2]) end
  run.packed, run.dictionary, run._key = ending.packed, dictionary and dictionary[1], nil
  run.priority, run.took = math.floor(run.rank / PRIORITY_STEP), run.finished - run.submitted
  run.inputs = run.inputs and run.inputs:sub(1, INPUTS_DIGITS)
  for i, field in ipairs(PACKED) do values[i + 1] = run[field] or '' end
  db('SET', 'packed:' .. run.id, table.concat(values, ' '))
  db('LTRIM', 'events:' .. run.id, ending.entries, -1)
  db('DEL', 'run:' .. run.id)
  if ending.spec_apart then
    db('HDEL', 'body:' .. run.id, 'label', 'evidence', 'progress', 'error', 'reason')
  else
    db('DEL', 'body:' .. run.id)
  end
end

local function finish_run(run, ending)
  dequeue(run)
  clear_approval_request(run)
  if not ending.packed then db('HSET', 'body:' .. run.id, 'ending', ending.sealed) end
  db('DEL', 'grants:' .. run.id)
  if ending.terms then index_terms({{run.seq, run.id, ending.terms}}) end
  if run.deadline then clear_timer('deadline', run) end
  set(run, {
    written = ending.written, finished = ending.finished, duration = ending.duration,
    unsealed = ending.unsealed and 1 or false,
  })
  set_status(run, ending.status)
  -- What is in doubt is kept until somebody resolves it.
  if run.status ~= 'in_doubt' then db('ZADD', 'retained', now, run.id) end
  if run.serial and run.written == 'unknown' and settled_at(run) > now then
    set_timer('serial', run, settled_at(run))
  else
    release_serial(run)
  end
  count_finished(run)
  count_streak(run)
  trim_earlier_segment(run.seq)
  if ending.packed then pack(run, ending) end
end

-- The reply to a call that ends an attempt. Also admits the runs that can start now.
local function attempt_outcome(run)
  admit()
  return {status = run.status, closing = run.place == 'closing'}
end

-- A worker that vanishes is listed for a week.
local function record_lost_worker(id)
  local worker = record('worker', id)
  if not worker then return end
  local runs = 0
  for _, state in ipairs(db('HVALS', 'work:' .. id)) do
    if state ~= 'routed' then runs = runs + 1 end
  end
  db('LPUSH', 'lost_workers', cjson.encode({
    host = worker.host, pid = worker.pid, runs = runs,
    last_seen = number(db('ZSCORE', 'workers', id)) - A.lease_ms,
  }))
  db('LTRIM', 'lost_workers', 0, 19)
  db('EXPIRE', 'lost_workers', 7 * 86400)
end

local function remove_worker(id)
  local worker = record('worker', id)
  for _, queue in ipairs(worker and cjson.decode(worker.queues) or {}) do
    db('HDEL', 'slots:' .. queue, id)
  end
  for run, state in pairs(hash('work:' .. id)) do
    if state == 'routed' then requeue(record('run', run)) end
  end
  for _, app in ipairs(db('SMEMBERS', 'apps')) do
    for slot, stored in pairs(hash('seats:' .. app)) do
      local state = cjson.decode(stored)
      if state.worker == id and not state.run then db('HDEL', 'seats:' .. app, slot) end
    end
  end
  db('ZREM', 'workers', id)
  db('DEL', 'worker:' .. id)
  records['worker:' .. id] = nil
  for _, prefix in ipairs({'', '_kombu.binding.', '_kombu.binding_permanent.'}) do
    redis.call('DEL', prefix .. 'worker.' .. id)
  end
end
