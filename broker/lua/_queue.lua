-- Where a run that has no lease waits. `place` names it: backlog, delayed, held, blocked,
-- admitted, closing, or nothing while it waits for an approval or is finished.

local function lane(run)
  return run.queue .. '|' .. run.app
end

local function enqueue(run, at)
  set_status(run, 'queued')
  if at and at > now then
    set(run, {place = 'delayed'})
    set_timer('wake', run, at)
  else
    set(run, {place = 'backlog'})
    db('ZADD', 'backlog:' .. lane(run), run.rank, run.id)
    db('ZADD', 'lanes', 'NX', 0, lane(run))
  end
end

-- Celery's message, protocol 2. Pushing it here makes admission and delivery one atomic step, and
-- lets the keeper see whether a message is still on its way.
local function message(run)
  return string.format(
    '{"body":"[[\\"%s\\"],{},{}]","content-type":"application/json","content-encoding":"utf-8",'
      .. '"headers":{"lang":"py","task":"deskhand.attempt","id":"%s-%d","shadow":"%s",'
      .. '"argsrepr":"(\'%s\',)","kwargsrepr":"{}","retries":0},'
      .. '"properties":{"delivery_tag":"%s-%d","delivery_mode":2,"priority":0,'
      .. '"delivery_info":{"exchange":"","routing_key":"%s"}}}',
    run.id, run.id, run.ticket, run.capability, run.id, run.id, run.ticket, run.queue)
end

local function destination(run)
  return run.routed and 'worker.' .. run.routed or run.queue
end

local function get_session_slot(app, slot)
  local stored = db('HGET', 'seats:' .. app, slot)
  return stored and cjson.decode(stored)
end

local function set_session_slot(app, slot, state)
  db('HSET', 'seats:' .. app, slot, cjson.encode(state))
end

-- Frees what admission reserved. With `keep_session`, the worker keeps the session slot, idle.
local function undo_admission(run, keep_session)
  local app = record('app', run.app)
  db('SREM', 'active:' .. run.app, run.id)
  if app.probe == run.id then set(app, {probe = false}) end
  if app.starting == run.id then set(app, {starting = false}) end
  local worker = run.worker or run.routed
  if worker then db('HDEL', 'work:' .. worker, run.id) end
  local slot = run.seat and get_session_slot(run.app, run.seat)
  if slot and slot.run == run.id then
    if keep_session and slot.worker then
      set_session_slot(run.app, run.seat, {worker = slot.worker})
    else
      db('HDEL', 'seats:' .. run.app, run.seat)
    end
  end
  set(run, {seat = false, routed = false, worker = false, missing = false})
end

local function blocked_key(run)
  return 'blocked:' .. run.app .. ':' .. run.serial
end

local function dequeue(run)
  if run.place == 'backlog' then
    db('ZREM', 'backlog:' .. lane(run), run.id)
  elseif run.place == 'delayed' then
    clear_timer('wake', run)
  elseif run.place == 'held' then
    db('ZREM', 'batch:' .. run.control .. ':held', run.id)
  elseif run.place == 'blocked' then
    db('ZREM', blocked_key(run), run.id)
  elseif run.place == 'admitted' then
    db('ZREM', 'admitted:' .. run.queue, run.id)
    redis.call('LREM', destination(run), 0, message(run))
    undo_admission(run, true)
  elseif run.place == 'closing' then
    db('ZREM', 'closing', run.id)
  end
  set(run, {place = false})
end

local function requeue(run)
  dequeue(run)
  enqueue(run)
end

-- Releases the run's `serialize_by` value and wakes the next run that waits for it. Also called for
-- a run that never held the value, since that run may have been woken to take it.
local function release_serial(run)
  if not run.serial then return end
  local holder = db('HGET', 'serials:' .. run.app, run.serial)
  if holder and holder ~= run.id then return end
  db('HDEL', 'serials:' .. run.app, run.serial)
  local waiting = db('ZRANGE', blocked_key(run), 0, 0)[1]
  if waiting then requeue(record('run', waiting)) end
end

-- The run will have no further attempt. Its ending is worked out from its sealed progress, which
-- Lua can't read, so it waits in `closing` for the caller, or else a keeper, to close it.
local function mark_closing(run, why)
  dequeue(run)
  set(run, {place = 'closing', why = why, finished = now, epoch = number(run.epoch) + 1})
  db('ZADD', 'closing', now, run.id)
end

-- True if this call cancelled the run; false if it was finished or cancelled already.
local function cancel(run, by)
  if FINAL[run.status] or run.place == 'closing' or run.cancel then return false end
  set(run, {cancel = 1})
  add_event(run, 'cancel_requested', by)
  if run.lease then
    notify_worker(run.worker, run.id)
  elseif not run.pending then
    mark_closing(run, 'cancelled')
  end
  return true
end

-- Anybody can follow a run by repeating its key. Only its submitter's batch may pause or cancel it.
local function may_control(batch, run)
  return not batch.by or batch.by == run.by
end

-- From now on this batch's pause holds the run, and no other's. `lent` tells the former batch that
-- it has rows to take back before it pauses.
local function hand_to_batch(run, batch)
  if run.place == 'held' then requeue(run) end
  local former = run.control and record('batch', run.control)
  if former and not former.lent then set(former, {lent = 1}) end
  set(run, {control = batch.id})
end

-- A run that has begun to write goes on, whatever has become of its batch.
local function controlling_batch(run)
  return run.control and run.written == 'none' and record('batch', run.control) or {}
end

local function past_deadline(run)
  return run.deadline and number(run.deadline) <= now and run.written == 'none'
end
