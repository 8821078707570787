// Package otg drives a traffic generator by the HTTP API of the Open Traffic
// Generator standard, https://otg.dev, from version 1.0 on.
package otg

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

const (
	// patience is for one request. A chassis may take minutes to hand over its ports.
	patience  = 5 * time.Minute
	maxAnswer = 1 << 20
)

// A Client talks to one generator, and takes it for its own.
type Client struct {
	url  string
	http *http.Client
	warn func(string)
}

// New returns a client for the API at url. An insecure one takes any certificate.
// Warn gets the generator's warnings.
func New(url string, insecure bool, warn func(string)) *Client {
	return &Client{url: strings.TrimSuffix(url, "/"), warn: warn, http: &http.Client{
		// Requests go to that host alone: by no proxy, and after no redirect.
		Transport:     &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: insecure}, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Timeout:       patience,
	}}
}

// URL is where the generator is.
func (c *Client) URL() string { return c.url }

// Claim replaces the generator's configuration with one of these ports alone.
func (c *Client) Claim(ctx context.Context, tx, rx string) error {
	return c.order(ctx, "/config", object{"ports": ports(tx, rx)})
}

// Release leaves the generator without a configuration.
func (c *Client) Release(ctx context.Context) error { return c.order(ctx, "/config", object{}) }

// order makes a request that is answered with warnings at most.
func (c *Client) order(ctx context.Context, path string, request object) error {
	var answer struct{ Warnings []string }
	err := c.post(ctx, path, request, &answer)
	for _, warning := range answer.Warnings {
		c.warn("the generator warns: " + warning)
	}
	return err
}

func (c *Client) post(ctx context.Context, path string, request object, answer any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	post.Header.Set("Content-Type", "application/json")
	response, err := c.http.Do(post)
	if errors.As(err, new(*tls.CertificateVerificationError)) {
		return fmt.Errorf("%w; if the generator signs its own certificate, give the lab's tester otg_insecure: true", err)
	} else if err != nil {
		return fmt.Errorf("reaching the generator: %w", err)
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(io.LimitReader(response.Body, maxAnswer)); err != nil {
		return fmt.Errorf("reading the generator's answer to %s: %w", path, err)
	}

	if response.StatusCode != http.StatusOK {
		var refusal struct{ Errors []string }
		if json.Unmarshal(body, &refusal) != nil || len(refusal.Errors) == 0 {
			return fmt.Errorf("%s%s answers %s; is that an Open Traffic Generator?", c.url, path, response.Status)
		}
		return fmt.Errorf("the generator refused %s: %s", path, strings.Join(refusal.Errors, "; "))
	}
	if err := json.Unmarshal(body, answer); err != nil {
		return fmt.Errorf("%s%s does not answer as an Open Traffic Generator: %w", c.url, path, err)
	}
	return nil
}
