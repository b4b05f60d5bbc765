-- Reads those of these runs that exist.
local runs = {}
for _, id in ipairs(A.ids) do
  local run = record('run', id)
  runs[#runs + 1] = run and view(run, unpack(A.extra)) or nil
end
return {runs = runs}
