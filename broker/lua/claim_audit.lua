-- Gives the audit of each new kind of input to one run, however many workers ask at once. A claim
-- lapses, so a run that dies or gets no answer from its reconcile leaves the audit to a later one.
if db('HEXISTS', 'distrusted', A.reconcile) == 1 then return {distrusted = true} end
local claimed, waits = false, {} -- for each kind, when to ask again; -1 for never
for index, kind in ipairs(A.kinds) do
  local field = A.reconcile .. '|' .. kind
  local state = db('HGET', 'audited', field)
  if state == 'found' then
    waits[index] = -1
  elseif number(state) > now then
    waits[index] = state - now
  else
    db('HSET', 'audited', field, now + A.claim_ms)
    claimed, waits[index] = true, A.claim_ms
  end
end
return {claimed = claimed, waits = waits}
