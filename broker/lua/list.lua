-- One page, merged from the indexes that fit the filter. Its cost does not grow with their size.
local found = {}
local function gather(key, from, to, ...)
  local flat = db('ZRANGE', key, from, to, 'BYSCORE', 'LIMIT', 0, A.limit + 1, 'WITHSCORES', ...)
  for i = 1, #flat, 2 do found[#found + 1] = {entry = flat[i], score = tonumber(flat[i + 1])} end
end
local function fits(capability, app)
  return (A.capability or capability) == capability and (A.app or app) == app
end

if A.batch then
  local batch = record('batch', A.batch)
  for _, status in ipairs(batch and fits(batch.capability, batch.app) and A.statuses or {}) do
    gather(batch._key .. ':' .. status, A.cursor and '(' .. A.cursor or '-inf', '+inf')
  end
  table.sort(found, function(a, b) return a.score < b.score end)
else
  for _, name in ipairs(shards_in_scope()) do
    for _, status in ipairs(fits(name:match('|(.+)|(.+)')) and A.statuses or {}) do
      local key = 'index:' .. status .. ':' .. name
      if A.oldest then
        gather(key, '-inf', '+inf')
      else
        gather(key, A.cursor and '(' .. A.cursor or '+inf', '-inf', 'REV')
      end
    end
  end
  local sign = A.oldest and -1 or 1
  table.sort(found, function(a, b) return sign * a.score > sign * b.score end)
end

local runs = {}
for i = 1, math.min(#found, A.limit) do
  local id, row = found[i].entry:match('^(%w+):?%d*:?(%d*)')
  local run = record('run', id)
  if run then
    runs[#runs + 1] = view(run)
    if A.batch then runs[#runs].batch, runs[#runs].row = A.batch, row end
  end
end
return {runs = runs, cursor = #found > A.limit and found[A.limit].score or nil}
