-- Renews a worker's registration, its session slots and all its leases.
local reply = {leases = {}, closing = {}, revisions = {}, known = alive(A.worker)}

-- A worker that was taken for dead starts afresh, since others may have its session slots now.
if not reply.known then remove_worker(A.worker) end
db('ZADD', 'workers', now + A.lease_ms, A.worker)
db('HSETNX', 'worker:' .. A.worker, 'started', now)
db('HSET', 'worker:' .. A.worker,
  'host', A.host, 'pid', A.pid, 'slots', A.slots, 'queues', cjson.encode(A.queues),
  'fault', A.fault or '')
for _, queue in ipairs(A.queues) do
  if A.slots > 0 then
    db('HSET', 'slots:' .. queue, A.worker, A.slots)
  else
    db('HDEL', 'slots:' .. queue, A.worker)
  end
end

for _, lease in ipairs(A.leases) do
  local run = leased(lease[1], lease[2])
  if run then db('ZADD', 'leases', now + A.lease_ms, run.id) end
  table.insert(reply.leases, {
    token = lease[2], held = run ~= nil, epoch = run and run.epoch,
    cancelled = run and run.cancel ~= nil, claimed = run and run.holder ~= nil,
  })
end

admit()
for _, app in ipairs(db('SMEMBERS', 'apps')) do
  table.insert(reply.revisions, {app, record('app', app).revision})
  for slot, stored in pairs(hash('seats:' .. app)) do
    local state = cjson.decode(stored)
    if state.worker == A.worker and state.closing then table.insert(reply.closing, {app, slot}) end
  end
end
return reply
