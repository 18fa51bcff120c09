.PHONY: demo
demo:
	@scripts/dependencies build
	@$(MAKE) -s $(PARALLEL) all
	@scripts/demo.sh $(OUT)/bonsai conf/demo.yaml
