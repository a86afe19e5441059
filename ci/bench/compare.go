package main

func benchCompare(*B) {}
