ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -include config.h -I$(srcdir) -DSOURCE_DIR='"$(abs_srcdir)"' \
	$(REQUIRED_CFLAGS) $(OPTIONAL_CFLAGS) $(CUNIT_CFLAGS)
AM_CFLAGS = -std=c11 -pthread -fvisibility=hidden -Wall -Wextra -Wshadow -Wvla -Wformat=2 \
	-Wstrict-prototypes -Wmissing-prototypes -Wno-unused-parameter \
	-Wno-missing-field-initializers $(WERROR)

# Everything but the command line. The program and the tests link it statically.
noinst_LTLIBRARIES = libcore.la
libcore_la_SOURCES = engine/fields/rows.h
libcore_la_LIBADD = $(REQUIRED_LIBS) $(OPTIONAL_LIBS)

bin_PROGRAMS = minimr
minimr_SOURCES =
minimr_LDADD = libcore.la
minimr_LDFLAGS = $(WHOLE_CORE)

check_PROGRAMS = tests/unit-tests
tests_unit_tests_SOURCES =
tests_unit_tests_LDADD = libcore.la $(CUNIT_LIBS)
tests_unit_tests_LDFLAGS = $(WHOLE_CORE)

TESTS = tests/unit-tests
TEST_EXTENSIONS = .sh
SH_LOG_COMPILER = bash
AM_TESTS_ENVIRONMENT = export BUILD_DIR='$(abs_builddir)';

EXTRA_DIST = $(filter %.sh,$(TESTS)) tests/cli/lib.sh LICENSE README.md dev conf docs
CLEANFILES =

include mk/core.am
include mk/fuzz.am
include mk/hadoop.am
include mk/db.am
include mk/fields.am
include mk/rowjobs.am
include mk/bench.am
include mk/streaming.am
include mk/api.am
include mk/mainframe.am
include mk/faults.am
include mk/schema.am
