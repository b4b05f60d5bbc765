-- Lua knows no time zones, so the keeper lays out the coming quiet times.
local app = record('app', A.app)
if app.revision == A.revision then set(app, {quiet = A.quiet}) end
