from benchmarks import chaos


def test_no_job_is_lost_or_wrong(tmp_path):
    tally = chaos.run(tmp_path, jobs=30, seed=1)
    assert (tally["right"], tally["duplicated"]) == (30, 0), tally
