"""Workers that log in at once get different one-time codes."""

from concurrent.futures import ThreadPoolExecutor


def test_each_period_of_a_seed_goes_to_one_login(rig):
    codes = rig.broker.one_time_codes
    with ThreadPoolExecutor(8) as pool:
        periods = list(pool.map(lambda _: codes.reserve("seed", 1000), range(8)))
    assert sorted(periods) == list(range(1000, 1008))
    assert (codes.reserve("another seed", 1000), codes.reserve("seed", 2000)) == (1000, 2000)
