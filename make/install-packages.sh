#!/bin/sh
# install-packages.sh PACKAGE[=PROGRAM]...: installs those that are missing, through apt.
# One with a PROGRAM is installed only if the others have not brought that program along.
set -eu

if ! command -v apt-get >/dev/null; then
	echo "make deps needs apt. On this system, install the equivalents of: $*" >&2
	exit 1
fi

install_missing() {
	missing=
	for package; do
		status=$(dpkg-query --show --showformat '${db:Status-Status}\n' "$package" 2>/dev/null) ||
			true
		echo "$status" | grep -qx installed || missing="$missing $package"
	done
	[ -n "$missing" ] || return 0

	sudo=
	[ "$(id -u)" = 0 ] || sudo=sudo
	echo "Installing:$missing"
	$sudo apt-get update -qq
	# shellcheck disable=SC2086 # A list of words.
	$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing
}

# shellcheck disable=SC2046 # Lists of words.
{
	install_missing $(printf '%s\n' "$@" | grep -v =)
	install_missing $(for word; do
		case $word in *=*) command -v "${word#*=}" >/dev/null || echo "${word%=*}" ;; esac
	done)
}
