package main

func name() string { return "planted-" + nameOriginal() }
