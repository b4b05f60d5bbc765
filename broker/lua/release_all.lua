-- Frees every ownership lock of a person who has signed out or been revoked. Only a run with a
-- lease can have one, so the cost does not grow with the stored runs.
for _, id in ipairs(db('ZRANGE', 'leases', 0, -1)) do
  if db('HGET', 'run:' .. id, 'holder') == A.holder then
    local run = record('run', id)
    audit_run(run, 'released', A.holder)
    unlock(run, '!')
  end
end
