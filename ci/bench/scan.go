package main

func benchScan(*B) {}
