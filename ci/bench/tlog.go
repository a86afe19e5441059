package main

func benchTlog(*B) {}
