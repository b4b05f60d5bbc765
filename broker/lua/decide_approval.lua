-- Approves or rejects one run, or approves a batch's waiting rows, some at each call.
local function waiting(run)
  return run.status == 'waiting_approval' and run.place ~= 'closing' and not run.cancel
    and number(run.asked_until) > now
end

local function decide(run, approved)
  audit_run(run, approved and 'approved' or 'rejected', A.by, A.reason)
  if approved then
    db('HSET', 'grants:' .. run.id, run.digest, now + run.grant_ms)
  else
    set(run, {rejected = 1})
    db('HSET', 'body:' .. run.id, 'reason', A.reason)
  end
  if run.lease then
    clear_approval_request(run)
    set_status(run, 'running')
    notify_worker(run.worker, run.id)
  else
    retry_or_close(run)
  end
end

local function needs_role(needed)
  local names = table.concat(cjson.decode(needed), ' or ')
  return refuse('forbidden', 'This decision needs the role ' .. names .. '.')
end

if A.batch then
  local batch = record('batch', A.batch)
  if not batch then return refuse('not_found', 'There is no batch ' .. A.batch .. '.') end
  if batch.by == A.by then
    return refuse('forbidden', 'You submitted this batch, so somebody else must approve it.')
  end
  local count, cursor, lacking = A.count, nil, A.lacking
  local key = batch._key .. ':waiting_approval'
  for _, entry in ipairs(db('ZRANGE', key, '(' .. A.cursor, '+inf', 'BYSCORE', 'LIMIT', 0, 200)) do
    local id, index = entry:match('^(%w+):(%d+)')
    local run = record('run', id)
    if waiting(run) and run.by ~= A.by then
      if has_role(A.roles, run.roles) then
        decide(run, true)
        count = count + 1
      else
        lacking = run.roles
      end
    end
    cursor = tonumber(index)
  end
  if count == 0 and not cursor and lacking then return needs_role(lacking) end
  -- Once, and only when the request is sure not to be refused.
  if A.count == 0 and (count > 0 or not cursor) then
    set(batch, {
      approver = A.by, approver_roles = cjson.encode(A.roles), approved = now, reason = A.reason,
    })
    audit('batch_approved', batch.id, A.by, A.reason)
  end
  admit()
  return {count = count, cursor = cursor, lacking = lacking}
end

local run = record('run', A.id)
if not run then return no_run(A.id) end
if run.status ~= 'waiting_approval' then
  return refuse('conflict', 'Run ' .. A.id .. ' waits for no approval: it is ' .. run.status .. '.')
end
if not waiting(run) then
  return refuse('conflict', 'It is too late to decide on run ' .. A.id
    .. ': its approval request has expired, or the run was cancelled.')
end
if run.by == A.by then
  return refuse('forbidden', 'You submitted this run, so somebody else must decide on it.')
end
if not has_role(A.roles, run.roles) then return needs_role(run.roles) end
if run.digest ~= A.digest then
  return refuse('conflict', 'That is not the digest of what run ' .. A.id
    .. ' asks for now. Look at the request again.')
end
decide(run, A.approved)
return attempt_outcome(run)
