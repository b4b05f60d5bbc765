-- Stores a version of a capability. A published version never changes.
local key = 'capability:' .. A.id
local digest = db('HGET', key, 'digest:' .. A.version)
if digest == A.digest then return {changed = false} end
if digest then
  return refuse('conflict', 'Version ' .. A.version .. ' of "' .. A.id .. '" is already published '
    .. 'with other content, and a published version never changes. Raise "version".')
end
db('HSETNX', 'fleet', 'key', A.key_check)
db('SADD', 'capabilities', A.id)
db('HSET', key, A.version, A.sealed, 'digest:' .. A.version, A.digest)
if A.version > number(db('HGET', key, 'highest')) then
  db('HSET', key, 'highest', A.version)
  if A.current then db('HSET', key, 'current', A.version) end
end
db('HSETNX', key, 'current', A.version)
db('HINCRBY', 'fleet', 'revision', 1)
audit('published', A.id .. ' v' .. A.version, A.by)
return {changed = true}
