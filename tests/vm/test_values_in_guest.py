"""--locals with each kernel's registers and byte order."""

from support import values


def test_values(machine):
    thread = machine.dump(machine.start_blocked("./values read"), "--locals").thread()
    values.check(thread)
