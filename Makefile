# `make help` lists the targets. Each installs the Debian or Ubuntu packages it lacks; SETUP=true turns that off.
PREFIX ?= /usr/local
DESTDIR ?=
# polkit before 126 reads only this folder. Under any other prefix, the policy stays beside the command.
POLKIT_ACTIONS ?= $(if $(filter /usr/local /usr/local/,$(PREFIX)),/usr,$(PREFIX))/share/polkit-1/actions
SETUP ?= scripts/setup.sh
# Passed to every debug build, so that they share one build folder.
SWIFT_FLAGS ?=
# Passed to `swift test`, such as --filter VaultTests.
TEST_FLAGS ?=
BENCH_FLAGS ?=
FUZZ_SECONDS ?= 15
SOAK_KILLS ?= 10000
POWER_CUTS ?= 1000
# Many tests start daemons, so only so many run at once.
TEST_WIDTH ?= $(shell echo $$((2 * $$(nproc))))

# With the Swift runtime linked in, the command starts faster and runs where Swift is not installed.
# The default linker would warn of a call in Foundation that the command never makes.
RELEASE := swift build --scratch-path .build/static -c release --static-swift-stdlib --disable-local-rpath -Xswiftc -use-ld=lld
BIN := .build/static/release
ASAN := --scratch-path .build/asan --sanitize=address -Xswiftc -use-ld=lld
# Unoptimized code gets through too few inputs. Given as two --sanitize options, only one sanitizer takes effect.
FUZZ := --scratch-path .build/fuzz -c release -Xswiftc -sanitize=fuzzer,address -Xswiftc -enable-testing
TEST := SWT_EXPERIMENTAL_MAXIMUM_PARALLELIZATION_WIDTH=$(TEST_WIDTH) swift test --skip-build --disable-xctest
SWIFT_SOURCES := Package.swift Sources Plugins Benchmarks Tests Examples Fuzz scripts

.PHONY: build test upgrades demo bench soak power-cuts soak-refresh soak-fleet fuzz asan lint format docs install uninstall dist clean help
.PHONY: test-products release-products
.NOTPARALLEL:

build: ## Build the keyberth command, as .build/static/release/keyberth
	@$(SETUP) release
	$(RELEASE) --product keyberth

test: test-products ## Run the tests
	$(TEST) $(SWIFT_FLAGS) --skip UpgradeTests $(TEST_FLAGS)

upgrades: test-products ## Build release 1.0.0, and test this one on its stores and beside it
	@$(SETUP) upgrades
	@scripts/setup-release.sh
	$(TEST) $(SWIFT_FLAGS) --filter UpgradeTests

demo: ## Take a session and a snapshot through each backend, then run the quick benchmark
	@$(SETUP) demo
	@$(MAKE) --no-print-directory release-products
	@scripts/demo.sh $(BIN)/keyberth
	@$(BIN)/keyberth-bench --quick

bench: ## Run the whole benchmark, and write .build/benchmark.html and .build/benchmark.json
	@$(SETUP) bench
	@$(MAKE) --no-print-directory release-products
	@# Not echoed, because the flags may hold a password.
	@$(BIN)/keyberth-bench --html .build/benchmark.html --json .build/benchmark.json $(BENCH_FLAGS)

soak: test-products ## Kill writers SOAK_KILLS times, spread over the backends
	KEYBERTH_SOAK_KILLS=$(SOAK_KILLS) $(TEST) $(SWIFT_FLAGS) --filter VaultTests.SoakTests

power-cuts: test-products ## As root, cut the power to writers POWER_CUTS times on each of ext4 and XFS
	KEYBERTH_POWER_CUTS=$(POWER_CUTS) $(TEST) $(SWIFT_FLAGS) --filter VaultTests.PowerCutTests

soak-refresh: test-products ## Signal, pause and cut off refreshing commands 300 times, on the vault and PostgreSQL
	KEYBERTH_SOAK_DISTURBANCES=300 $(TEST) $(SWIFT_FLAGS) --filter RefreshSoakTests

soak-fleet: build ## Load two replicas of Examples/Shop while one is killed, PostgreSQL crashes and the key changes
	@$(SETUP) load
	swift build --package-path Examples/Shop -c release
	python3 -B Examples/Shop/Checks/under_load.py Examples/Shop/.build/release/shop $(BIN)/keyberth

fuzz: ## Fuzz each parser for FUZZ_SECONDS, or only those in FUZZ_TARGETS
	@$(SETUP) build
	swift build $(FUZZ) --target KeyberthCommand
	swift build $(FUZZ) --target KeyberthServer
	scripts/fuzz.sh .build/fuzz/release $(FUZZ_SECONDS) $(FUZZ_TARGETS)

# This looks for bad accesses to memory. Leak detection is off, and the limit on core files is left as it is.
# The benchmark loads SQLCipher with RTLD_DEEPBIND, which the sanitizer refuses.
asan: ## Run the tests under AddressSanitizer
	@$(SETUP) test
	@scripts/setup-oauth-servers.sh
	@scripts/setup-clients.sh
	swift build $(ASAN) --build-tests --disable-xctest
	ASAN_OPTIONS=detect_leaks=0:disable_coredump=0 $(TEST) $(ASAN) --skip BenchmarkTests --skip UpgradeTests $(TEST_FLAGS)

lint: ## Check the formatting, and that declarations have explicit types
	swift format lint --strict --parallel --recursive $(SWIFT_SOURCES)
	scripts/check-explicit-types.py

format: ## Format all Swift code
	swift format --in-place --parallel --recursive $(SWIFT_SOURCES)

docs: ## Build the API reference into .build/docs, and check that all public API is documented
	@$(SETUP) check
	swift build $(SWIFT_FLAGS)
	scripts/docs.sh .build/debug .build/docs

install: ## Install the command, its completions, man page and polkit policy under DESTDIR and PREFIX
	@# Root often has no Swift on its path, so `make && sudo make install` uses what is built.
	@if command -v swift >/dev/null || [ ! -x $(BIN)/keyberth ]; then $(MAKE) --no-print-directory build; fi
	scripts/install.sh $(BIN)/keyberth "$(DESTDIR)$(PREFIX)" "$(DESTDIR)$(POLKIT_ACTIONS)"

uninstall: ## Remove what install put there
	scripts/install.sh --remove "$(DESTDIR)$(PREFIX)" "$(DESTDIR)$(POLKIT_ACTIONS)"

dist: build ## Build a .deb in dist/ that needs no Swift
	@$(SETUP) dist
	scripts/dist.sh $(BIN)/keyberth dist

clean: ## Remove everything built
	rm -rf .build dist Examples/*/.build

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1\t\2/p' Makefile | expand -t 14

# This builds keyberth, keyberth-bench and the worker too, which the tests run.
test-products:
	@$(SETUP) test
	@scripts/setup-oauth-servers.sh
	@scripts/setup-clients.sh
	swift build --build-tests --disable-xctest $(SWIFT_FLAGS)

release-products: build
	$(RELEASE) --product keyberth-bench
