package conformance

import (
	"testing"

	"tierloop/internal/test/testenv"
)

func TestMain(m *testing.M) { testenv.OwnNetwork(m) }
