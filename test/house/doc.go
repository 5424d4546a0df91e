// Package house holds the rules of the source tree as tests: which way imports point, and what a program links.
package house
