-- Every script is: the files that begin with "_", then its own file as the body of a function.
-- It takes one JSON object, A, and returns one. Times are milliseconds by Redis's clock.
--
-- The keys, each under "dh1:" (the 1 is the format's version). "Sealed" means encrypted.
--
--   Kept for good
--   fleet                      hash    the key's fingerprint, sealed keyring, sequences, revision
--   capabilities, apps         set     names
--   capability:ID              hash    version -> sealed capability; "current"
--   profile:APP                string  sealed profile
--   app:APP                    hash    limits, quiet times, pause, breaker
--   counters                   hash    for metrics
--   shards                     set     "QUEUE|CAPABILITY|APP" that ever had a run
--   audited                    hash    "CAPABILITY|VERSION|STEP|KIND" -> "found", or a claim's end
--   distrusted                 hash    "CAPABILITY|VERSION|STEP" -> the run whose record it missed
--   keyed                      hash    shard -> the inputs by which all its runs have a key
--   audit, notices             stream  capped
--   schedules, schedule:NAME   set, hash   names; sealed spec and state
--   damaged                    hash    entries that were set aside; see _isolate.lua
--   dictionaries               hash    sealed; see runs/dictionaries.py
--   alerts:state               string  sealed; see fleet/alerts.py
--
--   Owned by a run, and removed with it
--   run:ID                     hash    its state; short plain values only, to stay compact
--   body:ID                    hash    sealed: order (the RunSpec), label, progress, ending, error,
--                                      reason, handoff, approval; where its evidence is
--   packed:ID                  string  takes the place of those two, and of its events, once it is
--                                      finished and not in doubt: see PACKED
--   events:ID                  list    sealed chunks of events, and our own notes
--   followers:ID               set     rows of later batches that it stands for
--   inbox:ID, grants:ID        list, hash   a person's input; approvals not yet used
--   key:HMAC                   string  idempotency key, or the inputs of a run with none -> run
--   keys:ID                    set     the keys that it got after it was queued
--
--   Keys whose run has passed its retention: see _keys.lua
--   old_keys:XXXX              hash    the rest of a key's digest -> what it knows of its run
--   old_keys                   zset    XXXX, by its oldest entry
--
--   Lists of runs, gone when empty
--   index:STATUS:SHARD         zset    by submission
--   backlog:QUEUE|APP, lanes   zset    ready to start, by priority and age; the backlogs in use
--   blocked:APP:HMAC           zset    waiting for a `serialize_by` value
--   serials:APP                hash    that value -> the run that has it
--   admitted:QUEUE             zset    in Celery, by when the keeper next checks on the message
--   active:APP                 set     admitted or leased
--   seats:APP                  hash    session slot (a run's `seat`) -> {worker, run, closing}
--   leases, timers, closing    zset    by expiry; by due time; waiting for their ending
--   search:N                   string  digests by which runs are found: see _search.lua
--   retained                   zset    finished, by when
--
--   Owned by a batch
--   batch:ID                   hash;  batches, retained_batches  zset
--   growing_batches            zset    not complete, by when they count as abandoned
--   batch:ID:rows              list    "RUN NUMBER"
--   batch:ID:table             list    sealed chunks of its file's cells
--   batch:ID:STATUS            zset    "RUN:INDEX:NUMBER" by index
--   batch:ID:held              zset    its backlog while it is paused
--   batch:ID:done              stream  rows as they finish
--
--   Owned by a process, and removed when it stops renewing
--   workers, keepers           zset    by expiry
--   worker:ID, work:ID         hash    what it is; run -> "routed", "running" or "parked"
--   slots:QUEUE                hash    worker -> slots
--
--   Expiring
--   lost_workers               list    the last workers that vanished
--   op:ID, answer:ID, minute:N         a reply, for a call sent twice; a worker's answer; a count
--   new_run                    hash    only while submit.lua runs
--   code:HMAC                  string  a one-time code's seed -> the last period that a login got

local A = cjson.decode(ARGV[1])
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

local PRIORITY_STEP = 1e12
local OPEN = {'queued', 'running', 'waiting_operator', 'waiting_approval'}
local FINAL = {
  success = true, business_outcome = true, rehearsed = true,
  failure = true, aborted = true, in_doubt = true,
}

local function db(command, key, ...)
  return redis.call(command, 'dh1:' .. key, ...)
end

local function number(text)
  return tonumber(text) or 0
end

local function hash(key)
  local flat, fields = db('HGETALL', key), {}
  for i = 1, #flat, 2 do fields[flat[i]] = flat[i + 1] end
  return fields
end

-- A packed run is its format and these fields, with spaces between them. Only the last may hold a
-- space. `took` is from submitted to finished, and `packed` is sealed: see runs/packing.py. Such a
-- run never changes, and `set` fails on it.
local PACKED = {
  'seq', 'priority', 'queue', 'capability', 'version', 'app', 'status', 'written', 'submitted',
  'took', 'duration', 'attempts', 'epoch', 'batch', 'row', 'unsealed', 'key', 'request_key',
  'own_key', 'seen', 'inputs', 'dictionary', 'packed', 'by',
}

local INPUTS_DIGITS = 16 -- what a finished run keeps of the digest of its inputs

local function packed_run(id)
  local text = db('GET', 'packed:' .. id)
  if not text then return nil end
  local run, from = {id = id}, 3
  for i, field in ipairs(PACKED) do
    local to = i < #PACKED and text:find(' ', from, true) or #text + 1
    if to > from then run[field] = text:sub(from, to - 1) end
    from = to + 1
  end
  run.rank, run.finished = run.priority * PRIORITY_STEP, run.submitted + run.took
  return run
end

-- One table per hash and call, so that no part of a script works from a stale copy.
local records = {}
local function record(kind, id)
  local key = kind .. ':' .. id
  if not records[key] then
    local fields = hash(key)
    if next(fields) then
      fields.id, fields._key = id, key
      records[key] = fields
    elseif kind == 'run' then
      records[key] = packed_run(id)
    end
  end
  return records[key]
end

-- For a script that looks at one field of many runs.
local function run_field(id, field)
  return db('HGET', 'run:' .. id, field) or (packed_run(id) or {})[field]
end

-- `false` removes a field.
local function set(target, changes)
  local written, removed = {}, {}
  for field, value in pairs(changes) do
    if value then
      written[#written + 1] = field
      written[#written + 1] = value
    elseif target[field] then
      removed[#removed + 1] = field
    end
    target[field] = value or nil
  end
  if #written > 0 then db('HSET', target._key, unpack(written)) end
  if #removed > 0 then db('HDEL', target._key, unpack(removed)) end
end

-- A limited token's reads carry A.scope, and leave out all else. See accounts/scope.py.
local function in_scope(capability, app)
  return not A.scope or (A.scope.capabilities[capability] and A.scope.apps[app])
end

local function shards_in_scope()
  local names = {}
  for _, name in ipairs(db('SMEMBERS', 'shards')) do
    if in_scope(name:match('|(.+)|(.+)')) then names[#names + 1] = name end
  end
  return names
end

local function due(key, limit)
  return db('ZRANGE', key, '-inf', now, 'BYSCORE', 'LIMIT', 0, limit)
end

local function set_timer(kind, run, at)
  db('ZADD', 'timers', at, kind .. ':' .. run.id)
end

local function clear_timer(kind, run)
  db('ZREM', 'timers', kind .. ':' .. run.id)
end

local function refuse(kind, message)
  return {refused = kind, message = message}
end

local function no_run(id)
  return refuse('not_found', 'There is no run ' .. id .. '. It may have passed its retention.')
end

local LOST = refuse('lease_lost', 'The lease on this run has expired.')

-- The caller's run, if its lease still holds. Time decides, not whether a keeper has noticed.
local function leased(id, token)
  local run = record('run', id)
  if run and run.lease == token and number(db('ZSCORE', 'leases', id)) > now then return run end
end

-- `needed` is a rule's roles, as JSON. Any one of them will do.
local function has_role(own, needed)
  for _, role in ipairs(cjson.decode(needed)) do
    for _, held in ipairs(own) do
      if role == held then return true end
    end
  end
  return false
end

local function alive(worker)
  return number(db('ZSCORE', 'workers', worker)) > now
end

-- Every message is only a hint. If Redis's user may not publish, the script must still finish.
local function publish(channel, text)
  redis.pcall('PUBLISH', 'dh1:' .. channel, text)
end

-- Only a hint: a worker that misses it learns the same from its next renewal or poll.
local function notify_worker(worker, subject)
  if worker then publish('nudge:' .. worker, subject) end
end

local function audit(action, subject, by, sealed, ...)
  db('XADD', 'audit', 'MAXLEN', '~', 1000000, '*',
    'action', action, 'subject', subject, 'by', by or '', 'detail', sealed or '', ...)
end

-- Adds an event of the broker's own, such as a claim or a lost lease, to the run's timeline.
local function add_event(run, kind, by, sealed)
  db('RPUSH', 'events:' .. run.id, cjson.encode(
    {at = now, attempt = number(run.attempts), kind = kind, by = by, sealed = sealed}))
end

local function audit_run(run, action, by, sealed)
  add_event(run, action, by, sealed)
  audit(action, run.id, by, sealed)
end

local function append_events(run)
  if A.events then db('RPUSH', 'events:' .. run.id, A.events) end
end

local function respond(main)
  local fingerprint = db('HGET', 'fleet', 'key')
  if fingerprint and fingerprint ~= A.key_check then
    return cjson.encode(refuse('wrong_key', ''))
  end
  -- A reply may be lost on the way, and the call sent again: it then gets the first reply.
  local reply = A.op and db('GET', 'op:' .. A.op)
  if reply then
    -- A write, so that a WAIT on this connection covers the first call too.
    db('PEXPIRE', 'op:' .. A.op, 120000)
    return reply
  end
  local result = main() or {}
  reply = cjson.encode(result)
  if A.op and not result.refused then db('SET', 'op:' .. A.op, reply, 'PX', 120000) end
  return reply
end
