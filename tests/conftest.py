from pathlib import Path

import pytest
from hypothesis import settings

REAL_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail if any test is skipped")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--no-skips") and (skipped := reporter.stats.get("skipped")):
        reporter.write_line("\nSkipping is not allowed here: " + ", ".join(report.nodeid for report in skipped))
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def data():
    """The folder of published runs, which is not part of this repository."""
    if not REAL_DATA.is_dir():
        pytest.skip("the published runs are not here")
    return REAL_DATA


@pytest.fixture
def command(capsysbinary):
    """Run the command line in this process, and give its exit code, standard output and standard error."""
    from scaleplan.cli import main

    def run(*words):
        try:
            code = main([str(word) for word in words])
        except SystemExit as stop:
            code = stop.code
        out, err = capsysbinary.readouterr()
        return code, out.decode(), err.decode()

    return run
