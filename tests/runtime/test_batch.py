from pathlib import Path

import pytest

from semdsl.runtime import progress
from semdsl.runtime.batch import Failure, run
from semdsl.runtime.errors import SemdslError, UsageError, needs_extra


@pytest.mark.parametrize("jobs", [1, 2])
def test_results_come_in_order_and_a_failure_stays_with_its_item(jobs, tmp_path):
    files = [tmp_path / str(number) for number in range(20)]
    for file in files[:7] + files[8:]:
        file.write_text(file.name)
    expected = [(file, file.name) for file in files]
    expected[7] = files[7], Failure(f"{files[7]}: No such file or directory")
    assert list(run(Path.read_text, files, label="reading", jobs=jobs)) == expected


@pytest.mark.parametrize("error", [UsageError, ZeroDivisionError])
def test_wrong_calls_and_bugs_stop_the_batch(error):
    def work(item):
        raise error

    with pytest.raises(error):
        list(run(work, [1, 2], label="work"))


def test_long_work_reports_to_a_log(monkeypatch, capsys):
    monkeypatch.setattr(progress, "LOG_INTERVAL_SECONDS", -1)
    assert list(progress.track("abc", 3, "work")) == ["a", "b", "c"]
    assert capsys.readouterr() == ("", "work: 1/3\nwork: 2/3\n")


def test_a_missing_extra_says_how_to_install_it():
    with pytest.raises(SemdslError, match=r"pip install .*\[lsp\]"), needs_extra("lsp"):
        __import__("a_module_that_is_not_there")
