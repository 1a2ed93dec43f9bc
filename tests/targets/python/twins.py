"""Two files of one name, whose functions of one name must be told apart."""

from oracle import serve, start

for package in "first", "second":
    names = {}
    exec(compile("import time\ndef work():\n    time.sleep(3600)", f"/{package}/util.py", "exec"),
         names)
    start(names["work"], name=package)
serve()
