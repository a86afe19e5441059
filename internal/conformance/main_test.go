package conformance

import (
	"testing"

	"tierloop/internal/testenv"
)

func TestMain(m *testing.M) { testenv.OwnNetwork(m) }
