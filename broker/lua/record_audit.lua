-- Needs no lease: what a reconcile missed stays true when its run has passed to another worker.
if A.found then
  for _, kind in ipairs(A.kinds) do db('HSET', 'audited', A.reconcile .. '|' .. kind, 'found') end
  return
end
local first = db('HSETNX', 'distrusted', A.reconcile, cjson.encode({run = A.run, at = now})) == 1
if first then audit('reconcile_distrusted', A.run) end
return {first = first}
