// Package acceptance holds the tests that use tierloop as its users do: the
// real binary, on a real Docker engine, judged by what it prints and stores.
package acceptance
