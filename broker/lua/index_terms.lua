-- Indexes runs that an earlier release stored, and moves the mark below which such runs remain.
local entries = {}
for _, each in ipairs(A.runs) do
  local seq = run_field(each.id, 'seq')
  if seq then entries[#entries + 1] = {seq, each.id, each.terms} end
end
index_terms(entries)
db('HSET', 'fleet', 'indexed_from', A.indexed_from)
