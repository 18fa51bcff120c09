# make lint       every check below; each is also a target of its own
# make format     rewrites the C sources as lint-format wants them

LINTED = $(shell find .ci conf include init scripts tests -type f -not -path '*/__pycache__/*')
C_FILES = $(filter %.c %.h,$(LINTED))
scripts_for = $(sort $(filter %.$(1),$(LINTED)) $(shell awk 'FNR == 1 && /^\#!.*$(2)/ \
                  { print FILENAME } { nextfile }' $(LINTED)))
SHELL_FILES = $(call scripts_for,sh,[\/ ](ba)?sh$$)
PYTHON_FILES = $(call scripts_for,py,python)
LINTS := lint-format lint-shell lint-python lint-rooms lint-warnings lint-tidy

.PHONY: lint format $(LINTS)
lint:
	@scripts/dependencies lint
	@$(MAKE) -s $(PARALLEL) --keep-going --output-sync $(LINTS) check-generated

format:
	clang-format -i $(C_FILES)

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

lint-tidy:
	@printf '%s\n' $(filter %.c,$(C_FILES)) | xargs -P $(CPUS) -I FILE \
	    clang-tidy --quiet FILE -- $(LANGUAGE) -fno-caret-diagnostics

lint-shell:
	@shellcheck $(SHELL_FILES)

lint-python:
	@$(PYTHON) -m flake8 $(PYTHON_FILES)
	@$(PYTHON) -m mypy $(filter-out tests/%,$(PYTHON_FILES))

# In a folder of its own, so that no object built earlier can hide a warning.
lint-warnings:
	@for variant in release glibc sanitize; do \
	    $(MAKE) BUILD=$(BUILD)/strict VARIANT=$$variant WERROR=1 all >/dev/null || exit; \
	done

lint-rooms: lint-warnings
	@$(PYTHON) scripts/check_rooms.py $(BUILD)/strict/obj/glibc
