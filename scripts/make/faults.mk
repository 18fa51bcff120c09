# make faults                      fails each allocation and each system call site in turn
# make faults FAULTS_FLAGS=--all   the long form; tests/faults/sweep.py --help has the others
# make faults-vm                   the same for the machine's and the cgroups' sites, in QEMU
#
# The test build has a folder of its own, and the same sources.

INJECTING = -s $(PARALLEL) BUILD=$(BUILD)/faults INJECTED=1 SYMBOLS=1

.PHONY: faults faults-vm faults-build run-faults
faults: $(if $(filter guest,$(FAULTS_FLAGS)),$(BUILD)/vm/linux-6.12/vmlinuz)
	@$(MAKE) $(INJECTING) run-faults

faults-vm:
	@$(MAKE) faults FAULTS_FLAGS='--on guest --depth 1 $(FAULTS_FLAGS)'

# One of its tests has bonsai crash.
test-vm: faults-build
faults-build:
	@$(MAKE) $(INJECTING) all

ifdef INJECTED
# Unoptimized, so that each call in the source is one call in the program.
override CFLAGS += -O0 -g -fno-lto -fno-pie -no-pie -fno-omit-frame-pointer \
                   -iquote tests/faults/include
WRAPPED := clock_gettime $(shell sed -n 's/^[A-Z_]*(\(.*\))$$/\1/p' tests/faults/calls.def)
$(PROGRAMS): $(OBJ)/tests/faults/inject.o
$(PROGRAMS): LDFLAGS += $(WRAPPED:%=-Wl,--wrap=%)

run-faults: export BONSAI_BUILD := $(abspath $(OUT))
run-faults: all
	$(if $(FAULTS_FLAGS),,cd tests && $(PYTHON) -m pytest -q -n $(TEST_JOBS) faults)
	PYTHONPATH=tests:tests/e2e:tests/vm $(PYTHON) tests/faults/sweep.py $(FAULTS_FLAGS)
endif
