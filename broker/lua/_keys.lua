-- What the scripts that handle idempotency keys share.

local function run_with_key(key)
  local id = key and db('GET', 'key:' .. key)
  return id and record('run', id) or nil
end

-- Only such a run may be replaced by another with its key.
local function wrote_nothing(run)
  return FINAL[run.status] and run.status ~= 'success' and run.written == 'none'
end

-- Gives an existing run one more key. `purge.lua` finds it in keys:ID.
local function add_key(run, key)
  local holder = run_with_key(key)
  if not key or (holder and (wrote_nothing(run) or not wrote_nothing(holder))) then return end
  db('SET', 'key:' .. key, run.id)
  db('SADD', 'keys:' .. run.id, key)
end
