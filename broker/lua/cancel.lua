-- Cancels a run. One that holds a lease, or may have written, stops only later.
local run = record('run', A.id)
if not run then return no_run(A.id) end
if cancel(run, A.by) then audit('cancelled', run.id, A.by) end
return attempt_outcome(run)
