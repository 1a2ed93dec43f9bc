# The tests of Python's frames embed it in a program, and run it in the guests.

PACKAGES_check += python3-dev libzstd-dev
PACKAGES_lint += python3-dev
PYTHON_HEADERS = $(patsubst -I%,-isystem %,$(shell $(PYTHON)-config --includes))
