package main

func gone() string { return goneOriginal() }
