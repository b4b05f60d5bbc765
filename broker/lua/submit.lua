-- Queues one run, or some rows of a batch. All keys are looked up and taken in one step, so of
-- racing clients one makes the run and the others get it. With A.check, nothing is written.

local format = string.format
local function digits(whole)
  return format('%d', whole)
end

local function append(list, first, second)
  if second then
    local size = #list
    list[size + 1], list[size + 2] = first, second
  end
end

-- The rows arrive as a list for each field, which is far less JSON than an object for each row.
local rows, keys, null = {}, {}, cjson.null
for i, id in ipairs(A.columns.id or {}) do
  -- The nils reserve room, so that the table need not grow field by field.
  rows[i] = {id = id, spec = nil, label = nil, number = nil, terms = nil}
end
for field, values in pairs(A.columns) do
  local is_key = field == 'key' or field == 'own_key' or field == 'resend_key' or field == 'seen'
  for i = 1, #values do
    local value = values[i]
    if value ~= null then
      rows[i][field] = value
      if is_key then keys[#keys + 1] = value end
    end
  end
end
local known = known_keys(keys)

local function may_write(run)
  return not FINAL[run.status] or run.written ~= 'none'
end

local function has_inputs_of(row, run)
  if run.id == row.same_as or run.inputs == row.inputs then return true end
  return row.inputs and run.inputs == row.inputs:sub(1, INPUTS_DIGITS)
end

-- The ways in which a row finds an earlier run, each with a test of whether the row follows that
-- run instead of getting a new one.
local LOOKUPS = {
  {'key', function(run) return not (A.retry and wrote_nothing(run)) end},
  -- To send back the row of a run that wrote nothing is to retry that run.
  {'own_key', function(run, row)
    return not (wrote_nothing(run) and (A.retry or run.id == row.sent_back))
  end},
  {'sent_back', function(run, row)
    -- A row with the run's own id keeps it whatever became of it, as when a batch is run again.
    if row.id == run.id then return true end
    return may_write(run) and run.capability == A.capability and run.app == A.app
      and run.queue:find('^replay')
  end},
  -- The run that the same row of the same results file made, when the file was first sent back.
  {'resend_key', may_write},
}

-- A results file may come back without its key column. The key of the run that a row names still
-- stands for the row: another run may have taken it over, and the row's new run takes it.
local function key_sent_back(row)
  local run = row.sent_back and row.sent_back ~= row.id and not row.key
    and record('run', row.sent_back)
  local is_ours = run and run.capability == A.capability and run.app == A.app
  return is_ours and wrote_nothing(run) and not run.request_key and run.key or nil
end

-- If the lookups find different runs, prefer one that may have written, then one with equal inputs.
local function earlier_run(row)
  if not (known[row.key] or known[row.own_key] or row.sent_back or known[row.resend_key]) then
    return nil
  end
  local best, best_by, best_rank = nil, nil, -1
  for _, lookup in ipairs(LOOKUPS) do
    local by, stands = lookup[1], lookup[2]
    local run = row[by]
    if run and by == 'sent_back' then run = record('run', run) else run = run_with_key(run) end
    if run and stands(run, row) then
      local rank = (wrote_nothing(run) and 0 or 2) + (has_inputs_of(row, run) and 1 or 0)
      if rank > best_rank then best, best_by, best_rank = run, by, rank end
    end
  end
  local successor = not best and run_with_key(key_sent_back(row))
  if successor and may_write(successor) then return successor, 'successor' end
  return best, best_by
end

-- No two rows of one call have the same key.
local earlier, conflicts, repeats, repeated, follows = {}, {}, {}, {}, {}
for i, row in ipairs(rows) do
  local run, by = earlier_run(row)
  local alike = not run and known[row.seen] and kept_run_with_key(row.seen)
  earlier[i] = run
  if run and not has_inputs_of(row, run) then
    conflicts[#conflicts + 1] = {i - 1, run.id, by, run.expired and run}
  elseif run and A.check then
    follows[#follows + 1] = {i - 1, run.id, run.status}
  elseif alike and may_write(alike) then
    repeats[#repeats + 1], repeated[row] = {i - 1, alike.id, alike.status}, true
  end
end
if A.check or #conflicts > 0 then
  return {conflicts = conflicts, repeats = repeats, follows = follows}
end

local batch = A.batch and record('batch', A.batch.id)
if A.batch and not batch then
  batch = {id = A.batch.id, _key = 'batch:' .. A.batch.id}
  set(batch, {
    created = now, capability = A.capability, version = A.version, app = A.app, by = A.by,
    label = A.batch.label, stop_after = A.batch.stop_after, total = 0, followed = 0,
  })
  db('ZADD', 'batches', db('HINCRBY', 'fleet', 'sequence', 1), batch.id)
  db('ZADD', 'retained_batches', now, batch.id)
end

local function follow(run, index, row)
  db('SADD', 'followers:' .. run.id, batch.id .. ':' .. index .. ':' .. row.number)
  db('ZADD', 'retained', 'XX', now, run.id)
  if not run.packed then set(run, {followed = 1}) end
  join_batch(run, batch.id, index, row.number)
  if not may_control(batch, run) then return end
  -- Running a batch again means "go on", so the new one takes over what a paused one holds.
  if not FINAL[run.status] then hand_to_batch(run, batch) end
end

-- An expired run whose key is used again gets a record for another retention period, so that it can
-- be read by its id like any other. It joins no list. A batch renews its keys, as it would a run's.
local function revive(run, row)
  if batch then run.expired = now end
  for _, field in ipairs(batch and {'key', 'own_key', 'resend_key'} or {}) do
    local holder = run_with_key(row[field])
    if holder and holder.id == run.id then keep_old_key(row[field], run, now) end
  end
  if not run._key then
    local stored = {_key = 'run:' .. run.id}
    set(stored, run)
    run._key = stored._key
    if row.label then db('HSET', 'body:' .. run.id, 'label', row.label, 'labelled_as', row.id) end
  end
  db('ZADD', 'retained', now, run.id)
end

-- A new run is written as `enqueue` would leave it, but with far less work for Redis: its hash is
-- a copy of one that holds what all the new runs share, and what they add to the keys and to each
-- sorted set takes one command.
local delayed = A.not_before and A.not_before > now
local TEMPLATE = 'new_run'
db('DEL', TEMPLATE)
set({_key = TEMPLATE}, {
  queue = A.queue, capability = A.capability, version = A.version, app = A.app, by = A.by,
  submitted = now, written = 'none', deadline = A.deadline, status = 'queued',
  place = delayed and 'delayed' or 'backlog',
  batch = batch and batch.id, control = batch and batch.id,
})
local by_key, by_age, by_rank, by_index, timers, searchable = {}, {}, {}, {}, {}, {}

-- The run's own fields. One table serves every row, as a new one would have to grow each time.
local fields, size = {}, 0
local function field(name, value)
  if value then size, fields[size + 1], fields[size + 2] = size + 2, name, value end
end

local function key(name, digest, id)
  field(name, digest)
  append(by_key, 'dh1:key:' .. digest, id)
end

local function create(row, index, seq)
  local id, rank, age = row.id, digits(A.priority * PRIORITY_STEP + seq), digits(seq)
  size = 0
  local given_key = row.key or key_sent_back(row)
  if given_key then key('key', given_key, id) end
  if row.own_key then key('own_key', row.own_key, id) end
  if row.seen and not repeated[row] then key('seen', row.seen, id) end
  if row.resend_key then
    db('SET', 'key:' .. row.resend_key, id)
    db('SADD', 'keys:' .. id, row.resend_key)
  end
  field('inputs', row.inputs)
  field('request_key', row.request_key and 1)
  field('serial', row.serial)
  if batch then
    local place = digits(index)
    field('index', place)
    field('row', row.number)
    append(by_index, place, id .. ':' .. place .. ':' .. row.number)
  end
  local run_key = 'dh1:run:' .. id
  redis.call('COPY', 'dh1:' .. TEMPLATE, run_key)
  redis.call('HSET', run_key, 'seq', age, 'rank', rank, unpack(fields, 1, size))
  if row.label then
    redis.call('HSET', 'dh1:body:' .. id, 'order', row.spec, 'label', row.label)
  else
    redis.call('HSET', 'dh1:body:' .. id, 'order', row.spec)
  end
  append(by_age, age, id)
  searchable[#searchable + 1] = {seq, id, (A.by_term or '') .. (row.terms or '')}
  if delayed then append(timers, A.not_before, 'wake:' .. id) else append(by_rank, rank, id) end
  if A.deadline then append(timers, A.deadline, 'deadline:' .. id) end
end

local sequence = db('HINCRBY', 'fleet', 'sequence', #rows) - #rows
local ids, listed, followed, first = {}, {}, 0, batch and number(batch.total)
for i, row in ipairs(rows) do
  local index, run = batch and first + i - 1, earlier[i]
  row.number = batch and digits(row.number)
  if not run then
    create(row, index, sequence + i)
  else
    if run.expired then revive(run, row) end
    add_key(run, row.key)
    add_key(run, row.own_key)
    if batch then follow(run, index, row) end
    followed = followed + 1
  end
  if batch then
    listed[i] = (run or row).id .. ' ' .. row.number
  else
    ids[i] = (run or row).id
  end
end

local function add_all(command, key, values)
  if #values > 0 then db(command, key, unpack(values)) end
end

db('DEL', TEMPLATE)
if #by_key > 0 then redis.call('MSET', unpack(by_key)) end
add_all('ZADD', 'index:queued:' .. shard(A), by_age)
add_all('ZADD', 'backlog:' .. lane(A), by_rank)
add_all('ZADD', 'timers', timers)
index_terms(searchable)
db('HSETNX', 'fleet', 'indexed_from', digits(sequence + 1))
if #by_rank > 0 then db('ZADD', 'lanes', 'NX', 0, lane(A)) end
if #by_age > 0 then
  local app = record('app', A.app)
  set(app, {open = number(app.open) + #by_age / 2})
  -- These runs lack the key that the shard's others have, so it must be indexed again.
  if A.key_inputs and db('HGET', 'keyed', shard(A)) ~= A.key_inputs then
    db('HDEL', 'keyed', shard(A))
  end
end
db('SADD', 'shards', shard(A))
if batch then
  add_all('ZADD', batch._key .. ':queued', by_index)
  add_all('RPUSH', batch._key .. ':rows', listed)
  if A.batch.table then db('RPUSH', batch._key .. ':table', A.batch.table) end
  set(batch, {
    total = first + #rows, followed = batch.followed + followed, grown = now,
    complete = A.batch.complete and 1,
  })
  if batch.complete then
    db('ZREM', 'growing_batches', batch.id)
    announce_if_finished(batch)
  else
    db('ZADD', 'growing_batches', now + 60000, batch.id)
  end
end
admit()
return {ids = ids, repeats = repeats}
