-- Remembers the run that a person queued in place of this one.
db('SET', 'rerun:' .. A.id, A.new_id, 'EX', A.keep_s)
