package main

func (b *box[T]) name() string { return "planted-" + b.nameOriginal() }
