-- A run goes on waiting for its approval with no worker. Its session is closed by now.
local run = leased(A.id, A.token)
if not run then return LOST end
append_events(run)
end_lease(run, now, false)
add_event(run, 'screen_freed')
if run.status == 'waiting_approval' and not run.cancel and not past_deadline(run) then
  set_timer('approval', run, run.asked_until)
else
  -- The answer came while the session was closing.
  retry_or_close(run)
end
return attempt_outcome(run)
