-- Keeps one damaged entry of a sorted set from stopping the work on all the others. The entry is
-- moved to the hash `damaged`, and put back a minute later in case it has been mended.

local RETRY_DAMAGED_MS = 60000

local function set_aside_damaged(key, item, reason)
  db('HSET', 'damaged', key .. ' ' .. item, cjson.encode({
    key = key, item = item, score = db('ZSCORE', key, item) or now, at = now,
    reason = reason:sub(1, 200),
  }))
  db('ZREM', key, item)
end

-- Returns what `work` does, or nil if it failed. Redis undoes nothing of what it had done by then.
local function isolated(key, item, work)
  local ok, result = pcall(work, item)
  if ok then return result end
  local reason = type(result) == 'table' and result.err or tostring(result)
  -- These are faults of Redis's set-up, and would strike every entry alike.
  for _, sign in ipairs({'NOPERM', 'The user executing', 'ACL failure', 'OOM '}) do
    if reason:find(sign, 1, true) then error(result, 0) end
  end
  set_aside_damaged(key, item, reason)
end

-- The work that failed may have moved the run on first. Put back then, it could be run again.
local function still_belongs(key, item)
  if key == 'workers' or key == 'growing_batches' then return true end
  local run = record('run', item:match('[^:]+$'))
  if not run then return false end
  if key == 'leases' then
    return not FINAL[run.status] and not run.place and (run.lease or not run.asked_until)
  elseif key ~= 'timers' then
    return run.place == key:match('^%a+')
  elseif item:find('^wake:') then
    return run.place == 'delayed'
  end
  return not item:find('^approval:') or run.asked_until
end

local function retry_damaged()
  for field, stored in pairs(hash('damaged')) do
    local entry = cjson.decode(stored)
    if entry.at + RETRY_DAMAGED_MS <= now then
      local readable, belongs = pcall(still_belongs, entry.key, entry.item)
      if readable then db('HDEL', 'damaged', field) end
      if readable and belongs then
        db('ZADD', entry.key, 'NX', entry.score, entry.item)
        local name = entry.key:match('^backlog:(.+)')
        if name then db('ZADD', 'lanes', 'NX', 0, name) end
      end
    end
  end
end
