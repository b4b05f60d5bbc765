-- Those of these keys that lead to a run, kept or expired.
local known = {}
for key in pairs(known_keys(A.keys)) do known[#known + 1] = key end
return {keys = known}
