# The tests crash programs of every architecture, and pack their cores as crash handlers do.

PACKAGES_check += qemu-user gzip zstd lz4 time python3-jsonschema gdb-multiarch \
	$(foreach cpu,powerpc powerpc64 powerpc64le aarch64,gcc-$(cpu)-linux-gnu) \
	binutils-gold-powerpc-linux-gnu=powerpc-linux-gnu-ld.gold \
	$(foreach port,powerpc ppc64 ppc64el arm64,libc6-dev-$(port)-cross)
