# This unit test makes allocations fail, those inside libseccomp and libcap too.

$(OUT)/unit/test_confinement: private LIBRARIES := -lyaml -l:libseccomp.a -l:libcap.a \
    $(foreach name,malloc calloc realloc strdup,-Wl,--wrap=$(name))
