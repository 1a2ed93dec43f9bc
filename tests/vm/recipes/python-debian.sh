# shellcheck shell=bash disable=SC2154 # prepare.sh sets the variables
# Recipe: Debian's Python as one archive, with the libraries and the modules that the tests use.

apt_setup "$debian_arch"
apt_unpack whole python3-minimal libpython3-stdlib
mkdir -p python/lib
cp -L whole/usr/bin/python3 python
find whole -name 'lib*.so.*' | grep -E '/lib(expat|ffi|m|z)\.so\.[0-9]+$' | xargs cp -L -t python/lib
cp -rL whole/usr/lib/python3.* python/lib 2>/dev/null || true # Some links lead to /etc.
rm -rf python/lib/python3.*/{email,html,http,lib2to3,pydoc_data,test,unittest,xml}
# Compiling under emulation would take longer than the tests.
/usr/bin/python3 -m compileall -q --invalidation-mode unchecked-hash python/lib
tar -cf "$guest_dir/python.tar" python
