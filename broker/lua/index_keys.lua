-- Gives runs that were queued before their capability had this `key` the keys that they would have
-- got. A key that has a run keeps it, unless that run wrote nothing. A.done marks the last call.
for _, entry in ipairs(A.keys) do
  local run = record('run', entry.id)
  if run then add_key(run, entry.key) end
end
if A.done then db('HSET', 'keyed', shard(A), A.key_inputs) end
