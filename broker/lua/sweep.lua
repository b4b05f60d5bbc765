-- The keeper's round. It reads only what is due, so its cost does not grow with the stored runs.
local LIMIT = 100
local reply = {lost = {}, resent = {}}
local function each_due(key, work)
  local entries = due(key, LIMIT)
  if #entries == LIMIT then next_sweep = now end
  for _, item in ipairs(entries) do isolated(key, item, work) end
end

if A.keeper then
  db('ZREMRANGEBYSCORE', 'keepers', '-inf', now)
  db('ZADD', 'keepers', now + A.keeper_ms, A.keeper)
end

retry_damaged()
each_due('workers', function(id)
  record_lost_worker(id)
  remove_worker(id)
end)

each_due('leases', function(id)
  local run = record('run', id)
  add_event(run, 'lease_lost')
  end_lease(run, number(db('ZSCORE', 'leases', id)), false)
  set(run, {faults = number(run.faults) + 1})
  db('HINCRBY', 'counters', 'lost_leases', 1)
  retry_or_close(run, 'worker_lost')
  table.insert(reply.lost, id)
end)

local queues = {}
for _, name in ipairs(db('SMEMBERS', 'shards')) do queues[name:match('^[^|]+')] = true end
for queue in pairs(queues) do
  each_due('admitted:' .. queue, function(id)
    local run = record('run', id)
    local waiting = redis.call('LPOS', destination(run), message(run))
    if waiting and not run.routed then
      db('ZADD', 'admitted:' .. queue, now + A.lease_ms / 2, id)
    elseif waiting or run.missing then
      requeue(run)
      if not waiting then table.insert(reply.resent, id) end
    else
      -- A worker may have the message in hand this very moment.
      set(run, {missing = 1})
      db('ZADD', 'admitted:' .. queue, now + A.lease_ms / 2, id)
    end
  end)
end

each_due('timers', function(timer)
  local kind, id = timer:match('(.+):(.+)')
  local run = record('run', id)
  -- An earlier timer of this round may have removed this one.
  if db('ZREM', 'timers', timer) == 1 and run then
    if kind == 'wake' then
      enqueue(run)
    elseif kind == 'serial' then
      release_serial(run)
    elseif kind == 'lapse' then
      audit_run(run, 'lock_lapsed', run.holder)
      unlock(run, '!')
    elseif run.lease or run.place == 'closing' then
      -- The attempt that holds the run, or whoever closes it, handles this timer.
    elseif kind == 'approval' then
      mark_closing(run, 'approval_required')
    elseif past_deadline(run) then
      mark_closing(run, 'deadline_passed')
    end
  end
end)

each_due('growing_batches', function(id)
  db('ZREM', 'growing_batches', id)
  local batch = record('batch', id)
  if batch then set(batch, {abandoned = 1}) end
  announce_if_finished(batch)
end)

admit()
local first_timer = db('ZRANGE', 'timers', 0, 0, 'WITHSCORES')[2]
if first_timer then blocked_until(tonumber(first_timer)) end
reply.closing = db('EXISTS', 'closing') == 1
reply.wait_ms = next_sweep and next_sweep - now
return reply
