local run = record('run', A.id)
if not run then return no_run(A.id) end
if cancel(run, A.by) then audit('cancelled', run.id, A.by) end
return attempt_outcome(run)
