-- What the scripts that handle idempotency keys share.
--
-- A key outlives its run as an entry of old_keys:XXXX, where XXXX begins its digest. Redis stores
-- a hash of short values as one block, in which a key costs a fraction of what its own string does.
-- An entry is: the format, the run's id, a letter each for its status and for what it wrote, in
-- hexadecimal seconds when it finished and since when the key is kept, half of the digest of its
-- inputs, and its version.

local STATUS_LETTERS = {
  success = 's', business_outcome = 'b', rehearsed = 'r', failure = 'f', aborted = 'a',
}
local WRITTEN_LETTERS = {none = 'n', partial = 'p', all = 'a', unknown = 'u'}

local function named_by(letters, letter)
  for name, each in pairs(letters) do
    if each == letter then return name end
  end
end

local function old_key_place(key)
  return key:sub(1, 4), key:sub(5, 24)
end

local function kept_since(entry)
  return tonumber(entry:sub(32, 39), 16) * 1000
end

local function keep_old_key(key, run, since)
  local bucket, field = old_key_place(key)
  local entry = string.format('1%s%s%s%08x%08x%16s%s', run.id, STATUS_LETTERS[run.status],
    WRITTEN_LETTERS[run.written], math.floor(run.finished / 1000), math.ceil(since / 1000),
    (run.inputs or ''):sub(1, INPUTS_DIGITS), run.version)
  db('HSET', 'old_keys:' .. bucket, field, entry)
  db('ZADD', 'old_keys', 'LT', kept_since(entry), bucket)
end

-- All that is known of an expired run. The digest of a key covers its capability and app.
local has_old_keys
local function expired_run(key)
  has_old_keys = has_old_keys or db('EXISTS', 'old_keys')
  if has_old_keys == 0 then return nil end
  local bucket, field = old_key_place(key)
  local entry = db('HGET', 'old_keys:' .. bucket, field)
  if not entry then return nil end
  local finished = tonumber(entry:sub(24, 31), 16) * 1000
  return {
    id = entry:sub(2, 21), expired = kept_since(entry), inputs = entry:sub(40, 55),
    status = named_by(STATUS_LETTERS, entry:sub(22, 22)),
    written = named_by(WRITTEN_LETTERS, entry:sub(23, 23)),
    queue = A.queue, capability = A.capability, app = A.app, version = entry:sub(56),
    submitted = finished, finished = finished, rank = PRIORITY_STEP,
  }
end

local function kept_run_with_key(key)
  local id = key and db('GET', 'key:' .. key)
  return id and record('run', id) or nil
end

local function run_with_key(key)
  return key and (kept_run_with_key(key) or expired_run(key))
end

-- The set of those keys that lead to a run, kept or expired. One command looks up all of them.
local function known_keys(keys)
  local names, known = {}, {}
  for i, key in ipairs(keys) do names[i] = 'dh1:key:' .. key end
  for i, id in ipairs(#names > 0 and redis.call('MGET', unpack(names)) or {}) do
    if id or expired_run(keys[i]) then known[keys[i]] = true end
  end
  return known
end

-- Only such a run may be replaced by another with its key. A success is one only once its outputs
-- are gone.
local function wrote_nothing(run)
  return FINAL[run.status] and run.written == 'none' and (run.status ~= 'success' or run.expired)
end

-- Gives an existing run one more key. `purge.lua` finds it in keys:ID.
local function add_key(run, key)
  local holder = run_with_key(key)
  if not key or (holder and (wrote_nothing(run) or not wrote_nothing(holder))) then return end
  if run.expired then
    db('DEL', 'key:' .. key)
    keep_old_key(key, run, run.expired)
  else
    db('SET', 'key:' .. key, run.id)
    db('SADD', 'keys:' .. run.id, key)
  end
end
