package main

func benchTap(*B) {}
