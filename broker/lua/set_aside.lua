-- Sets aside a closing run whose records a keeper can't read.
if db('ZSCORE', 'closing', A.id) then set_aside_damaged('closing', A.id, A.reason) end
