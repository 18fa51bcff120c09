# docs/keys.md, conf/bonsai.schema.json and the keys in bonsai.yaml(5) are made from the table in
# init/config/keys.c.

GENERATOR := $(BUILD)/generate

$(GENERATOR): scripts/generate.c init/config/keys.c init/base/buffer.c init/base/json.c \
              init/config/keys.h init/config/document.h include/config/spec.h
	@mkdir -p $(@D)
	@$(CC) $(LANGUAGE) $(WARNINGS) -DKEYS_WITH_HELP -o $@ $(filter %.c,$^)

MAN_PAGE := docs/man/bonsai.yaml.5
PRINT_MAN_PAGE = { sed '/^\.\\" BEGIN/q' $(MAN_PAGE) && $(GENERATOR) man && \
                   sed -n '/^\.\\" END/,$$p' $(MAN_PAGE); }

.PHONY: generated check-generated
generated: $(GENERATOR)
	$(GENERATOR) keys > docs/keys.md
	$(GENERATOR) schema > conf/bonsai.schema.json
	$(PRINT_MAN_PAGE) > $(BUILD)/page && mv $(BUILD)/page $(MAN_PAGE)

check-generated: $(GENERATOR)
	@$(GENERATOR) keys | diff -u docs/keys.md - && \
	    $(GENERATOR) schema | diff -u conf/bonsai.schema.json - && \
	    $(PRINT_MAN_PAGE) | diff -u $(MAN_PAGE) - || \
	    { echo "Stale: run make generated" >&2; exit 1; }

# This test makes each allocation fail in turn.
$(OUT)/unit/test_config_memory: LDFLAGS += $(foreach name,calloc realloc arena_allocate \
    arena_array arena_copy arena_text arena_string,-Wl,--wrap=$(name))
