"""What the installed wheel holds, and how it finds the rest."""

import json
import re
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

import snugnet

PACKAGE = Path(snugnet.__file__).parent
COMMAND = Path(sys.executable).with_name("snugnet")


def test_the_command_plans_and_trains(assert_plans_and_trains):
    assert_plans_and_trains(COMMAND)


def test_the_command_starts_ranks(run):
    if not (PACKAGE / "snugnet-mpi.so").exists():
        pytest.skip("needs MPI")
    words = ("train", "net.data", "net.cfg", "--device", "cpu", "--gpus", "0,1", "--set", "subdivisions=2", "--json")
    assert json.loads(run(COMMAND, *words).stdout)["ranks"] == 2


def test_the_command_passes_its_exit_code_on(run):
    assert "absent.cfg" in run(COMMAND, "plan", "absent.cfg", exit_code=2).stderr


def test_there_is_one_version(run):
    assert run(sys.executable, "-m", "snugnet", "--version").stdout == f"snugnet {version('snugnet')}\n"
    assert snugnet.__version__ == version("snugnet")


def test_it_needs_only_what_every_linux_has(run):
    for binary in (PACKAGE / "snugnet", PACKAGE / "snugnet-cpu.so", snugnet._core.__file__):
        found = dict(re.findall(r"(\S+)\.so\S* => (\S+)", run("ldd", binary).stdout))
        assert "snugnet-libfmt" in found
        foreign = {name for name, file in found.items() if not Path(file).is_relative_to(PACKAGE)}
        assert foreign <= {"libc", "libdl", "libgcc_s", "libm", "libmvec", "libpthread", "librt", "libstdc++", "libz"}


def test_its_libraries_are_not_forced_on_the_rest_of_the_process(run):
    script = """import ctypes, ctypes.util, snugnet
ctypes.CDLL(ctypes.util.find_library("tiff"))
print(open("/proc/self/maps").read())"""
    copies = set(re.findall(r"\S+libtiff\.so\S*", run(sys.executable, "-c", script).stdout))
    assert sorted(Path(file).is_relative_to(PACKAGE) for file in copies) == [False, True]


def test_it_brings_notices_but_nothing_of_nvidia_or_mpi():
    assert not [file for file in (PACKAGE / "lib").iterdir() if re.search("lib(cu|nv|nccl|mpi)", file.name)]
    assert (PACKAGE / "notices/nanobind.txt").exists()
    if Path("/etc/debian_version").exists():
        assert list(PACKAGE.glob("notices/libdnnl*.txt"))


@pytest.fixture
def other_site(run, project):
    """A second site-packages, whose stand-ins for NVIDIA's libraries say when they are loaded."""
    for folder, name in (("cudnn", "libcudnn.so.9"), ("nccl", "libnccl.so.2")):
        library = project / "site/nvidia" / folder / "lib" / name
        library.parent.mkdir(parents=True)
        code = f'#include <stdio.h>\n__attribute__((constructor)) void say() {{ puts("loaded {folder}"); }}'
        Path("mock.c").write_text(code)
        run("cc", "-shared", "-fPIC", f"-Wl,-soname,{name}", "-o", library, "mock.c")
    return str(project / "site")


def test_the_package_finds_nvidias_wheels_in_another_site(run, other_site):
    script = "import ctypes, snugnet; snugnet.plan('net.cfg', card='t4'); ctypes.CDLL('libnccl.so.2')"
    out = run(sys.executable, "-c", script, PYTHONPATH=other_site).stdout
    assert out.splitlines() == ["loaded cudnn", "loaded nccl"]


def test_the_command_finds_nvidias_wheels_in_another_site(run, other_site):
    if not (PACKAGE / "snugnet-cuda.so").exists():
        pytest.skip("needs the CUDA backend")
    # The stand-in lacks cuDNN's functions, so the backend fails to load, and the loader says what it tried.
    words = (COMMAND, "bench", "net.cfg", "--device", "cuda")
    log = run(*words, exit_code=1, PYTHONPATH=other_site, LD_DEBUG="libs").stderr
    assert re.findall(r"trying file=(\S+libcudnn\.so\.9)", log)[-1] == f"{other_site}/nvidia/cudnn/lib/libcudnn.so.9"
    assert "undefined symbol: cudnn" in log
