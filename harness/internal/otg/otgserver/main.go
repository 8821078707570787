// Otgserver is the Open Traffic Generator that fwdbench is tested against. The
// standard's own SDK routes and validates each request, and the frames are real.
// A port's location is the name of an interface.
//
// It is a module of its own because the SDK takes minutes to compile.
package main

import (
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"

	"github.com/open-traffic-generator/snappi/gosnappi/httpapi"
)

var (
	ceiling = flag.Float64("ceiling", 50_000, "the most frames a second, which is also the line rate")
	stretch = flag.Bool("stretch", false, "above the ceiling take longer, rather than send fewer frames")
	refresh = flag.Duration("refresh", 0, "show new counts only this often")
)

func main() {
	flag.Parse()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("http://%s\n", listener.Addr())
	g := &generator{}
	log.Fatal(http.Serve(listener, httpapi.AppendRoutes(nil,
		configAPI{generator: g}.GetController(), controlAPI{generator: g}.GetController(), monitorAPI{generator: g}.GetController())))
}
