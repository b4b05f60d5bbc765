-- Adds an entry to the audit log.
audit(A.action, A.subject, A.by, A.detail)
