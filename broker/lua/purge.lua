-- Removes what has passed its retention. The keeper has removed these runs' evidence already.
local before, keys_before = now - A.retention_ms, now - (A.key_retention_ms or A.retention_ms)
local removed, undigested = {}, {}

for _, id in ipairs(db('ZRANGE', 'retained_batches', '-inf', before, 'BYSCORE', 'LIMIT', 0, 20)) do
  local key = 'batch:' .. id
  local needed = db('EXISTS', key .. ':in_doubt')
  for _, status in ipairs(OPEN) do needed = needed + db('EXISTS', key .. ':' .. status) end
  if needed > 0 then
    db('ZADD', 'retained_batches', now, id)
  else
    for status in pairs(FINAL) do db('UNLINK', key .. ':' .. status) end
    for _, part in ipairs({'', ':rows', ':table', ':done'}) do db('UNLINK', key .. part) end
    db('ZREM', 'batches', id)
    db('ZREM', 'retained_batches', id)
  end
end

local function held(run, keys)
  local own = {}
  for _, key in ipairs(keys) do
    if db('GET', 'key:' .. key) == run.id then own[#own + 1] = key end
  end
  return own
end

-- The latest start of retention among the batches that show this run. Nil if none is left.
local function latest_batch(run)
  local latest = run.batch and tonumber(db('ZSCORE', 'retained_batches', run.batch))
  for _, follower in ipairs(db('SMEMBERS', 'followers:' .. run.id)) do
    local since = tonumber(db('ZSCORE', 'retained_batches', follower:match('[^:]+')))
    if since then latest = math.max(latest or since, since) end
  end
  return latest
end

-- A batch can outlive a run, and must still say what became of that row: one that seemed never to
-- have run would be sent again. So it keeps what an old key would know, and no value of the run.
local function keep_expired_record(run, since)
  set({_key = 'run:' .. run.id}, {
    expired = since, inputs = run.inputs, status = run.status, written = run.written,
    queue = run.queue, capability = run.capability, app = run.app, version = run.version,
    submitted = run.submitted, finished = run.finished, attempts = run.attempts,
    rank = PRIORITY_STEP, batch = run.batch, row = run.row, by = run.by,
    key = not run.request_key and run.key,
  })
end

-- A run's keys move to old_keys in the step that removes the run, so none is free in between.
local function remove(run, since)
  local batch_since = latest_batch(run)
  if run.expired and batch_since then return db('ZADD', 'retained', batch_since, run.id) end
  local keys = db('SMEMBERS', 'keys:' .. run.id)
  keys[#keys + 1] = run.own_key
  keys[#keys + 1] = not run.request_key and run.key or nil
  local lasting = since > keys_before and held(run, keys) or {}
  run.inputs = run.inputs or A.digests and A.digests[run.id]
  if (#lasting > 0 or batch_since) and not run.inputs then
    undigested[#undigested + 1] = run.id
    return
  end
  for _, key in ipairs(lasting) do keep_old_key(key, run, since) end
  keys[#keys + 1] = run.key
  keys[#keys + 1] = run.seen
  for _, key in ipairs(held(run, keys)) do db('DEL', 'key:' .. key) end
  db('ZREM', 'index:' .. run.status .. ':' .. shard(run), run.id)
  db('ZREM', 'retained', run.id)
  if not run.expired then removed[#removed + 1] = run end
  for _, kind in ipairs({'run', 'packed', 'body', 'events', 'keys'}) do
    db('UNLINK', kind .. ':' .. run.id)
  end
  if batch_since then
    keep_expired_record(run, since)
    db('ZADD', 'retained', batch_since, run.id)
  else
    db('UNLINK', 'followers:' .. run.id)
  end
end

for _, id in ipairs(A.ids) do
  local run, since = record('run', id), tonumber(db('ZSCORE', 'retained', id)) or now
  if run and since <= before then remove(run, since) end
end
remove_terms(removed)

return {
  ids = db('ZRANGE', 'retained', '-inf', before, 'BYSCORE', 'LIMIT', 0, 100),
  undigested = undigested,
}
