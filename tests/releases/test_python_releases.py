"""The tests of Python's frames, on each release."""

import pytest

from support import releases
from support.python import Interpreter
from test_python import *  # noqa: F401, F403

pytestmark = releases.each("python")


@pytest.fixture
def python(release):
    return Interpreter(release.command)
