package cluster

import (
	"log"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheStandardLoggerIsLeftAsItWas(t *testing.T) {
	require.IsType(t, os.Stderr, log.Writer())
	require.Equal(t, log.LstdFlags, log.Flags())
}
