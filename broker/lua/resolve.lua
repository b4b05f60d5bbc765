-- Records a person's answer on an in_doubt run. The epoch refuses the second of two answers.
local run = record('run', A.id)
if not run then return no_run(A.id) end
if run.status ~= 'in_doubt' or number(run.epoch) ~= A.epoch then
  return refuse('conflict', 'Run ' .. A.id .. ' is ' .. run.status .. ' and has just been resolved.')
end
audit_run(run, A.done and 'resolved_done' or 'resolved_not_done', A.by, A.reason)
db('HSET', 'body:' .. run.id, 'progress', A.progress)
db('HDEL', 'body:' .. run.id, 'ending', 'error')
clear_timer('serial', run)
set(run, {epoch = run.epoch + 1, pending = false, written = A.written, faults = false, why = false})
if A.ending then
  finish_run(run, A.ending)
else
  set(run, {finished = false, duration = false})
  -- "It is not there: run again" overrules the abort, or the batch's cancel, that left it in doubt.
  if not A.done then set(run, {cancel = false}) end
  if controlling_batch(run).cancelled and not A.done then set(run, {control = false}) end
  set_status(run, 'queued')
  if run.deadline then set_timer('deadline', run, run.deadline) end
  retry_or_close(run)
end
return attempt_outcome(run)
