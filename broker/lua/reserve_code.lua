-- Gives each caller a later period of a one-time code than the one before it got, so that sessions
-- that log in at once, on any workers, never send the same code.
local key = 'code:' .. A.seed
local period = math.max(A.earliest, number(db('GET', key)) + 1)
db('SET', key, period, 'PX', (period - A.earliest + 2) * A.period_ms)
return {period = period}
