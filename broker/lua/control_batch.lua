-- Pauses, resumes or cancels a batch, or takes back control of its rows. All but a pause work on
-- some rows a call, while `more` is true.
local batch = record('batch', A.id)
if not batch then return refuse('not_found', 'There is no batch ' .. A.id .. '.') end
local reply = {count = 0, more = false}

if A.action == 'pause' then
  if not batch.paused then audit('batch_paused', batch.id, A.by) end
  set(batch, {paused = 1})
elseif A.action == 'resume' then
  if batch.paused then audit('batch_resumed', batch.id, A.by) end
  set(batch, {paused = false, streak = false})
  for _, id in ipairs(db('ZRANGE', batch._key .. ':held', 0, 499)) do requeue(record('run', id)) end
  reply.more = db('EXISTS', batch._key .. ':held') == 1
elseif A.action == 'take_control' then
  local shares_rows = batch.lent or number(batch.followed) > 0
  for _, status in ipairs(shares_rows and OPEN or {}) do
    local key = batch._key .. ':' .. status
    for _, entry in ipairs(db('ZRANGE', key, A.start, A.start + A.size - 1, 'BYSCORE')) do
      local run = record('run', entry:match('^%w+'))
      if not may_control(batch, run) then
        reply.count = reply.count + 1
      elseif run.control ~= batch.id then
        hand_to_batch(run, batch)
      end
    end
  end
  reply.more = shares_rows and A.start + A.size < number(batch.total)
else
  -- The `cancelled` flag alone keeps every row from starting, even if the caller dies part-way.
  if not batch.cancelled then audit('batch_cancelled', batch.id, A.by) end
  set(batch, {cancelled = 1, paused = false})
  for _, status in ipairs(OPEN) do
    local key = batch._key .. ':' .. status
    if A.start == 0 then reply.count = reply.count + db('ZCARD', key) end
    for _, entry in ipairs(db('ZRANGE', key, A.start, A.start + A.size - 1, 'BYSCORE')) do
      local run = record('run', entry:match('^%w+'))
      if may_control(batch, run) then cancel(run, A.by) else reply.count = reply.count - 1 end
    end
  end
  reply.more = A.start + A.size < number(batch.total)
end
admit()
return reply
