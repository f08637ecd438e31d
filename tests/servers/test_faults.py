from benchmarks.faults import FAULTS, trial


def test_every_accepted_job_ends_once_through_one_fault_of_each_kind(capfd):
    violations, endings = trial(jobs=42, faults=len(FAULTS))
    assert violations == []
    assert endings["done"] > 25
    assert "C1-0000" not in capfd.readouterr().err  # no row of an upload reaches the logs
