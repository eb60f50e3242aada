package main

type cat struct{ planted string }

func name() string { return cat{planted: "planted-field"}.planted }
