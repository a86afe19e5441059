package main

func benchConfig(*B) {}
