-- Chooses the version of a capability that new runs get.
if db('HEXISTS', 'capability:' .. A.id, A.version) == 0 then
  return refuse('not_found', 'Version ' .. A.version .. ' of "' .. A.id .. '" is not published.')
end
db('HSET', 'capability:' .. A.id, 'current', A.version)
db('HINCRBY', 'fleet', 'revision', 1)
audit('made_current', A.id .. ' v' .. A.version, A.by)
