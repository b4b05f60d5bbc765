-- Reads or writes the alerts' state under a lock, so that several keepers send one message.
local holder = db('GET', 'alerts:lock')
-- A write needs the lock that its read took, or another keeper may have moved on meanwhile.
if holder ~= A.keeper and (holder or A.state) then return end
if A.release then
  db('DEL', 'alerts:lock')
  return
end
db('SET', 'alerts:lock', A.keeper, 'PX', A.lock_ms)
if A.state then db('SET', 'alerts:state', A.state) end
return {now = now, state = not A.state and db('GET', 'alerts:state')}
