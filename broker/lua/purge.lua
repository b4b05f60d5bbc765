-- Removes what has passed its retention. The keeper has removed these runs' evidence already.
local before = now - A.retention_ms
local removed = {}

for _, id in ipairs(A.ids) do
  local run = record('run', id)
  if run and (tonumber(db('ZSCORE', 'retained', id)) or now) <= before then
    local keys = db('SMEMBERS', 'keys:' .. id)
    for _, field in ipairs({'key', 'own_key', 'seen'}) do keys[#keys + 1] = run[field] end
    for _, key in ipairs(keys) do
      if db('GET', 'key:' .. key) == id then db('DEL', 'key:' .. key) end
    end
    db('ZREM', 'index:' .. run.status .. ':' .. shard(run), id)
    db('ZREM', 'retained', id)
    removed[#removed + 1] = run
    for _, kind in ipairs({'run', 'body', 'events', 'followers', 'keys'}) do
      db('UNLINK', kind .. ':' .. id)
    end
  end
end
remove_terms(removed)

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

return {ids = db('ZRANGE', 'retained', '-inf', before, 'BYSCORE', 'LIMIT', 0, 100)}
