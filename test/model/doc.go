// Package model holds three protocols in Promela, and checks every interleaving of each with spin: `make model`.
// Each part of a model names the code that it stands for. Each #ifdef is a flaw that the check must catch.
package model
