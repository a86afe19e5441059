package main

func benchReplay(*B) {}
