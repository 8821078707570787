package report

import "github.com/fwdbench/fwdbench/harness/result"

func (p *page) addChurn([]result.Row) {}
