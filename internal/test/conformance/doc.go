// Package conformance holds the tests that keep the stand-ins honest. Each runs
// against a stand-in always, and against the makers' simulator when
// TIERLOOP_ARDUPILOT_BIN or TIERLOOP_INAV_BIN names it.
package conformance
