package main

func benchTier2(*B) {}
