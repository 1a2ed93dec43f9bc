#!/bin/bash
# Usage: prepare.sh ppc64le|ppc64|aarch64 [RECIPE]
# Brings the guest's kernel, sysroot and tools in the cache up to date. Quiet unless it fails.
# With a RECIPE of packages that the tests do not need, follows only that.
# shellcheck source-path=SCRIPTDIR
set -euo pipefail

here=$(dirname "$(realpath "$0")")
recipes=$here/recipes
. "$here/guests.sh"
. "$here/recipes/apt.sh"
. "$here/recipes/kconfig.sh"

# follow RECIPE INPUT...: runs recipes/RECIPE.sh in a scratch directory, unless it has
# already succeeded with the same inputs. Call it in a subshell.
follow() {
	local recipe=$recipes/$1.sh key
	local stamp=$guest_dir/$1.stamp log=$guest_dir/$1.log scratch=$guest_dir/$1.build
	shift
	key=$(cat "$here/guests.sh" "$recipe" "$@" | sha256sum)
	if [ -f "$stamp" ] && [ "$(<"$stamp")" = "$key" ]; then
		return
	fi

	rm -rf "$stamp" "$scratch"
	mkdir "$scratch"
	# In the background, because testing a subshell's status would switch set -e off in it.
	(
		cd "$scratch"
		# shellcheck source=/dev/null
		. "$recipe"
	) </dev/null >"$log" 2>&1 &
	if ! wait $!; then
		tail -n 30 "$log" >&2
		echo "prepare.sh: $guest: ${recipe##*/} failed; the whole log is $log" >&2
		return 1
	fi
	rm -rf "$scratch" "$log"
	echo "$key" >"$stamp"
}

if [ $# -ne 1 ] && [ $# -ne 2 ]; then
	echo "usage: prepare.sh ppc64le|ppc64|aarch64 [RECIPE]" >&2
	exit 2
fi
select_guest "$1"
mkdir -p "$guest_dir"

# Parallel test runs share the cache.
exec 9>"$guest_dir/lock"
flock 9

# A calling make's settings are meant for another build.
unset AR CC CFLAGS CPPFLAGS LDFLAGS LDLIBS MAKELEVEL MAKEOVERRIDES MFLAGS
MAKEFLAGS=-j$(nproc)
export MAKEFLAGS LC_ALL=C

if [ $# -eq 2 ]; then
	follow "$2" "$recipes/apt.sh"
	exit
fi

# Side by side: one recipe's compilers fill the cores that another's configure leaves idle.
if [ -n "$debian_arch" ]; then
	follow kernel-debian "$recipes/apt.sh" &
	started=($!)
	follow python-debian "$recipes/apt.sh" &
	started+=($!)
	follow sysroot-debian "$recipes/apt.sh" &
else
	follow kernel-source "$recipes"/{apt.sh,kconfig.sh,kernel-source.config} &
	started=($!)
	follow sysroot-source "$recipes"/{apt.sh,kconfig.sh,sysroot-source.config} &
fi
started+=($!)
follow tools "$here"/inside/*.c &
started+=($!)

status=0
for job in "${started[@]}"; do
	wait "$job" || status=1
done
exit $status
