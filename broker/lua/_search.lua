-- The search index. search:N holds the runs whose `seq` divided by SEGMENT is N, as lines of
-- "TERM TERM...=RUN". A term is a keyed digest: see runs/search_terms.py. One string for many runs
-- costs a fraction of the memory that a key or a set for each term would.

local SEGMENT = 256

local function segment_key(seq)
  return string.format('search:%d', math.floor(seq / SEGMENT))
end

-- Each entry is {seq, run id, terms}.
local function index_terms(entries)
  local lines = {}
  for _, entry in ipairs(entries) do
    local start = entry[1] - entry[1] % SEGMENT
    local added = lines[start] or {}
    lines[start], added[#added + 1] = added, entry[3] .. '=' .. entry[2] .. '\n'
  end
  for start, added in pairs(lines) do db('APPEND', segment_key(start), table.concat(added)) end
end

-- APPEND reserves as much again as a string holds, and SET only what it needs. Runs finish roughly
-- in order, so two runs of each segment write the segment before theirs anew.
local function trim_earlier_segment(seq)
  if seq % (SEGMENT / 2) ~= SEGMENT / 2 - 1 then return end
  local key = segment_key(seq - SEGMENT)
  local text = db('GET', key)
  if text then db('SET', key, text) end
end

local function remove_terms(runs)
  local keys, removed = {}, {}
  for _, run in ipairs(runs) do keys[segment_key(run.seq)], removed[run.id] = true, true end
  for key in pairs(keys) do
    local kept = {}
    for line, id in (db('GET', key) or ''):gmatch('([^=]*=(%w+)\n)') do
      if not removed[id] then kept[#kept + 1] = line end
    end
    if #kept > 0 then db('SET', key, table.concat(kept)) else db('UNLINK', key) end
  end
end
