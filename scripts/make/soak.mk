# make soak                             100,000 restarts, a million orphans and 10 GB of lines
# make soak SOAK_FLAGS='--percent 5'    the short form; tests/soak/soak.py --help has the others

# Static, so that a restart costs little besides what bonsai does.
$(OUT)/soak/%: tests/soak/%.c tests/soak/tally.h
	@mkdir -p $(@D)
	@$(CC) $(LANGUAGE) $(WARNINGS) -O2 -static $< -o $@

.PHONY: soak
soak: all $(OUT)/soak/load $(OUT)/soak/reader
	BONSAI_BUILD=$(abspath $(OUT)) PYTHONPATH=tests:tests/e2e $(PYTHON) tests/soak/soak.py $(SOAK_FLAGS)
