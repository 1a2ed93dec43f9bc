#!/bin/sh
# seed.sh DIRECTORY: gives each fuzzer of a structured format a valid input to start from.
set -eu

corpus=$1
targets=$(dirname "$0")/../targets
for fuzzer in "$(dirname "$0")"/*.c; do
	mkdir -p "$corpus/$(basename "$fuzzer" .c)"
done

printf '1a2b, [libc.so.6+0x10] ./prog(main+0x1d) [0x551d]' >"$corpus/addresses/seed"
cat /proc/self/cgroup >"$corpus/cgroups/seed"
cat /proc/self/maps >"$corpus/maps/seed"
printf 'Enough bytes for five patches, which spoil words of a Go program.' >"$corpus/go/seed"
printf '1000 20 first\r\n0x1010 0x8 second one\n' >"$corpus/jitmap/seed"
for bits in 32 64; do
	gcc -m$bits -idirafter /usr/include/x86_64-linux-gnu -O2 -s -shared -fPIC -nostdlib \
		-Wl,-z,noseparate-code,-z,norelro "$targets/chain_inner.c" -o "$corpus/fdes/seed$bits"
	cp "$corpus/fdes/seed$bits" "$corpus/plt"
	cp "$corpus/fdes/seed$bits" "$corpus/memory_image"
	truncate -s 16384 "$corpus/memory_image/seed$bits"
	{ head -c 64 /dev/zero && cat "$corpus/fdes/seed$bits"; } >"$corpus/embedded/seed$bits"
done

# A byte that picks x86-64, a header whose five parts follow it, and one function called "f".
words() {
	for word; do
		printf '%b\0\0\0' "\\0$(printf %o "$word")"
	done
}
{
	printf '\0\361\377\377\377\0\0\1\10'
	words 1 0 0 0 0 0 72 0 76 0 72 0 80 0 84 0
	printf 'f\0\0\0\0\0\0\0\0\2\100\0'
	words 0 16 64 0 0 0 0 0 1 1 1 3 0 0 0 1 1 1 0 0 0 0
} >"$corpus/gotab/seed"

# For x86-64: a descriptor, one entry of 4096 bytes, and an object whose code has an address.
object=$corpus/jit_list/object
gcc -O2 -g1 -c -DNAME=query "$targets/jitted.c" -o "$object"
objcopy --change-section-address .text=0x100 "$object"
{
	printf '\0'
	words 1 0 0 0 24 0 0 0 0 0 56 0
	printf '\0\20\0\0\0\0\0\0'
	cat "$object"
} >"$corpus/jit_list/seed"
truncate -s 4200 "$corpus/jit_list/seed"
rm "$object"

PYTHONPATH=$(dirname "$0")/.. python3 -B - "$corpus/recording" <<'END'
import sys
from pathlib import Path
from support.recording_file import sample, split_blocks
file = sample().finish()
Path(sys.argv[1], "file").write_bytes(file)
Path(sys.argv[1], "blocks").write_bytes(b"".join(
    kind.encode() + len(body).to_bytes(2, "little") + body for kind, body in split_blocks(file)))
END
