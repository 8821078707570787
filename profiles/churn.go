package profiles

import (
	"fmt"
	"strconv"
	"strings"
)

// Churn says how routes change under traffic.
type Churn struct {
	Share   RouteShare `json:"share"`   // of each family
	Rate    int        `json:"rate"`    // withdrawals and announcements a second
	Timeout int        `json:"timeout"` // seconds after the last update, by which all must have taken effect
}

func defaultChurn() Churn { return Churn{Share: 1, Rate: 1000, Timeout: 10} }

func churnSchema(c *Churn) map[string]setter {
	return map[string]setter{
		"churn.share":   single(&c.Share, shareOfRoutes),
		"churn.rate":    single(&c.Rate, between(1, 1_000_000)),
		"churn.timeout": single(&c.Timeout, between(1, 3600)),
	}
}

// A RouteShare is a part of a table in percent. As text it reads "1%".
type RouteShare float64

// MarshalText implements [encoding.TextMarshaler].
func (s RouteShare) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%v%%", float64(s)), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *RouteShare) UnmarshalText(text []byte) (err error) {
	*s, err = shareOfRoutes(string(text))
	return err
}

// shareOfRoutes insists on the percent sign: 0.5 could mean a half, or a 200th.
func shareOfRoutes(s string) (RouteShare, error) {
	number, marked := strings.CutSuffix(strings.TrimSpace(s), "%")
	share, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if !marked || err != nil || !(share > 0 && share < 100) {
		return 0, fmt.Errorf("%q will not do; give a percentage above 0%% and below 100%%, as in 1%%", s)
	}
	return RouteShare(share), nil
}
