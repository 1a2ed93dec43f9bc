"""Three threads that compute, and so take turns with the GIL."""

from oracle import serve, start


def compute():
    while True:
        pass


for number in range(3):
    start(compute, name=f"worker-{number}")
serve()
