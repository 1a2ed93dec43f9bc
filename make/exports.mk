# The flame graph's page, and the programs that read each export in the tests.

PAGE_FILES := $(wildcard ui/report/profile/flamegraph/*)
$(BUILD)/obj/ui/report/profile/page.o: $(PAGE_FILES)

# Some builds of Node.js bring their own npm, and conflict with Debian's.
BROWSER_PACKAGES := chromium chromium-driver python3-selenium fonts-dejavu-core \
	$(if $(shell command -v npm),,npm)
PACKAGES_check += golang-go $(BROWSER_PACKAGES)
PACKAGES_bench += python3-pytest $(BROWSER_PACKAGES)
PACKAGES_lint += node-typescript

SPEEDSCOPE_VERSION := 1.25.0
SPEEDSCOPE_SHA256 := 2831f1e0d26df914b477e522d78b8485511495a6af81a0b88158f8b48f9e0d03
# The engine of Chromium's Performance panel, and a package that it imports.
TRACE_ENGINE_VERSION := 0.0.65
TRACE_ENGINE_SHA256 := bd819996886a9887ff9d8944f6b304b0909a0db997089a32cc31e2e49a8019fe
THIRD_PARTY_WEB_VERSION := 0.30.0
THIRD_PARTY_WEB_SHA256 := 1ad015c9187d88d6adfe0ab7d5b9febefa7a093b776bdf97d43ba138f4179041
# The sanitized builds inherit these, and so share the downloads.
SPEEDSCOPE_DIR := $(or $(SPEEDSCOPE_DIR),$(abspath $(BUILD))/speedscope)
TRACE_ENGINE_DIR := $(or $(TRACE_ENGINE_DIR),$(abspath $(BUILD))/trace-engine)
export SPEEDSCOPE_DIR TRACE_ENGINE_DIR
SPEEDSCOPE_PACKAGE := $(SPEEDSCOPE_DIR)/speedscope-$(SPEEDSCOPE_VERSION).tgz
TRACE_ENGINE_PACKAGE := $(TRACE_ENGINE_DIR)/paulirish-trace_engine-$(TRACE_ENGINE_VERSION).tgz
THIRD_PARTY_WEB_PACKAGE := \
	$(TRACE_ENGINE_DIR)/node_modules/third-party-web/third-party-web-$(THIRD_PARTY_WEB_VERSION).tgz

.PHONY: speedscope trace-engine lint-page

check bench: speedscope
bench: $(BUILD)/tests/tools/made_up_profile
check: trace-engine
speedscope: $(SPEEDSCOPE_PACKAGE)
trace-engine: $(TRACE_ENGINE_PACKAGE) $(THIRD_PARTY_WEB_PACKAGE)

# Fetches the package $1 with the checksum $2, and unpacks it with tar's arguments $3. Nothing is
# installed, and none of its install scripts runs.
define unpack_from_npm
	@mkdir -p $(@D)
	cd $(@D) && npm pack --loglevel=error --no-update-notifier $1 >/dev/null
	echo '$2  $@' | sha256sum --check --quiet
	tar -xzf $@ -C $(@D) --no-same-owner $3
endef

$(SPEEDSCOPE_PACKAGE): | $(AFTER_DEPS)
	$(call unpack_from_npm,speedscope@$(SPEEDSCOPE_VERSION),$(SPEEDSCOPE_SHA256),--strip-components=3 package/dist/release)

$(TRACE_ENGINE_PACKAGE): | $(AFTER_DEPS)
	$(call unpack_from_npm,@paulirish/trace_engine@$(TRACE_ENGINE_VERSION),$(TRACE_ENGINE_SHA256),--strip-components=1)

$(THIRD_PARTY_WEB_PACKAGE): | $(AFTER_DEPS)
	$(call unpack_from_npm,third-party-web@$(THIRD_PARTY_WEB_VERSION),$(THIRD_PARTY_WEB_SHA256),--strip-components=1)

lint: lint-page
lint-page: | $(AFTER_DEPS)
	tsc --allowJs --checkJs --noEmit --strict --noUnusedLocals --noUnusedParameters \
		--noImplicitReturns --target es2021 --typeRoots $(BUILD)/no-types \
		$(filter %.js,$(PAGE_FILES))
