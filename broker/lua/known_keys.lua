-- Those of these keys that lead to a run, kept or expired.
local known = {}
for _, key in ipairs(A.keys) do
  if db('EXISTS', 'key:' .. key) == 1 or expired_run(key) then known[#known + 1] = key end
end
return {keys = known}
