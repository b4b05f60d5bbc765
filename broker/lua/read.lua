-- Reads those of these runs that exist. A.timeline adds the events that are not packed, and
-- A.spec_up_to the spec if it is no longer than that.
local runs = {}
for _, id in ipairs(A.ids) do
  local run = record('run', id)
  if run then
    local small = A.spec_up_to and db('HSTRLEN', 'body:' .. id, 'order') <= A.spec_up_to
    local fields = small and view(run, 'order') or view(run, unpack(A.extra))
    fields.events = A.timeline and db('LRANGE', 'events:' .. id, 0, -1) or nil
    runs[#runs + 1] = fields
  end
end
return {runs = runs}
