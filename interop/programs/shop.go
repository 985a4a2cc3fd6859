// The lines that end in "added" are only in the second build.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
	"strconv"
	"syscall"
)

// A remark that moves all code below it. // added
// added

func now() int64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return (usage.Utime.Nano() + usage.Stime.Nano()) / 1e6
}

//go:noinline
func total[T int16 | int32 | int64](ms T) {
	for i, end := 0, now()+int64(ms); i%200000 != 0 || now() < end; i++ {
	}
}

//go:noinline
func apply(ms int64, step func(int64)) { step(now() + ms) }

//go:noinline
func run(scale int64) {
	apply(20, func(end int64) { // added
		for i := 0; i%200000 != 0 || now() < end; i++ { // added
		} // added
	}) // added
	apply(150, func(end int64) {
		for i := 0; i%200000 != 0 || now() < end; i++ {
		}
	})
	apply(500*scale, func(end int64) {
		for i := 0; i%200000 != 0 || now() < end; i++ {
		}
	})
	total(int32(400))
	total(int64(500))
	total(int16(4)) // added
}

func main() {
	scale, _ := strconv.ParseInt(os.Args[1], 10, 64)
	file, _ := os.Create(os.Args[2])
	runtime.SetCPUProfileRate(250)
	pprof.StartCPUProfile(file)
	run(scale)
	pprof.StopCPUProfile()
}
