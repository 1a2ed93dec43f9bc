# shellcheck shell=bash disable=SC2154 # prepare.sh sets the variables
# Recipe: Debian's perf as one archive, with the libraries that it loads.

apt_setup "$debian_arch"
apt_unpack whole linux-perf
mkdir perf
cp whole/usr/bin/perf perf
queue=(perf/perf)
for ((next = 0; next < ${#queue[@]}; next++)); do
	for library in $(readelf -d "${queue[next]}" | sed -n 's/.*(NEEDED).*\[\(lib.*\)\]/\1/p'); do
		[ ! -e "perf/$library" ] || continue
		cp -L "$(find whole -name "$library" -print -quit)" perf
		queue+=("perf/$library")
	done
done
tar -cf "$guest_dir/perf.tar" perf
