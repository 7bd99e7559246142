# docs/install.md describes these targets. The work is done in scripts/.

PORT ?= 6379
PREFIX ?= /usr/local
SECONDS ?= 600

# Paths reach the scripts through the environment, unexpanded, so they may hold any character.
override URLS := $(value URLS)
export URLS PORT PREFIX DESTDIR SERVERS ENGINE

.PHONY: build demo run test test-valgrind test-clients test-packages test-image lint install package \
	bench bench-core fuzz

build demo run test test-valgrind test-clients test-packages test-image lint install package bench-core:
	@scripts/$@.sh

bench:
	@scripts/bench.sh $(BENCH_ARGS)

fuzz:
	@scripts/fuzz.sh $(SECONDS)
