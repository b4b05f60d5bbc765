-- A run's status, and all that mirrors it: indexes, batches, notices.

local function shard(run)
  return run.queue .. '|' .. run.capability .. '|' .. run.app
end

local function batch_view(batch)
  local fields, counts = {}, {}
  for field, value in pairs(batch) do fields[field] = value end
  local function count(status)
    local size = db('ZCARD', batch._key .. ':' .. status)
    if size > 0 then counts[#counts + 1] = {status, size} end
  end
  for _, status in ipairs(OPEN) do count(status) end
  for status in pairs(FINAL) do count(status) end
  fields.counts, fields.now = counts, now
  return fields
end

local function add_notice(kind, ...)
  db('XADD', 'notices', 'MAXLEN', '~', 100000, '*', 'kind', kind, ...)
end

local function add_batch_notice(kind, batch)
  add_notice(kind, 'batch', cjson.encode({
    batch_id = batch.id, capability = batch.capability, version = batch.version, app = batch.app,
    counts = batch_view(batch).counts, complete = batch.complete ~= nil,
  }))
end

-- Once per batch: a row that is resolved and runs again does not finish it a second time.
local function announce_if_finished(batch)
  if not batch or batch.announced or not (batch.complete or batch.abandoned) then return end
  for _, status in ipairs(OPEN) do
    if db('EXISTS', batch._key .. ':' .. status) == 1 then return end
  end
  set(batch, {announced = 1})
  add_batch_notice('batch_finished', batch)
end

local function join_batch(run, batch, index, row)
  db('ZADD', 'batch:' .. batch .. ':' .. run.status, index, run.id .. ':' .. index .. ':' .. row)
  if FINAL[run.status] then
    db('XADD', 'batch:' .. batch .. ':done', '*', 'run', run.id, 'index', index, 'row', row)
    db('ZADD', 'retained_batches', now, batch)
  end
end

local function move_in_batch(run, old, batch, index, row)
  if old then db('ZREM', 'batch:' .. batch .. ':' .. old, run.id .. ':' .. index .. ':' .. row) end
  join_batch(run, batch, index, row)
  if FINAL[run.status] then announce_if_finished(record('batch', batch)) end
end

local function publish_change(run)
  publish('changed:' .. run.id, run.status)
end

local function set_status(run, status)
  local old = run.status
  if old == status then return end
  set(run, {status = status})
  if old then db('ZREM', 'index:' .. old .. ':' .. shard(run), run.id) end
  db('ZADD', 'index:' .. status .. ':' .. shard(run), run.seq, run.id)

  if run.batch then move_in_batch(run, old, run.batch, run.index, run.row) end
  if run.followed then
    for _, follower in ipairs(db('SMEMBERS', 'followers:' .. run.id)) do
      local batch, index, row = follower:match('(.+):(%d+):(%d+)')
      if record('batch', batch) then move_in_batch(run, old, batch, index, row) end
    end
  end

  local was_open, is_open = old ~= nil and not FINAL[old], not FINAL[status]
  if was_open ~= is_open then
    local app = record('app', run.app)
    set(app, {open = number(app.open) + (is_open and 1 or -1)})
  end
  if not old then return end

  local function notice(kind)
    add_notice(kind, 'run', run.id, 'status', status)
  end
  if FINAL[status] then notice('finished') end
  if status == 'in_doubt' or status:sub(1, 7) == 'waiting' then notice('needs_person') end
  publish_change(run)
end

-- The run's fields, with the sealed parts that a result needs and any others that are named.
local function view(run, ...)
  local fields = {}
  for field, value in pairs(run) do fields[field] = value end
  local names = {'label', 'labelled_as', 'ending', 'evidence', 'handoff', 'approval', ...}
  for i, value in ipairs(db('HMGET', 'body:' .. run.id, unpack(names))) do
    fields[names[i]] = value or nil
  end
  return fields
end
