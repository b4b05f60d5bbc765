-- Gives an operator the ownership lock of a running run.
local run = record('run', A.id)
if not run then return no_run(A.id) end
if run.holder and number(db('ZSCORE', 'timers', 'lapse:' .. run.id)) <= now then
  audit_run(run, 'lock_lapsed', run.holder)
  unlock(run, '!')
end
if run.holder then return refuse('conflict', run.holder .. ' holds run ' .. A.id .. '.') end
if not leased(A.id, run.lease) or run.status == 'waiting_approval' or run.cancel then
  return refuse('conflict', 'Run ' .. A.id .. ' has no screen to take over now: it is '
    .. (run.cancel and not FINAL[run.status] and 'being cancelled' or run.status) .. '.')
end
set(run, {holder = A.by, epoch = run.epoch + 1, lapse_ms = A.lapse_ms})
set_timer('lapse', run, now + A.lapse_ms)
audit_run(run, 'claimed', A.by)
notify_worker(run.worker, run.id)
publish_change(run)
return {epoch = run.epoch}
