import os

import pytest

from polystyle.runtime import cores


@pytest.mark.parametrize(
    ("files", "threads"),
    [
        ({"cpu.max": "250000 100000\n"}, "2"),
        ({"cpu.max": "50000 100000\n"}, "1"),
        ({"cpu.max": "max 100000\n"}, None),
        ({"cpu/cpu.cfs_quota_us": "300000\n", "cpu/cpu.cfs_period_us": "100000\n"}, "3"),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, None),
        ({}, None),
    ],
)
def test_a_containers_quota_limits_the_threads_unless_the_user_has_chosen(
    tmp_path, monkeypatch, files, threads
):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(cores, "CGROUPS", tmp_path)
    monkeypatch.setattr(cores, "SET_HERE", set())
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    for given, wanted in (({}, threads), ({"OMP_NUM_THREADS": "7"}, "7")):
        monkeypatch.setattr(os, "environ", given)
        cores.share_fairly()
        assert (given.get("OMP_NUM_THREADS"), cores.threads()) == (wanted, int(wanted or 64))
