"""Second attempts. They are few, and each is listed at the end of the run and by CI."""

import re
import warnings

import pytest

MAX_ATTEMPTS = 4


class Retry(UserWarning):
    """A warning, since pytest carries those from its workers to the summary."""

    @staticmethod
    def reason_in(text):
        match = re.search(r"\bRetry: (.*)", text)
        return match and match[1]


def note_retry(reason):
    warnings.warn(str(reason), Retry, stacklevel=2)


def retry_until(attempt, what):
    """The first true result of a call, for an outcome that no single run is sure to have."""
    for number in range(1, MAX_ATTEMPTS + 1):
        if result := attempt():
            return result
        note_retry(f"attempt {number} of {MAX_ATTEMPTS} did not give {what}")
    pytest.fail(f"none of {MAX_ATTEMPTS} attempts gave {what}")
