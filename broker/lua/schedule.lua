-- Adds, removes, locks or saves one schedule.
-- The lock only spares keepers from doing the same work. What keeps a stalled keeper from undoing
-- another's progress is `revision`: a state is saved only over the one that it was made from.
local schedule = record('schedule', A.name)

if A.action == 'add' then
  if schedule then
    return refuse('conflict', 'The schedule "' .. A.name .. '" exists. Remove it first.')
  end
  set({_key = 'schedule:' .. A.name}, {
    spec = A.spec, state = A.state, capability = A.capability, app = A.app,
    revision = A.op,
  })
  db('SADD', 'schedules', A.name)
  audit('schedule_added', A.name, A.by)
  return {}
end

if A.action == 'remove' then
  if not schedule then return refuse('not_found', 'There is no schedule "' .. A.name .. '".') end
  db('DEL', schedule._key)
  db('SREM', 'schedules', A.name)
  audit('schedule_removed', A.name, A.by)
  return {}
end

if not schedule or schedule.revision ~= A.revision then return {} end
if A.action == 'lock' then
  if number(schedule.locked_until) > now then return {} end
  set(schedule, {locked_until = now + A.lease_ms})
else
  set(schedule, {state = A.state, revision = A.op, locked_until = false})
end
return {done = true}
