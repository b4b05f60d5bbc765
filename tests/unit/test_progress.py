from typing import get_args

from hypothesis import given, settings
from hypothesis import strategies as st

from deskhand.capabilities.runs.progress import Intent, Progress
from deskhand.capabilities.runs.result import ErrorCode, ErrorInfo

intents = st.none() | st.builds(
    Intent, step=st.just("post"), last=st.booleans(), reconcilable=st.booleans()
)
errors = st.builds(
    lambda code: ErrorInfo(code=code, message="m", retry_safe=True),
    st.sampled_from(get_args(ErrorCode)),
)
quick = settings(derandomize=True, max_examples=200, deadline=None)


@quick
@given(intents, intents, errors)
def test_a_run_that_stops_never_hides_a_write(landed, pending, error):
    ending = Progress(landed=landed, pending=pending).give_up(error)
    assert ending.error.retry_safe == (landed is None and pending is None)
    assert (ending.status == "in_doubt") == (ending.written == "unknown") == (pending is not None)
    if pending is None and landed is not None and not landed.last:
        assert (ending.status, ending.error.code) == ("failure", "partial_write")


@quick
@given(intents, intents, st.booleans())
def test_resolving_never_forgets_a_landed_commit(landed, pending, done):
    after = Progress(landed=landed, pending=pending).resolved(done=done)
    assert after.pending is None
    assert after.landed == (pending if done and pending else landed)
