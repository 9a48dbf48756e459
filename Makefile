# `make` builds build/kfarm and installs nothing. README.md describes the other targets.

# SANITIZE=1 builds the same things under ASan and UBSan, in a folder of their own.
BUILD ?= $(if $(SANITIZE),build/sanitize,build)
PYTHON ?= /usr/bin/python3
PREFIX ?= /usr/local
# For the manual, the suites, the configs and their schemas.
DATADIR ?= $(PREFIX)/share/kfarm
VERSION := $(shell sed -n 's/.*KFARM_VERSION "\(.*\)"/\1/p' common/net/protocol.h)

LIBRARIES := libzmq libsodium gnutls yaml-0.1 libcurl sqlite3 jansson libmicrohttpd libelf zlib libzstd liblz4
# The dashboard's libraries, which go into the binary: Chart.js 3 and jsdiff. Not every distribution has them;
# without one, the dashboard says so where its charts or its comparisons of text would be.
NO_JS := $(BUILD)/absent.js
CHART_JS ?= $(or $(wildcard /usr/share/javascript/chart.js/chart.min.js),$(NO_JS))
DIFF_JS ?= $(or $(wildcard /usr/share/nodejs/diff/dist/diff.js),$(NO_JS))
CFLAGS ?= $(if $(SANITIZE),-O1 -g1,-O2 -g1)
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla $(if $(WERROR),-Werror)
SANITIZERS := $(if $(SANITIZE),-fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all)
# Fills and the simulator promise the same bits on every host, so the compiler may not fuse a*b+c.
LANGUAGE := -std=c11 -D_GNU_SOURCE -I. -pthread -ffp-contract=off $(shell pkg-config --cflags $(LIBRARIES) 2>/dev/null)
LANGUAGE += -DCHART_JS='"$(CHART_JS)"' -DDIFF_JS='"$(DIFF_JS)"'
LIBS := -Wl,--as-needed $(shell pkg-config --libs $(LIBRARIES) 2>/dev/null) -lstdc++ -ldl -lm -pthread

SOURCES := $(sort $(shell find common compiler agent results plan coordinator workflows cli -name '*.c' 2>/dev/null))
PRELOAD := $(BUILD)/libkfarm-preload.so
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)

# Each test_*.c is a cmocka program and each bench/*.c a benchmark. Other C files under tests/ support both,
# but for those in tests/e2e, which pytest builds.
TEST_SOURCES := $(sort $(shell find tests -name '*.c' ! -path 'tests/e2e/*'))
UNIT_SOURCES := $(sort $(shell find tests -name 'test_*.c'))
UNITS := $(UNIT_SOURCES:%.c=$(BUILD)/%)
SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(filter-out $(UNIT_SOURCES),$(TEST_SOURCES)))
BENCH_SOURCES := $(wildcard bench/*.c)
BENCHES := $(BENCH_SOURCES:%.c=$(BUILD)/%)

.PHONY: all units benches demo test install dist deb bundle lint format clean libraries
all: $(BUILD)/kfarm $(PRELOAD)
units: $(UNITS)
benches: $(BENCHES)

libraries:
	@pkg-config --print-errors --exists $(LIBRARIES) || \
	    { echo 'Libraries are missing; scripts/packages build installs them.' >&2; exit 1; }

# ccache's depend mode would not notice that an embedded file has changed.
$(BUILD)/%.o: %.c | libraries
	@mkdir -p $(@D)
	@echo "cc $<"
	@$(if $(findstring EMBED_FILE,$(file <$<)),CCACHE_DISABLE=1) \
	    $(CC) $(LANGUAGE) $(WARNINGS) $(SANITIZERS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@
	@sed -n 's|^ *EMBED_FILE(.*"\(.*\)").*|$@: \1\n\1:|p' $< >> $(@:.o=.d)

$(BUILD)/results/dashboard/assets.o: $(wildcard results/dashboard/web/*) $(CHART_JS) $(DIFF_JS)

$(NO_JS):
	@echo 'Chart.js 3 or jsdiff is missing, so the dashboard will lack charts or diffs; see docs/reference/installing.md.' >&2
	@mkdir -p $(@D) && echo > $@

$(BUILD)/libcurl-unversioned.so: scripts/unversioned | libraries
	@mkdir -p $(@D) && CC='$(CC)' $< "$$(pkg-config --variable=libdir libcurl)/libcurl.so" $@

$(BUILD)/libkfarm.a: $(filter-out %/cli/main.o,$(OBJECTS))
	@rm -f $@ && $(AR) qcsTP $@ $^

$(BUILD)/libsupport.a: $(SUPPORT)
	@rm -f $@ && $(AR) qcsTP $@ $^

$(BUILD)/kfarm: $(BUILD)/cli/main.o $(BUILD)/libkfarm.a $(BUILD)/libcurl-unversioned.so
	@echo "ld $@"
	@$(CC) $(SANITIZERS) $(LDFLAGS) $^ -o $@ $(filter-out -lcurl,$(LIBS)) -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/../lib/kfarm'

# It goes into other people's programs, so it has no sanitizer and needs only libc. Its dlsym must end in a tail call.
$(PRELOAD): $(wildcard preload/*.[ch])
	@mkdir -p $(@D)
	@echo "cc $@"
	@$(CC) -std=c11 -D_GNU_SOURCE -I. $(WARNINGS) $(CPPFLAGS) -g1 -O2 -foptimize-sibling-calls -fPIC -fvisibility=hidden \
	    -shared -pthread $(filter %.c,$^) -o $@ -Wl,-Bsymbolic,-z,defs,--as-needed -ldl

$(UNITS) $(BENCHES): %: %.o $(BUILD)/libsupport.a $(BUILD)/libkfarm.a
	@echo "ld $@"
	@$(CC) $(SANITIZERS) $(LDFLAGS) $^ -o $@ $(LIBS) -lcmocka

# tests/fuzz/run builds this, with clang.
$(BUILD)/fuzzer: $(BUILD)/libsupport.a $(BUILD)/libkfarm.a
	@$(CC) $(SANITIZERS) -fsanitize=fuzzer $(LDFLAGS) $^ -o $@ $(LIBS)

# The sub-makes read pkg-config anew, after the packages are there.
JOBS = $(if $(findstring -j,$(MAKEFLAGS)),,-j$(shell nproc))

demo:
	@scripts/packages build front-end
	@$(MAKE) --no-print-directory -s $(JOBS) all
	$(BUILD)/kfarm run suites/demo/demo.yaml
	@echo "See it in a browser: run $(BUILD)/kfarm serve, and open the address that it prints"

test:
	@scripts/packages build test
	@$(MAKE) --no-print-directory -s $(JOBS) all
	@$(MAKE) --no-print-directory -s $(JOBS) SANITIZE=1 all units
	@PYTHON=$(PYTHON) tests/run $(UNIT_SOURCES:%.c=build/sanitize/%)

install: $(BUILD)/kfarm $(PRELOAD)
	@scripts/install $< "$(DESTDIR)" "$(PREFIX)" "$(DATADIR)"

dist:
	@git diff --quiet HEAD || echo 'Uncommitted changes are left out.' >&2
	@mkdir -p $(BUILD)
	git archive --prefix=kfarm-$(VERSION)/ -o $(BUILD)/kfarm-$(VERSION).tar.gz HEAD

deb: $(BUILD)/kfarm $(PRELOAD)
	@scripts/deb $< $(BUILD)

bundle: $(BUILD)/kfarm $(PRELOAD)
	@scripts/bundle $< $(BUILD)

# `make lint FILES="a.c b.c"` checks only those.
FILES ?= $(shell find common compiler agent results plan coordinator workflows cli preload tests bench -name '*.[ch]' 2>/dev/null)

lint:
	clang-format --dry-run --Werror $(FILES)
	@printf '%s\n' $(filter %.c,$(FILES)) | xargs -P $(shell nproc) -I{} \
	    clang-tidy --quiet {} -- $(LANGUAGE) $(WARNINGS) -Werror -fno-caret-diagnostics \
	    -Xclang -analyzer-config -Xclang max-nodes=20000

format:
	@clang-format -i $(FILES)

clean:
	rm -rf build

-include $(patsubst %.c,$(BUILD)/%.d,$(SOURCES) $(TEST_SOURCES) $(BENCH_SOURCES))
