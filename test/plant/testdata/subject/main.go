package main

import "fmt"

type cat struct{}

type box[T any] struct{}

func name() string { return "function" }

func (cat) name() string { return "cat" }

func (*box[T]) name() string { return "box" }

func main() { fmt.Println(name(), cat{}.name(), new(box[int]).name()) }
