# Reports from directories of profiles: `make reports/web.svg` reads profiles/web/.
# Include this file in your Makefile. A report is rebuilt when a profile changes, comes or goes.

PROFCONV ?= profconv
PROFCONV_FLAGS ?=

define convert-profiles
@mkdir -p $(@D)
$(PROFCONV) $< $(PROFCONV_FLAGS) -o $@ --depfile $@.d
endef

reports/%.svg: profiles/% ; $(convert-profiles)
reports/%.html: profiles/% ; $(convert-profiles)
reports/%.pb.gz: profiles/% ; $(convert-profiles)
reports/%.folded: profiles/% ; $(convert-profiles)
reports/%.callgrind: profiles/% ; $(convert-profiles)

-include $(wildcard reports/*.d)
