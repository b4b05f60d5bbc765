-- Pauses an app, or resumes it and closes its circuit breaker.
local app = record('app', A.app)
if not app then return refuse('not_found', 'No app profile "' .. A.app .. '" is published.') end
if A.paused then
  set(app, {paused = 1})
else
  set(app, {paused = false, trips = false, breaker = false, retry_at = false})
end
audit(A.paused and 'app_paused' or 'app_resumed', A.app, A.by)
admit()
