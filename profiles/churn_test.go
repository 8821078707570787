package profiles_test

import (
	"strings"
	"testing"

	"github.com/fwdbench/fwdbench/profiles"
)

func TestChurnShare(t *testing.T) {
	if p, err := profiles.Load("churn", "churn.share=0.25 %"); err != nil || p.Churn.Share != 0.25 {
		t.Errorf("got %+v, %v", p, err)
	}
	for _, share := range []string{"0.5", "0%", "100%", "-1%", "NaN%", "some"} {
		if _, err := profiles.Load("churn", "churn.share="+share); err == nil || !strings.Contains(err.Error(), "as in 1%") {
			t.Errorf("%s: got %v", share, err)
		}
	}
}
