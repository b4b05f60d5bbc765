-- Stores an app profile, and the limits from it that admission needs in the clear.
local app = record('app', A.app) or {id = A.app, _key = 'app:' .. A.app}
if app.revision == A.revision then
  set(app, {quiet = A.quiet})
  return {changed = false}
end
if app.surface ~= A.surface and number(app.open) > 0 then
  return refuse('conflict', 'App "' .. A.app .. '" has unfinished ' .. app.surface
    .. ' runs, so it can\'t become a ' .. A.surface .. ' app. Cancel them, or use another name.')
end
db('HSETNX', 'fleet', 'key', A.key_check)
db('SADD', 'apps', A.app)
db('SET', 'profile:' .. A.app, A.sealed)
set(app, {
  revision = A.revision, surface = A.surface, quiet = A.quiet, settle_ms = A.settle_ms,
  max_attempts = A.max_attempts, limit = A.limit or false, interval = A.interval or false,
  login = A.login and 1, next_start = false,
  -- The new profile may fix the outage, so one run tries it at once.
  retry_at = false, trusted_until = false,
})
db('HINCRBY', 'fleet', 'revision', 1)
audit('published', A.app, A.by)
for _, worker in ipairs(db('ZRANGE', 'workers', 0, -1)) do notify_worker(worker, '') end
admit()
return {changed = true}
