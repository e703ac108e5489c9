"""`cmake --install` and the .deb, of the build in build/."""

import shutil

import pytest


@pytest.fixture(scope="module")
def prefix(tmp_path_factory, run, source):
    """Moved after it was installed, which it must survive."""
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", source / "build", "--prefix", folder / "first")
    return (folder / "first").rename(folder / "second place")


def test_the_command_works_through_a_link_named_darknet(prefix, project, assert_plans_and_trains):
    (project / "darknet").symlink_to(prefix / "bin/snugnet")
    assert_plans_and_trains("./darknet")


def test_the_example_builds_against_the_installed_library(prefix, run, source):
    run("cmake", "-S", source / "examples/library", "-B", "example", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "example")
    out = run("example/train-within", "net.data", "net.cfg").stdout
    assert "iteration 3: loss" in out
    assert "net_final.weights" in out
    assert "absent.data" in run("example/train-within", "absent.data", "net.cfg", exit_code=2).stderr


def test_the_deb_has_a_working_command_and_names_its_libraries(run, source, project, assert_plans_and_trains):
    if not shutil.which("dpkg-shlibdeps"):
        pytest.skip("needs Debian's dpkg-dev")
    run("cpack", "--config", source / "build/CPackConfig.cmake", "-B", project)
    (package,) = project.glob("snugnet_*.deb")
    assert "libdnnl" in run("dpkg-deb", "--field", package, "Depends").stdout
    run("dpkg-deb", "--extract", package, "root")
    assert "--resume" in (project / "root/usr/share/bash-completion/completions/snugnet").read_text()
    assert_plans_and_trains("root/usr/bin/snugnet")
