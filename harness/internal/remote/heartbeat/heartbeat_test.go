package heartbeat

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestQuietWriterAndSlowReaderLoseNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		far, near := io.Pipe()
		w, r := NewWriter(near, time.Second), NewReader(far, time.Minute)
		go func() {
			defer w.Close()
			time.Sleep(time.Hour)
			_, _ = io.WriteString(w, "late") // the reader would miss it
		}()
		time.Sleep(2 * time.Hour)
		if got, err := io.ReadAll(r); string(got) != "late" || err != nil {
			t.Errorf("read %q, %v", got, err)
		}
	})
}

func TestSilenceEndsTheStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		far, near := io.Pipe()
		defer near.Close()
		if _, err := io.ReadAll(NewReader(far, time.Minute)); err == nil || !strings.Contains(err.Error(), "no heartbeat for 1m") {
			t.Errorf("got %v", err)
		}
	})
}
