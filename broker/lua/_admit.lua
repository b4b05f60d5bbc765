-- Moves runs from the backlogs into Celery: one per slot at most, and only those that may start.

local next_sweep -- the earliest time at which something that is blocked now may start

local function blocked_until(at)
  if at > now and (not next_sweep or at < next_sweep) then next_sweep = at end
  return at > now
end

local function in_quiet_hours(app)
  for _, window in ipairs(cjson.decode(app.quiet)) do
    if window[1] <= now and blocked_until(window[2]) then return true end
  end
  return false
end

local function app_blocked(app)
  return app.paused or in_quiet_hours(app) or blocked_until(number(app.retry_at))
end

-- One run goes ahead alone after a fault, and also when no login has worked lately: with a wrong
-- password, every slot trying at once would lock the account.
local function needs_probe(app)
  return app.trips or (app.login and number(app.trusted_until) < now)
end

local function has_room(worker)
  local load = 0
  for _, state in ipairs(db('HVALS', 'work:' .. worker)) do
    if state ~= 'parked' then load = load + 1 end
  end
  return load < number(db('HGET', 'worker:' .. worker, 'slots'))
end

-- A free session slot, and the worker that has an idle session in it, if any. Routing the run to
-- that session saves a login. If its worker is busy, the session is asked to close instead.
local function find_session_slot(app, queue)
  local slots, limit, taken, in_the_way, making_way = {}, number(app.limit), 0, nil, false
  for slot, stored in pairs(hash('seats:' .. app.id)) do
    local state = cjson.decode(stored)
    if state.run or alive(state.worker) then
      slots[tonumber(slot)], taken = state, taken + 1
    else
      db('HDEL', 'seats:' .. app.id, slot)
    end
  end
  for slot, state in pairs(slots) do
    if state.closing then
      making_way = true
    elseif not state.run then
      local serves = db('HEXISTS', 'slots:' .. queue, state.worker) == 1
      if slot < limit and serves and has_room(state.worker) then return slot, state.worker end
      in_the_way = slot
    end
  end
  if taken < limit then
    for slot = 0, limit - 1 do
      if not slots[slot] then return slot end
    end
  end
  if in_the_way and not making_way then
    for _, worker in ipairs(db('HKEYS', 'slots:' .. queue)) do
      if has_room(worker) then
        set_session_slot(app.id, in_the_way, {worker = slots[in_the_way].worker, closing = true})
        notify_worker(slots[in_the_way].worker, '')
        break
      end
    end
  end
end

-- True if the run was taken out of the backlog, so that those behind it get their turn.
local function set_aside(run)
  local batch = controlling_batch(run)
  if batch.cancelled then
    return cancel(run)
  elseif past_deadline(run) then
    mark_closing(run, 'deadline_passed')
  elseif batch.paused then
    dequeue(run)
    set(run, {place = 'held'})
    db('ZADD', batch._key .. ':held', run.rank, run.id)
    release_serial(run)
  else
    return false
  end
  return true
end

local function try_to_admit(run, app)
  if app_blocked(app) then return 'stuck' end
  -- The rate is charged when a run is taken, so one at a time, or they could start in a bunch.
  if app.interval and (app.starting or blocked_until(number(app.next_start))) then
    return 'stuck'
  end
  if needs_probe(app) and app.probe then return 'stuck' end
  if app.limit and db('SCARD', 'active:' .. app.id) >= number(app.limit) then return 'stuck' end
  if set_aside(run) then return 'moved' end
  if run.serial and (db('HGET', 'serials:' .. app.id, run.serial) or run.id) ~= run.id then
    dequeue(run)
    set(run, {place = 'blocked'})
    db('ZADD', blocked_key(run), run.rank, run.id)
    return 'moved'
  end
  local slot, worker
  if app.limit then
    slot, worker = find_session_slot(app, run.queue)
    if not slot then return 'stuck' end
    set_session_slot(app.id, slot, {worker = worker, run = run.id})
    if worker then db('HSET', 'work:' .. worker, run.id, 'routed') end
  end
  dequeue(run)
  set(run, {place = 'admitted', ticket = number(run.ticket) + 1, seat = slot, routed = worker})
  if run.serial then db('HSET', 'serials:' .. app.id, run.serial, run.id) end
  if app.interval then set(app, {starting = run.id}) end
  if needs_probe(app) then set(app, {probe = run.id}) end
  db('SADD', 'active:' .. app.id, run.id)
  db('ZADD', 'admitted:' .. run.queue, now + A.lease_ms / 2, run.id)
  redis.call('LPUSH', destination(run), message(run))
  return 'admitted'
end

local function admit()
  local room, lanes = {}, {}
  local function offer(name)
    local queue, app = name:match('(.+)|(.+)')
    if not room[queue] then
      room[queue] = -db('ZCARD', 'admitted:' .. queue)
      for _, slots in ipairs(db('HVALS', 'slots:' .. queue)) do room[queue] = room[queue] + slots end
    end
    if room[queue] <= 0 then return end
    local head = db('ZRANGE', 'backlog:' .. name, 0, 0, 'WITHSCORES')
    if not head[1] then return db('ZREM', 'lanes', name) end
    lanes[#lanes + 1] = {
      name = name, queue = queue, app = app, head = head[1],
      priority = math.floor(head[2] / PRIORITY_STEP),
    }
  end
  -- Least recently served first, so that at one priority the apps take turns.
  for _, name in ipairs(db('ZRANGE', 'lanes', 0, -1)) do offer(name) end

  local moves = 0
  while #lanes > 0 do
    local best = 1
    for i, candidate in ipairs(lanes) do
      if candidate.priority < lanes[best].priority then best = i end
    end
    local chosen = table.remove(lanes, best)
    if room[chosen.queue] > 0 then
      local outcome = isolated('backlog:' .. chosen.name, chosen.head, function(id)
        return try_to_admit(record('run', id), record('app', chosen.app))
      end) or 'moved'
      if outcome == 'admitted' then
        room[chosen.queue] = room[chosen.queue] - 1
        db('ZADD', 'lanes', db('HINCRBY', 'fleet', 'turn', 1), chosen.name)
      elseif outcome == 'moved' then
        moves = moves + 1
      end
      -- Redis serves nobody else meanwhile, so a long job is left for the next call.
      if moves > 200 then
        next_sweep = now
      elseif outcome ~= 'stuck' then
        offer(chosen.name)
      end
    end
  end
end
