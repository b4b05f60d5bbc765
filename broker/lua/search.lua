-- Runs that fit a search, newest first. A.clauses lists alternatives, each a list of terms that a
-- run must all have. A call reads a bounded part of the index, and `cursor` says where to go on.
local BUDGET_BYTES, BUDGET_SEGMENTS = 2 ^ 21, 500

-- The position of an index's first run that was submitted at `at` or later.
local function first_from(key, size, at)
  local low, high = 0, size
  while low < high do
    local middle = math.floor((low + high) / 2)
    local id = db('ZRANGE', key, middle, middle)[1]
    if number(run_field(id, 'submitted')) < at then low = middle + 1 else high = middle end
  end
  return low
end

local function seq_at(key, position)
  return tonumber(db('ZRANGE', key, position, position, 'WITHSCORES')[2])
end

local ranges, lowest, highest = {}, math.huge, -1
for _, name in ipairs(shards_in_scope()) do
  local capability, app = name:match('|(.+)|(.+)')
  local fits = (A.capability or capability) == capability and (A.app or app) == app
  for _, status in ipairs(fits and A.statuses or {}) do
    local key = 'index:' .. status .. ':' .. name
    local size = db('ZCARD', key)
    local first = A.since and first_from(key, size, A.since) or 0
    local last = (A.before and first_from(key, size, A.before) or size) - 1
    if first <= last then
      local high = math.min(seq_at(key, last), (tonumber(A.cursor) or math.huge) - 1)
      ranges[#ranges + 1] = {key = key, low = seq_at(key, first), high = high}
      lowest, highest = math.min(lowest, ranges[#ranges].low), math.max(highest, high)
    end
  end
end

local function runs_between(low, high)
  local found = {}
  for _, range in ipairs(ranges) do
    local from, to = math.max(low, range.low), math.min(high, range.high)
    local flat = from <= to and db('ZRANGE', range.key, from, to, 'BYSCORE', 'WITHSCORES') or {}
    for i = 1, #flat, 2 do found[#found + 1] = {id = flat[i], seq = tonumber(flat[i + 1])} end
  end
  return found
end

local function has_any(text, clauses)
  for _, terms in ipairs(clauses) do
    local all = true
    for _, term in ipairs(terms) do all = all and text:find(term, 1, true) end
    if all then return true end
  end
  return false
end

local function matching(text, candidates)
  if #candidates == 0 then return candidates end
  local lines, found = {}, {}
  for line, id in text:gmatch('([^=]*=(%w+))\n') do lines[id] = (lines[id] or '') .. line end
  for _, run in ipairs(candidates) do
    if has_any(lines[run.id] or '=' .. run.id, A.clauses) then found[#found + 1] = run end
  end
  return found
end

local function is_in_batch(id)
  if run_field(id, 'batch') == A.batch then return true end
  for _, follower in ipairs(db('SMEMBERS', 'followers:' .. id)) do
    if follower:match('^%w+') == A.batch then return true end
  end
  return false
end

local runs, bytes, segments = {}, 0, 0
while highest >= lowest do
  if bytes > BUDGET_BYTES or segments == BUDGET_SEGMENTS then
    return {runs = runs, cursor = highest + 1}
  end
  local start = highest - highest % SEGMENT
  local text = db('GET', segment_key(start)) or ''
  local found = has_any(text, A.clauses) and matching(text, runs_between(start, highest)) or {}
  table.sort(found, function(a, b) return a.seq > b.seq end)
  for _, each in ipairs(found) do
    if not A.batch or is_in_batch(each.id) then
      runs[#runs + 1] = view(record('run', each.id), 'order')
      if #runs == A.limit then return {runs = runs, cursor = each.seq} end
    end
  end
  highest, bytes, segments = start - 1, bytes + #text, segments + 1
end
return {runs = runs}
