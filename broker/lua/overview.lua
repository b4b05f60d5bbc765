-- Counts runs by status, and lists the queues, apps, workers and keepers.
local counts, queues, apps, workers, faults = {}, {}, {}, {}, {}

local function queue_named(name)
  queues[name] = queues[name] or {name = name, depth = 0, oldest_s = 0, slots = 0}
  return queues[name]
end

for _, name in ipairs(shards_in_scope()) do
  for _, status in ipairs(A.statuses) do
    counts[status] = (counts[status] or 0) + db('ZCARD', 'index:' .. status .. ':' .. name)
  end
  local queue = queue_named(name:match('^[^|]+'))
  local oldest = db('ZRANGE', 'index:queued:' .. name, 0, 0)[1]
  if oldest then
    queue.depth = queue.depth + db('ZCARD', 'index:queued:' .. name)
    local submitted = tonumber(redis.pcall('HGET', 'dh1:run:' .. oldest, 'submitted')) or now
    queue.oldest_s = math.max(queue.oldest_s, (now - submitted) / 1000)
  end
end

for _, id in ipairs(db('ZRANGE', 'workers', '(' .. now, '+inf', 'BYSCORE')) do
  local stored = record('worker', id)
  local fault = stored.fault ~= '' and stored.fault or nil
  if fault then faults[#faults + 1] = 'A worker on ' .. stored.host .. ' takes no runs. ' .. fault end
  local worker = {
    id = id, host = stored.host, pid = stored.pid, slots = stored.slots, running = 0, parked = 0,
    queues = cjson.decode(stored.queues), started_at = number(stored.started),
    draining = stored.slots == '0' and not fault, held = fault ~= nil,
  }
  for _, state in ipairs(db('HVALS', 'work:' .. id)) do
    if worker[state] then worker[state] = worker[state] + 1 end
  end
  for _, name in ipairs(worker.queues) do
    queue_named(name).slots = queue_named(name).slots + stored.slots
  end
  workers[#workers + 1] = worker
end

for _, id in ipairs(db('SMEMBERS', 'apps')) do
  local app = record('app', id)
  apps[#apps + 1] = {
    app = id, paused = app.paused ~= nil, quiet = in_quiet_hours(app), breaker = app.breaker,
    retry_at = tonumber(app.retry_at), active = db('SCARD', 'active:' .. id),
    sessions = app.limit and db('HLEN', 'seats:' .. id),
  }
end

local reply = {counts = {}, queues = {}, apps = apps, workers = workers, keepers = {}}
for _, stored in ipairs(db('HVALS', 'damaged')) do
  local entry = cjson.decode(stored)
  faults[#faults + 1] = 'The entry ' .. entry.item .. ' of dh1:' .. entry.key
    .. ' is damaged, and was set aside: ' .. entry.reason
end
reply.faults = not A.scope and faults or {}
for status, count in pairs(counts) do table.insert(reply.counts, {status, count}) end
for _, queue in pairs(queues) do table.insert(reply.queues, queue) end
for _, keeper in ipairs(db('ZRANGE', 'keepers', '(' .. now, '+inf', 'BYSCORE')) do
  table.insert(reply.keepers, cjson.decode(keeper))
end
reply.lost_workers = {}
for i, stored in ipairs(db('LRANGE', 'lost_workers', 0, -1)) do
  reply.lost_workers[i] = cjson.decode(stored)
end
return reply
