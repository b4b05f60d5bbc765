#!/bin/sh
# Playwright starts this in Chromium's place, as the leader of a new process group, with its
# DevTools pipe on descriptors 3 and 4. Both ends are led through the FIFOs in $FIFO_DIR (see pipe.py).
echo $$ >"$FIFO_DIR/pid"

# Opened before Chromium starts: should it fail at once, a FIFO opened later would wait for ever.
exec 5>"$FIFO_DIR/from-playwright" 6<"$FIFO_DIR/to-playwright"
cat <&3 >&5 2>/dev/null 4>&- 6<&- &

# The worker's death ends this `cat`. Chromium is then killed, not asked to leave: on an orderly
# exit it would release every request that is being held back.
{ cat <&6 >&4; kill -s KILL 0; } >/dev/null 2>&1 3<&- 5>&- &

# Opened both ways, so that Chromium never sees its pipe close.
exec "$CHROMIUM_PATH" "$@" 3<>"$FIFO_DIR/to-chromium" 4<>"$FIFO_DIR/from-chromium" 5>&- 6<&-
