//! Convert, merge and compare profiler output.
