// Things that ordinary Go programs do, and that sandboxes are known to break.
package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"os/user"
	"syscall"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func expect(wanted, got string) {
	if wanted != got {
		panic(fmt.Sprintf("expected %q, got %q", wanted, got))
	}
}

func main() {
	expect("[- ordinary.go]", fmt.Sprint(must(os.ReadDir("."))))
	expect("fed\n", string(must(io.ReadAll(os.Stdin))))

	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "served")
	}))
	expect("served", string(must(io.ReadAll(must(server.Client().Get(server.URL)).Body))))
	expect("hi\n", string(must(exec.Command("echo", "hi").Output())))

	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGUSR1)
	must(os.FindProcess(os.Getpid())).Signal(syscall.SIGUSR1)
	<-signals

	expect("sandbox", must(user.Current()).Username)
	expect("09 JST", time.Unix(0, 0).In(must(time.LoadLocation("Asia/Tokyo"))).Format("15 MST"))
	fmt.Println("done")
}
