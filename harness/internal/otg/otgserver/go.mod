module github.com/fwdbench/fwdbench/harness/internal/otg/otgserver

go 1.26.8

require (
	github.com/google/gopacket v1.1.19
	github.com/open-traffic-generator/snappi/gosnappi v1.0.0
	golang.org/x/sys v0.51.0
)

require (
	github.com/Masterminds/semver/v3 v3.2.1 // indirect
	github.com/ghodss/yaml v1.0.0 // indirect
	github.com/golang/protobuf v1.5.3 // indirect
	github.com/gorilla/mux v1.8.1 // indirect
	golang.org/x/net v0.18.0 // indirect
	golang.org/x/text v0.14.0 // indirect
	google.golang.org/genproto/googleapis/rpc v0.0.0-20231106174013-bbf56f31fb17 // indirect
	google.golang.org/grpc v1.61.0 // indirect
	google.golang.org/protobuf v1.32.0 // indirect
	gopkg.in/yaml.v2 v2.2.3 // indirect
)
