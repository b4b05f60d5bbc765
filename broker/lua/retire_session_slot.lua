-- An idle session goes in two steps, so that its session slot is given to nobody while it logs out.
local slot = get_session_slot(A.app, A.slot)
if not slot or slot.worker ~= A.worker then return {mine = false} end
if slot.run then return {mine = true, in_use = true} end
if not A.closed then
  set_session_slot(A.app, A.slot, {worker = A.worker, closing = true})
elseif slot.closing then
  db('HDEL', 'seats:' .. A.app, A.slot)
  admit()
end
return {mine = true}
