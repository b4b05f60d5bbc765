-- The audit entries that fit a filter, newest first, among the next few thousand.
local read = db('XREVRANGE', 'audit', A.newest, A.oldest, 'COUNT', A.count)
local entries = {}
for _, stored in ipairs(read) do
  local entry = {id = stored[1]}
  for i = 1, #stored[2], 2 do entry[stored[2][i]] = stored[2][i + 1] end
  if (A.action or entry.action) == entry.action and (A.by or entry.by) == entry.by
    and (not A.subject or entry.subject:sub(1, #A.subject) == A.subject) then
    entries[#entries + 1] = entry
    if #entries == A.limit then break end
  end
end
return {entries = entries, cursor = #read == A.count and read[#read][1] or nil}
