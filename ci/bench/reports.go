package main

func benchReports(*B) {}
