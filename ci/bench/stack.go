package main

func benchStack(*B) {}
