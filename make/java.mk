# The tests of Java's frames have a library of native methods.

PACKAGES_lint += default-jdk-headless
PACKAGES_bench += default-jdk-headless
JNI_HEADERS = $(addprefix -isystem /usr/lib/jvm/default-java/,include include/linux)
