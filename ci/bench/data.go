package main

func benchData(*B) {}
