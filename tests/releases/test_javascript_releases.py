"""The tests of JavaScript's frames, on each release."""

import pytest

from support import releases
from support.javascript import Node
from test_javascript import *  # noqa: F401, F403

pytestmark = releases.each("node")


@pytest.fixture
def node(release):
    return Node(release.command)
