# make startup-order    rewrites the list of functions that scripts/make/layout.ld keeps together

.PHONY: startup-order
startup-order:
	@$(MAKE) -s $(PARALLEL) BUILD=$(BUILD)/symbols SYMBOLS=1 $(BUILD)/symbols/bonsai
	unshare --map-root-user --pid --fork --mount-proc --net --kill-child \
	    $(PYTHON) scripts/startup_order.py $(BUILD)/symbols/bonsai >$(BUILD)/startup.ld
	mv $(BUILD)/startup.ld scripts/make/startup.ld
