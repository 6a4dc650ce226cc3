import math

import pytest

from nearkin import cgroups, memory
from nearkin.errors import TooLargeError
from nearkin.kernels.threads import all_cores

GB = 10**9
V1 = "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n1:name=systemd:/\n0::/\n"
CASES = {
    "v2, in a container": {
        "cgroup": "0::/\n",
        "cpu.max": "50000 100000\n",
        "memory.max": f"{GB}\n",
        "memory.stat": f"anon {GB // 4}\nfile {GB // 2}\nshmem {GB // 4}\n",
    },
    "v2, limited by a parent": {
        "cgroup": "0::/shop.slice/web.service\n",
        "shop.slice/web.service/cpu.max": "max 100000\n",
        "shop.slice/web.service/memory.max": "max\n",
        "shop.slice/cpu.max": "50000 100000\n",
        "shop.slice/memory.max": f"{GB}\n",
        "shop.slice/memory.stat": f"anon {GB // 2}\n",
    },
    "v1, with the group mounted as the root": {
        "cgroup": V1,
        "cpu/cpu.cfs_quota_us": "50000\n",
        "cpu/cpu.cfs_period_us": "100000\n",
        "memory/memory.limit_in_bytes": f"{GB}\n",
        "memory/memory.stat": f"rss 1\ntotal_rss {GB // 2}\ntotal_cache {GB // 2}\n",
    },
}


@pytest.fixture
def machine(tmp_path, monkeypatch):
    def lay_out(files):
        for name, text in files.items():
            path = tmp_path / ("proc/self" if name == "cgroup" else "sys/fs/cgroup") / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)

    monkeypatch.setattr(cgroups, "_ROOT", tmp_path)
    cgroups.cpu_quota.cache_clear()
    yield lay_out
    cgroups.cpu_quota.cache_clear()


@pytest.mark.parametrize("case", CASES)
def test_quotas_bound_threads_and_memory(machine, case):
    machine(CASES[case])
    assert (cgroups.cpu_quota(), all_cores(), cgroups.memory_left()) == (0.5, 1, GB // 2)
    with pytest.raises(TooLargeError, match=r"0\.5 GB is free"):
        memory.require(0.6 * GB, "This", "")


@pytest.mark.parametrize(
    "files", [{}, {"cgroup": V1, "cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}]
)
def test_no_quota_is_no_limit(machine, files):
    machine(files)
    assert cgroups.cpu_quota() == cgroups.memory_left() == math.inf
