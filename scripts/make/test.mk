# make test       installs what is missing, then runs the unit, simulator and black-box tests
# make e2e        the black-box tests alone, on VARIANT's programs; PYTEST_FLAGS='-k reload' picks

# Debian's own, which sees the python3-* packages whatever else is on the PATH.
PYTHON ?= /usr/bin/python3
CPUS = $(shell nproc)
# For a sub-make, unless the caller has chosen.
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(CPUS))
# Most black-box tests spend their time waiting.
TEST_JOBS ?= $(shell echo $$(($(CPUS) < 6 ? 3 * $(CPUS) : 16)))

.PHONY: test e2e
test:
	@scripts/dependencies test
	@$(MAKE) -s $(PARALLEL) all
	@$(MAKE) -s $(PARALLEL) --output-sync unit
	@$(MAKE) -s $(PARALLEL) sim
	@$(MAKE) e2e

e2e: all
	cd tests && BONSAI_BUILD=$(abspath $(OUT)) $(PYTHON) -m pytest -q -n $(TEST_JOBS) $(PYTEST_FLAGS)
