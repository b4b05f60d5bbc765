-- Finishes runs that are marked as closing. If several callers try, the epoch lets one through.
for _, ending in ipairs(A.endings) do
  local run = record('run', ending.id)
  if run and run.place == 'closing' and number(run.epoch) == ending.epoch then
    finish_run(run, ending)
  end
end
admit()
