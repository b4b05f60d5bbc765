-- Ends an attempt with its run's final result.
local run = leased(A.id, A.token)
if not run then return LOST end
append_events(run)
update_breaker(run, A.code, A.past_login)
end_lease(run, now, A.keep_session)
finish_run(run, A.ending)
return attempt_outcome(run)
