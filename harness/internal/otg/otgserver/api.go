package main

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"

	"github.com/open-traffic-generator/snappi/gosnappi"
	"github.com/open-traffic-generator/snappi/gosnappi/httpapi/controllers"
	"github.com/open-traffic-generator/snappi/gosnappi/httpapi/interfaces"
)

type generator struct {
	mu   sync.Mutex
	flow *flow // nil if the configuration has none
}

// Each part of the API embeds its interface for the calls that fwdbench never makes.
type (
	configAPI struct {
		interfaces.ConfigurationHandler
		*generator
	}
	controlAPI struct {
		interfaces.ControlHandler
		*generator
	}
	monitorAPI struct {
		interfaces.MonitorHandler
		*generator
	}
)

func (a configAPI) GetController() interfaces.ConfigurationController {
	return controllers.NewHttpConfigurationController(a)
}

func (a controlAPI) GetController() interfaces.ControlController {
	return controllers.NewHttpControlController(a)
}

func (a monitorAPI) GetController() interfaces.MonitorController {
	return controllers.NewHttpMonitorController(a)
}

func (a configAPI) SetConfig(config gosnappi.Config, _ *http.Request) (_ gosnappi.SetConfigResponse, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.flow != nil {
		a.flow.close()
		a.flow = nil
	}
	ports := map[string]*net.Interface{}
	for _, port := range config.Ports().Items() {
		if ports[port.Name()], err = net.InterfaceByName(port.Location()); err != nil {
			return nil, fmt.Errorf("no port is at %s", port.Location())
		}
	}
	switch flows := config.Flows().Items(); len(flows) {
	case 0:
	case 1:
		a.flow, err = newFlow(flows[0], ports)
	default:
		err = errors.New("one flow is all that this generator can do")
	}
	return gosnappi.NewSetConfigResponse().SetWarning(gosnappi.NewWarning()), err
}

func (a controlAPI) SetControlState(state gosnappi.ControlState, _ *http.Request) (gosnappi.SetControlStateResponse, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.flow == nil || state.Choice() != gosnappi.ControlStateChoice.TRAFFIC {
		return nil, errors.New("there is no flow to control")
	}
	if state.Traffic().FlowTransmit().State() == gosnappi.StateTrafficFlowTransmitState.START {
		a.flow.start()
	} else {
		a.flow.stop()
	}
	return gosnappi.NewSetControlStateResponse().SetWarning(gosnappi.NewWarning()), nil
}

func (a monitorAPI) GetMetrics(request gosnappi.MetricsRequest, _ *http.Request) (gosnappi.GetMetricsResponse, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.flow == nil || request.Choice() != gosnappi.MetricsRequestChoice.FLOW {
		return nil, errors.New("there is no flow to count")
	}
	sent, received := a.flow.counts()
	state := gosnappi.FlowMetricTransmit.STOPPED
	if a.flow.sending.Load() {
		state = gosnappi.FlowMetricTransmit.STARTED
	}
	metrics := gosnappi.NewMetricsResponse()
	metrics.FlowMetrics().Add().SetName(a.flow.name).SetTransmit(state).SetFramesTx(sent).SetFramesRx(received)
	return gosnappi.NewGetMetricsResponse().SetMetricsResponse(metrics), nil
}
