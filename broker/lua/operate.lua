-- An action of the operator who holds the run's lock. Each action also renews the lock.
local run, refusal = run_locked_by(A.id, A.epoch, A.by)
if not run then return refusal end

if A.action == 'stay' then
  return
elseif A.action == 'input' then
  if run.status ~= 'waiting_operator' then
    return refuse('conflict', 'The run has not stopped yet. Wait for its screen.')
  end
  if db('LLEN', 'inbox:' .. run.id) >= 500 then
    return refuse('conflict', 'Input is coming faster than the screen takes it.')
  end
  db('RPUSH', 'inbox:' .. run.id, A.sealed)
elseif A.action == 'release' then
  audit_run(run, 'released', A.by)
  unlock(run, '!')
elseif A.action == 'abort' then
  audit_run(run, 'aborted', A.by)
  set(run, {cancel = 1})
  db('DEL', 'inbox:' .. run.id)
elseif A.action == 'withdraw' then
  if run.wish_id == A.hand_back_id then set(run, {wish = false, wish_id = false}) end
else
  if run.wish then return refuse('conflict', 'The screen is still being checked.') end
  set(run, {wish = A.action, wish_id = A.hand_back_id})
end
notify_worker(run.worker, run.id)
