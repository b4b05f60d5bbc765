-- Reads every schedule.
local schedules = {}
for _, name in ipairs(db('SMEMBERS', 'schedules')) do
  schedules[#schedules + 1] = record('schedule', name)
end
return {schedules = schedules}
